# One of Flagger's bugs: an anti-affinity rule has a renamed label that no pod has, so it keeps no pods apart.
scenarios:
  - name: members avoid each other
    steps:
      - patch: {spec: {replicas: 2}}
      - expect: >
          size(objects.Pod) == 2 && objects.Pod.all(pod,
            pod.spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[0]
              .podAffinityTerm.labelSelector.matchLabels.all(key, value, pod.metadata.labels[key] == value))
