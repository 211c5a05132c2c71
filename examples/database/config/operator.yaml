apiVersion: v1
kind: ServiceAccount
metadata: {name: database-operator, namespace: database-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: database-operator}
rules:
  - apiGroups: [example.com]
    resources: [databases, databases/status, databases/finalizers]
    verbs: [get, list, watch, update, patch]
  - apiGroups: ["", apps, rbac.authorization.k8s.io]
    resources: [statefulsets, services, configmaps, secrets, clusterrolebindings]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""] # only for the fault deletes-wrong-volume
    resources: [persistentvolumeclaims]
    verbs: [delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: ["system:auth-delegator"]
    verbs: [bind]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: database-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: database-operator}
subjects: [{kind: ServiceAccount, name: database-operator, namespace: database-system}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: database-operator, namespace: database-system}
spec:
  selector: {matchLabels: {app: database-operator}}
  template:
    metadata: {labels: {app: database-operator}}
    spec:
      serviceAccountName: database-operator
      containers: [{name: manager, image: registry.example/database-operator:1}]
