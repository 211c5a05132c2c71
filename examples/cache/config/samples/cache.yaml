apiVersion: example.com/v1
kind: Cache
metadata:
  name: carts
spec:
  replicas: 3
  image: memcached:1.6
