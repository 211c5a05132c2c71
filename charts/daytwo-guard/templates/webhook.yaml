# The guard fills in this Secret's data and each webhook's caBundle below.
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
metadata:
  name: {{ include "guard.name" . }}
  # Otherwise AKS takes over each namespaceSelector, and the next server-side apply conflicts.
  annotations: {admissions.enforcer/disabled: "true"}
webhooks:
  - name: selectors.guard.daytwo
    {{- include "guard.webhook" (dict "root" . "path" "/validate") | nindent 4 }}
    namespaceSelector: {{- include "guard.guardedNamespaces" . | nindent 6 }}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [services]}
      - {operations: [UPDATE], apiGroups: [policy], apiVersions: [v1], resources: [poddisruptionbudgets]}
      - {operations: [UPDATE], apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [networkpolicies]}
    matchConditions:
      - name: the-selector-or-a-target-changes
        expression: >-
          request.operation == 'CREATE' ? has(object.spec.selector) :
          oldObject.?spec.selector != object.?spec.selector || oldObject.?spec.podSelector != object.?spec.podSelector ||
          oldObject.?spec.publishNotReadyAddresses != object.?spec.publishNotReadyAddresses ||
          oldObject.?spec.ports.orValue([]).exists(was,
            object.?spec.ports.orValue([]).exists(p, p.port == was.port && p.protocol == was.protocol && p.targetPort != was.targetPort))
  - name: workloads.guard.daytwo
    {{- include "guard.webhook" (dict "root" . "path" "/validate") | nindent 4 }}
    namespaceSelector: {{- include "guard.guardedNamespaces" . | nindent 6 }}
    rules:
      - {operations: [UPDATE, DELETE], apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets]}
    matchConditions:
      - name: not-the-clean-up-of-an-owner-or-a-namespace
        expression: >-
          request.operation == 'UPDATE' || !(request.userInfo.username in [
            'system:kube-controller-manager',
            'system:serviceaccount:kube-system:generic-garbage-collector',
            'system:serviceaccount:kube-system:namespace-controller'])
      - name: the-pods-lose-a-label-or-a-port
        expression: >-
          request.operation == 'DELETE' ||
          oldObject.spec.template.?metadata.labels.orValue({}).exists(key,
            object.spec.template.?metadata.labels[?key] != oldObject.spec.template.metadata.labels[?key]) ||
          ['containers', 'initContainers'].exists(list,
            oldObject.spec.template.spec[?list].orValue([]).exists(was, was.?ports.orValue([]).exists(p,
              !object.spec.template.spec[?list].orValue([]).exists(c, p in c.?ports.orValue([])))))
  # The guard asks for a dry run of such an Event, to find out whether the API server can reach it.
  - name: self-test.guard.daytwo
    {{- include "guard.webhook" (dict "root" . "path" "/self-test") | nindent 4 }}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ quote .Release.Namespace }}}
    objectSelector:
      matchLabels: {daytwo/self-test: {{ include "guard.name" . }}}
    rules:
      - {operations: [CREATE], apiGroups: [events.k8s.io], apiVersions: [v1], resources: [events]}
