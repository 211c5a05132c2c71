{{- if .Values.monitoring.enabled }}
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
          expr: max by (rule, object_namespace) (daytwo_findings{severity="error"}) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: {{ `"{{ $labels.rule }} in {{ $labels.object_namespace }}. The guard's log and daytwo check --cluster say where."` }}
        - alert: DaytwoGuardIsRefusing
          expr: sum by (kind) (increase(daytwo_guard_decisions_total{decision="refused"}[30m])) > 0
          labels: {severity: warning}
          annotations:
            summary: An operator may be stuck. See the events with the reason SelectorOutage.
        - alert: DaytwoGuardIsBlind
          expr: absent(daytwo_last_look_timestamp_seconds)
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: No guard is running with a warm cache, so every change passes.
{{- end }}
