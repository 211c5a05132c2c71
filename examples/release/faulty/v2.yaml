# Fault: the selector holds the version, and cannot be updated.
apiVersion: apps/v1
kind: Deployment
metadata: {name: store}
spec:
  selector:
    matchLabels: {app: store, role: web, app.kubernetes.io/version: "2.0"}
  template:
    metadata:
      labels: {app: store, role: web, app.kubernetes.io/version: "2.0"}
    spec:
      containers: [{name: main, image: "registry.example/store:2.0"}]
      topologySpreadConstraints:
        # Fault: this is misspelt, so nothing is spread.
        - labelSelector: {matchLabels: {app: stroe}}
          topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
---
# Fault: it asks for the new version at once, which no running pod has.
apiVersion: v1
kind: Service
metadata: {name: store}
spec:
  selector: {app: store, role: web, app.kubernetes.io/version: "2.0"}
  ports: [{port: 80}]
---
# Fault: its pods have all the labels of the store's, and so get a share of the connections.
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template:
    metadata:
      labels: {app: store, role: web, app.kubernetes.io/version: "2.0"}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: "registry.example/store:2.0"}]
---
# Fault: the pods were renamed, and the selector was not.
apiVersion: apps/v1
kind: Deployment
metadata: {name: mailer}
spec:
  selector:
    matchLabels: {app: mail}
  template:
    metadata:
      labels: {app: mailer}
    spec:
      containers: [{name: main, image: "registry.example/mailer:2.0"}]
---
# Fault: the Service has no such port.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: store}
spec:
  defaultBackend: {service: {name: store, port: {number: 8080}}}
