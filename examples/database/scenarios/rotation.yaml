scenarios:
  - name: rotate a password, then scale down during a restart
    steps:
      - install: {spec: {replicas: 3}}
      - patch:
          kind: Secret
          metadata: {name: shop-users}
          stringData: {checkout: battery-staple}
      - operator: stop
      - patch: {spec: {replicas: 2}}
      - operator: start
      - expect: size(objects.Pod) == 2 && self.status.observedGeneration == self.metadata.generation
      - expect: {status: {conditions: [{type: Ready, status: "True"}]}}
