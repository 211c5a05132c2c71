apiVersion: v1
kind: Namespace
metadata:
  name: cache-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache-operator
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: cache-operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cache-operator}
    spec:
      serviceAccountName: cache-operator
      containers:
        - name: manager
          image: example.com/cache-operator:v1
          command: [/manager]
          args: [--leader-elect]
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
