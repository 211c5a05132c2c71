version: 1
install: [../config/default]
samples: [../config/samples/cache.yaml]
build: [go, build, -o, bin/manager, .]
command: [./bin/manager]
