# Build it from daytwo's Containerfile, and push it where the cluster can pull it.
image: daytwo:latest
imagePullSecrets: []

replicas: 2
resources:
  requests: {cpu: 50m, memory: 256Mi}
  limits: {memory: 1Gi}
nodeSelector: {}
tolerations: []
priorityClassName: ""

# The webhook is never called for these, nor for kube-system or the guard's own namespace.
excludeNamespaces: []

# The time between two looks at all selectors.
interval: 1m
# Findings that the metrics leave out, as under accept in daytwo.yaml.
accept: []

# A PodMonitor and a PrometheusRule with example alerts. They need the Prometheus operator.
monitoring:
  enabled: false
  labels: {}
