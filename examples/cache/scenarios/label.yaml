# The Valkey operator's bug: a label reaches the Service's selector, and not the pods. The built-in rules need no expectation.
scenarios:
  - name: Flux adds its label
    steps:
      - patch:
          metadata:
            labels: {kustomize.toolkit.fluxcd.io/name: apps}
