# What these operators need beyond the role of the Cache example.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cache-registry
rules:
  - apiGroups: [example.com]
    resources: [caches]
    verbs: [update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cache-registry
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cache-registry
subjects:
  - kind: ServiceAccount
    name: cache-operator
    namespace: cache-system
