apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases, singular: database}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 40
              message: the name may have 40 characters at most, because the children's names are longer
          properties:
            spec:
              type: object
              required: [image, storage]
              properties:
                image: {type: string}
                replicas: {type: integer, format: int32, minimum: 1, default: 1}
                storage:
                  type: string
                  pattern: ^[1-9][0-9]*[MGT]i$
                  x-kubernetes-validations: [{rule: self == oldSelf, message: the size of the volumes cannot change}]
                resources:
                  type: object
                  properties:
                    requests: &quantities
                      type: object
                      additionalProperties: {type: string, pattern: "^[0-9]+(m|[KMGTPE]i?)?$"}
                    limits: *quantities
                settings: &strings
                  type: object
                  additionalProperties: {type: string}
                podAnnotations: *strings
                usersSecret: {type: string}
                metrics:
                  type: object
                  properties:
                    port: {type: integer, format: int32, minimum: 1, maximum: 65535}
                paused: {type: boolean}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
