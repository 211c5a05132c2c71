{{- $name := include "guard.name" . -}}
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
      securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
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
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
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
