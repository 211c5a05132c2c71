# Build the target lite of daytwo's Containerfile, and push the image to a registry that the cluster can pull from.
image: daytwo-lite:latest
imagePullSecrets: []

replicas: 2
resources:
  requests: {cpu: 50m, memory: 256Mi}
  limits: {memory: 1Gi}
nodeSelector: {}
tolerations: []
priorityClassName: ""

# Set hostNetwork where the control plane cannot reach pod addresses, as on EKS with another CNI than Amazon's.
hostNetwork: false
# The firewall of a private GKE cluster lets the control plane reach only the ports 443 and 10250.
# With hostNetwork the kubelet has 10250, so the chart takes 9443 in its place.
webhookPort: 10250
metricsPort: 8080
healthPort: 8081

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
