apiVersion: apps/v1
kind: Deployment
metadata: {name: store}
spec:
  selector:
    matchLabels: {app: store, role: web, app.kubernetes.io/version: "1.0"}
  template:
    metadata:
      labels: {app: store, role: web, app.kubernetes.io/version: "1.0"}
    spec:
      containers: [{name: main, image: "registry.example/store:1.0"}]
      topologySpreadConstraints:
        - labelSelector: {matchLabels: {app: store}}
          topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
---
apiVersion: v1
kind: Service
metadata: {name: store}
spec:
  selector: {app: store, role: web, app.kubernetes.io/version: "1.0"}
  ports: [{port: 80}]
