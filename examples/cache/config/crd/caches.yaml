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
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 40
              message: the name may have 40 characters at most, because the children's names are longer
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
