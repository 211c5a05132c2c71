{{- if .Values.monitoring.enabled }}
{{- /* The Prometheus operator names a PodMonitor's job NAMESPACE/NAME. */}}
{{- $job := printf "job=\"%s/%s\"" .Release.Namespace (include "guard.name" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: {{ include "guard.name" . }}, namespace: {{ quote .Release.Namespace }}, labels: {{ toJson .Values.monitoring.labels }}}
spec:
  selector:
    matchLabels: {{ include "guard.selector" . }}
  podMetricsEndpoints: [{port: metrics}]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: {{ include "guard.name" . }}, namespace: {{ quote .Release.Namespace }}, labels: {{ toJson .Values.monitoring.labels }}}
spec:
  groups:
    - name: daytwo
      rules:
        - alert: DaytwoSelectorIsBroken
          # Each replica exports the same findings.
          expr: max by (rule, object_namespace) (daytwo_findings{ {{- $job }},severity="error"}) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: {{ `"{{ $labels.rule }} in {{ $labels.object_namespace }}. The guard's log and daytwo check --cluster say where."` }}
        - alert: DaytwoGuardIsRefusing
          expr: sum by (kind) (increase(daytwo_guard_decisions_total{ {{- $job }},decision="refused"}[30m])) > 0
          labels: {severity: warning}
          annotations:
            summary: An operator may be stuck. See the events with the reason SelectorOutage.
        - alert: DaytwoGuardIsBlind
          expr: absent(daytwo_last_look_timestamp_seconds{ {{- $job -}} })
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: No guard is running with a warm cache, so every change passes.
        - alert: DaytwoGuardIsUnreachable
          expr: max by (job) (daytwo_guard_reachable{ {{- $job -}} }) == 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The API server cannot call the guard, so every change passes. The guard's log says why.
        - alert: DaytwoGuardIsNotWatching
          expr: min by (job, pod) (daytwo_guard_watching{ {{- $job -}} }) == 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: {{ `"A watch of {{ $labels.pod }} has failed, so the guard can miss an outage. Its log says why."` }}
{{- end }}
