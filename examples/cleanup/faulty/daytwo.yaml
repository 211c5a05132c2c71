version: 1
install: [../../cache/config/default, ../rbac.yaml]
samples: [../../cache/config/samples/cache.yaml]
build: [go, build, -o, bin/manager, .]
command: [./bin/manager]
