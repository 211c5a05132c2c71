apiVersion: v2
name: daytwo-guard
description: Warns about or rejects a change after which a Service, PodDisruptionBudget or NetworkPolicy would have no ready pod.
version: 0.2.0
kubeVersion: ">=1.30.0-0" # for matchConditions and ValidatingAdmissionPolicy
