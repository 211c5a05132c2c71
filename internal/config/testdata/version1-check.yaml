version: 1
check:
  paths: [chart]
  from: [old.tgz]
  namespace: shop
  release: prod
  values: [prod.yaml]
  set: [a=1]
  setString: [b=2]
  kubeVersion: 1.30
  apiVersions: [example.com/v1]
  selectors:
    - {kind: Backup.example.com, field: spec.pods}
    - {kind: Probe.example.com, field: "spec.rules[*].to", selects: services, anyNamespace: true}
  workloads:
    - {kind: Herd.example.com}
    - {kind: Pool.example.com, template: spec.member, selector: spec.selector, runtimeLabels: [slot]}
accept:
  - {id: 123456e78901, reason: Until May.}
  - rule: dangling-selector
    kind: Service
    namespace: shop
    name: web-*
    field: spec.selector
    reason: Made later.
