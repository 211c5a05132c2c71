apiVersion: apps/v1
kind: Deployment
metadata: {name: store}
spec:
  selector:
    matchLabels: {app: store, role: web}
  template:
    metadata:
      labels: {app: store, role: web, app.kubernetes.io/version: "2.0"}
    spec:
      containers: [{name: main, image: "registry.example/store:2.0"}]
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
  selector: {app: store, role: web}
  ports: [{port: 80}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template:
    metadata:
      labels: {app: store, role: migrate}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: "registry.example/store:2.0"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mailer}
spec:
  selector:
    matchLabels: {app: mailer}
  template:
    metadata:
      labels: {app: mailer}
    spec:
      containers: [{name: main, image: "registry.example/mailer:2.0"}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: store}
spec:
  defaultBackend: {service: {name: store, port: {number: 80}}}
