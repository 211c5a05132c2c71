{{- define "guard.name" -}}
{{ if contains .Chart.Name .Release.Name }}{{ .Release.Name }}{{ else }}{{ printf "%s-%s" .Release.Name .Chart.Name | trunc 63 | trimSuffix "-" }}{{ end }}
{{- end }}

{{- define "guard.selector" -}}
{app.kubernetes.io/name: {{ .Chart.Name }}, app.kubernetes.io/instance: {{ quote .Release.Name }}}
{{- end }}

{{- define "guard.metadata" -}}
{name: {{ include "guard.name" . }}, namespace: {{ quote .Release.Namespace }}, labels: {{ include "guard.selector" . }}}
{{- end }}
