# The Java Operator SDK's bug: after a restart the operator no longer sees its StatefulSet, so no update is applied.
scenarios:
  - name: an update after a restart
    steps:
      - operator: restart
      - patch: {spec: {podAnnotations: {team: books}}}
