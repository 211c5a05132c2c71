# The guard fills in this Secret's data and the webhook's caBundle below.
apiVersion: v1
kind: Secret
metadata: {{ include "guard.metadata" . }}
---
apiVersion: v1
kind: Service
metadata: {{ include "guard.metadata" . }}
spec:
  selector: {{ include "guard.selector" . }}
  ports: [{name: webhook, port: 443, targetPort: webhook}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: {{ include "guard.name" . }}}
webhooks:
  - name: selectors.guard.daytwo
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: {{ include "guard.name" . }}, namespace: {{ quote .Release.Namespace }}, path: /validate}
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: NoneOnDryRun
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [services]}
      - {operations: [UPDATE], apiGroups: [policy], apiVersions: [v1], resources: [poddisruptionbudgets]}
      - {operations: [UPDATE], apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [networkpolicies]}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ concat (list "kube-system" .Release.Namespace) .Values.excludeNamespaces | uniq | toJson }}
    matchConditions:
      - name: the-selector-changes
        expression: >-
          has(oldObject.spec) && has(object.spec) &&
          (oldObject.spec.?selector != object.spec.?selector || oldObject.spec.?podSelector != object.spec.?podSelector)
