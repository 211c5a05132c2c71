{{- define "guard.name" -}}
{{ if contains .Chart.Name .Release.Name }}{{ .Release.Name }}{{ else }}{{ printf "%s-%s" .Release.Name .Chart.Name | trunc 63 | trimSuffix "-" }}{{ end }}
{{- end }}

{{- define "guard.selector" -}}
{app.kubernetes.io/name: {{ .Chart.Name }}, app.kubernetes.io/instance: {{ quote .Release.Name }}}
{{- end }}

{{- define "guard.metadata" -}}
{name: {{ include "guard.name" . }}, namespace: {{ quote .Release.Namespace }}, labels: {{ include "guard.selector" . }}}
{{- end }}

{{- define "guard.webhook" -}}
admissionReviewVersions: [v1]
failurePolicy: Ignore
timeoutSeconds: 2
sideEffects: NoneOnDryRun
clientConfig:
  service: {name: {{ include "guard.name" .root }}, namespace: {{ quote .root.Release.Namespace }}, path: {{ .path }}}
{{- end }}

{{- define "guard.guardedNamespaces" -}}
matchExpressions:
  - key: kubernetes.io/metadata.name
    operator: NotIn
    values: {{ concat (list "kube-system" .Release.Namespace) .Values.excludeNamespaces | uniq | toJson }}
{{- end }}
