{{- $name := include "guard.name" . -}}
{{- /* The defaults are repeated for `helm upgrade --reuse-values`, which ignores values.yaml. */ -}}
{{- $webhookPort := default 10250 .Values.webhookPort | int -}}
{{- $metricsPort := default 8080 .Values.metricsPort | int -}}
{{- $healthPort := default 8081 .Values.healthPort | int -}}
{{- if and .Values.hostNetwork (eq $webhookPort 10250) }}{{ $webhookPort = 9443 }}{{ end -}}
apiVersion: v1
kind: ConfigMap
metadata: {{ include "guard.metadata" . }}
data:
  daytwo.yaml: {{ dict "accept" .Values.accept | toYaml | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ include "guard.metadata" . }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if .Values.hostNetwork }}
  # A new pod may need the ports of the pod that it replaces.
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  {{- end }}
  selector:
    matchLabels: {{ include "guard.selector" . }}
  template:
    metadata:
      labels: {{ include "guard.selector" . }}
      annotations: {checksum/accept: {{ toJson .Values.accept | sha256sum | quote }}}
    spec:
      serviceAccountName: {{ $name }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      hostNetwork: {{ default false .Values.hostNetwork }}
      # The image names its user. OpenShift rejects a runAsUser outside the namespace's range.
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ include "guard.selector" . }}
      containers:
        - name: guard
          image: {{ quote .Values.image }}
          args:
            - guard
            - --namespace={{ .Release.Namespace }}
            - --name={{ $name }}
            - --interval={{ .Values.interval }}
            - --config=/config/daytwo.yaml
            - --webhook-port={{ $webhookPort }}
            - --metrics-address=:{{ $metricsPort }}
            - --health-address=:{{ $healthPort }}
          ports:
            - {name: webhook, containerPort: {{ $webhookPort }}}
            - {name: metrics, containerPort: {{ $metricsPort }}}
            - {name: health, containerPort: {{ $healthPort }}}
          readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 5, failureThreshold: 2}
          livenessProbe: {httpGet: {path: /healthz, port: health}, timeoutSeconds: 5}
          resources: {{ toJson .Values.resources }}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: certs, mountPath: /certs, readOnly: true}
            - {name: config, mountPath: /config, readOnly: true}
      volumes:
        - {name: certs, secret: {secretName: {{ $name }}}}
        - {name: config, configMap: {name: {{ $name }}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ include "guard.metadata" . }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ include "guard.selector" . }}
