apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: caches.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Cache, plural: caches, singular: cache}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [image]
              properties:
                replicas: {type: integer, format: int32, minimum: 1, default: 1}
                image: {type: string}
                metricsAnnotations:
                  type: object
                  additionalProperties: {type: string}
