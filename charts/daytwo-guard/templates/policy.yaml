{{- $name := include "guard.name" . -}}
# RBAC cannot limit an update to one field. Without this policy, the guard's token could point the webhook at Secrets.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: {{ $name }}}
spec:
  matchConstraints:
    resourceRules:
      - operations: [UPDATE]
        apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [validatingwebhookconfigurations]
        resourceNames: [{{ $name }}]
  matchConditions:
    - name: the-guard-writes
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}'
  variables:
    - name: versions
      expression: >-
        [oldObject, object].map(version, version.?webhooks.orValue([]).map(w, [
          dyn(w.name), dyn(w.?rules), dyn(w.clientConfig.?service), dyn(w.clientConfig.?url), dyn(w.?failurePolicy), dyn(w.?matchPolicy),
          dyn(w.?timeoutSeconds), dyn(w.?namespaceSelector), dyn(w.?objectSelector), dyn(w.?matchConditions)]))
  validations:
    - expression: variables.versions[0] == variables.versions[1]
      message: the guard may change only the caBundle of its webhooks
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: {{ $name }}}
spec: {policyName: {{ $name }}, validationActions: [Deny]}
