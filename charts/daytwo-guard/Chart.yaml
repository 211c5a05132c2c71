apiVersion: v2
name: daytwo-guard
description: Warns of, or refuses, a change of selector that would lose every running pod.
version: 0.1.0
kubeVersion: ">=1.30.0-0" # match conditions
