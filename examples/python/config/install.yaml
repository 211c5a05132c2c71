apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: relays.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Relay, plural: relays}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                topics: {type: array, items: {type: string}}
                metricLabels: {type: object, additionalProperties: {type: string}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: relay-operator, namespace: relay-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: relay-operator}
rules:
  - {apiGroups: [example.com], resources: [relays], verbs: [get, list, watch, patch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, create, patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, patch]}
  # kopf needs these for itself.
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: relay-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: relay-operator}
subjects: [{kind: ServiceAccount, name: relay-operator, namespace: relay-operator}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: relay-operator, namespace: relay-operator}
spec:
  selector:
    matchLabels: {app: relay-operator}
  template:
    metadata:
      labels: {app: relay-operator}
    spec:
      serviceAccountName: relay-operator
      containers: [{name: operator, image: registry.example/relay-operator:1.0}]
