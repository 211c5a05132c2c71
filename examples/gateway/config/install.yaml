apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gateways.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gateway, plural: gateways}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 40
              message: the name may have 40 characters at most, because the children's names are longer
          properties:
            spec:
              type: object
              default: {}
              properties:
                logLevel: {type: string, enum: [info, debug], default: info}
                idleSeconds: {type: integer, minimum: 1, maximum: 3600, default: 60}
                logLabels: {type: object, additionalProperties: {type: string}}
                routeLabels: {type: object, additionalProperties: {type: string}}
                serviceAnnotations: {type: object, additionalProperties: {type: string}}
                tracing:
                  type: object
                  properties:
                    labels: {type: object, additionalProperties: {type: string}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: gateway-operator, namespace: gateway-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gateway-operator}
rules:
  - {apiGroups: [example.com], resources: [gateways], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [services, configmaps], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gateway-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gateway-operator}
subjects:
  - {kind: ServiceAccount, name: gateway-operator, namespace: gateway-system}
  - {kind: ServiceAccount, name: mesh, namespace: gateway-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway-operator, namespace: gateway-system}
spec:
  selector:
    matchLabels: {app: gateway-operator}
  template:
    metadata:
      labels: {app: gateway-operator}
    spec:
      serviceAccountName: gateway-operator
      containers: [{name: operator, image: registry.example/gateway-operator:1.0}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: mesh, namespace: gateway-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mesh, namespace: gateway-system}
spec:
  selector:
    matchLabels: {app: mesh}
  template:
    metadata:
      labels: {app: mesh}
    spec:
      serviceAccountName: mesh
      containers: [{name: mesh, image: registry.example/mesh:1.0}]
