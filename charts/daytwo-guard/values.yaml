# Build the image from daytwo's Containerfile, and push it to a registry that the cluster can pull from.
image: daytwo:latest
imagePullSecrets: []

replicas: 2
resources:
  requests: {cpu: 50m, memory: 256Mi}
  limits: {memory: 1Gi}
nodeSelector: {}
tolerations: []
priorityClassName: ""

# The webhook is never called for these namespaces, for kube-system, or for the guard's own namespace.
excludeNamespaces: []

# How often the guard checks all selectors in the cluster.
interval: 1m
# Findings to leave out of the metrics. Entries have the same format as accept in daytwo.yaml.
accept: []

# Adds a PodMonitor and a PrometheusRule with example alerts. Both need the Prometheus operator.
monitoring:
  enabled: false
  labels: {}
