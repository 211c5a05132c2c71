# One of Flagger's bugs: two controllers keep undoing each other's writes to a Service.
scenarios:
  - name: the mesh keeps its mark
    steps:
      - expect:
          kind: Service
          metadata:
            name: edge-admin
            annotations: {mesh.example.com/protocol: mtls}
        for: 5s
