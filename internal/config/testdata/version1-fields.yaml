version: 1
helm: {release: ops, namespace: operators, values: [prod.yaml], set: [a=1]}
fields: all
only: [updates, spec.service]
seed: 7
budget: 5m
