apiVersion: example.com/v1
kind: Relay
metadata:
  name: events
spec:
  topics: [orders, payments, refunds, stock, users]
