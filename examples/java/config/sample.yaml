apiVersion: example.com/v1
kind: Journal
metadata:
  name: orders
spec: {}
