# Every key of version 1. Users have files like this one: it must always load.
version: 1
install: [config/default, /opt/crds]
samples:
  - samples/cache.yaml
build: [make, manager]
command: [./bin/manager, --port, 8080]
workload: operator/manager
isolation: none
timeout: 5m
startTimeout: 1m
retryPeriod: 30s
output: json
reports: {text: out/report.txt}
failOn: warning
require: [stale-field]
