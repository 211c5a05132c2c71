apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: journals.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Journal, plural: journals}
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
                podAnnotations: {type: object, additionalProperties: {type: string}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: journal-operator, namespace: journal-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: journal-operator}
rules:
  - {apiGroups: [example.com], resources: [journals], verbs: [get, list, watch, patch]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: journal-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: journal-operator}
subjects: [{kind: ServiceAccount, name: journal-operator, namespace: journal-operator}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: journal-operator, namespace: journal-operator}
spec:
  selector:
    matchLabels: {app: journal-operator}
  template:
    metadata:
      labels: {app: journal-operator}
    spec:
      serviceAccountName: journal-operator
      containers: [{name: operator, image: registry.example/journal-operator:1.0}]
