apiVersion: example.com/v1
kind: Database
metadata:
  name: orders
spec:
  image: registry.example/database:17.2
  replicas: 1
  storage: 1Gi
  settings:
    MAX_CONNECTIONS: "100"
  usersSecret: shop-users
---
apiVersion: v1
kind: Secret
metadata:
  name: shop-users
stringData:
  checkout: correct-horse
