apiVersion: v2
name: daytwo-guard
description: Warns about or rejects a selector change after which no running pod would be selected.
version: 0.1.0
kubeVersion: ">=1.30.0-0" # the webhook uses matchConditions
