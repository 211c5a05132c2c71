version: 1
install: [config/crd.yaml, config/operator.yaml]
samples: [config/sample.yaml]
build: [go, build, -o, bin/manager, .]
command: [./bin/manager]
