version: 1
ready: Promoted
controllers:
  - {workload: injector/main, command: [./injector, -v]}
previous: {install: [v1.yaml], command: [./manager-v1], workload: old}
