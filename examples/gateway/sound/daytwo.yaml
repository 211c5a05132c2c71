version: 1
install: [../config/install.yaml]
samples: [../config/sample.yaml]
build: [go, build, -o, bin/, ., ../mesh]
command: [./bin/sound]
controllers:
  - {workload: mesh, command: [./bin/mesh]}
