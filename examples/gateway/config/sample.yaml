apiVersion: example.com/v1
kind: Gateway
metadata:
  name: edge
