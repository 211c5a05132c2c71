# Kubernetes' types as CRDs embed them. A CRD's copy says only "string" and "integer", and the API
# server refuses most such values in a child, so each type is probed with whole, valid values.
#
# has:     properties by which the type is known. The first entry that fits is taken.
# named:   a pattern for the field's name, where that is not enough.
# inList:  the type counts only as the item of a list. Its values are then added to the list together.
# values:  each is one update. What a CRD's copy lacks is left out.

- has: [matchLabels, matchExpressions] # the probes of maps know what a selector may ask for
  values: []

- has: [nodeAffinity, podAffinity]
  values:
    - nodeAffinity: &nodeAffinity
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - &nodeTerm
              matchExpressions: [{key: kubernetes.io/os, operator: In, values: [linux]}]
              matchFields: [{key: metadata.name, operator: NotIn, values: [daytwo]}]
        preferredDuringSchedulingIgnoredDuringExecution: [{weight: 7, preference: *nodeTerm}]
      podAffinity: &podAffinity
        requiredDuringSchedulingIgnoredDuringExecution:
          - &podTerm
            topologyKey: topology.kubernetes.io/zone
            labelSelector: &selector
              matchLabels: {example.com/tier: daytwo}
              matchExpressions: [{key: example.com/ring, operator: In, values: [daytwo]}]
            namespaceSelector: *selector
            namespaces: [daytwo]
            matchLabelKeys: [example.com/same]
            mismatchLabelKeys: [example.com/other]
        preferredDuringSchedulingIgnoredDuringExecution: [{weight: 7, podAffinityTerm: *podTerm}]
      podAntiAffinity: *podAffinity

- has: [requiredDuringSchedulingIgnoredDuringExecution]
  named: (?i)node
  values: [*nodeAffinity]

- has: [requiredDuringSchedulingIgnoredDuringExecution]
  values: [*podAffinity]

- has: [maxSkew, topologyKey]
  inList: true
  values:
    - maxSkew: 7
      minDomains: 1
      topologyKey: example.com/rack
      whenUnsatisfiable: DoNotSchedule
      labelSelector: *selector
      matchLabelKeys: [example.com/same]
      nodeAffinityPolicy: Ignore
      nodeTaintsPolicy: Honor

- has: [key, operator, effect]
  inList: true
  values: [{key: example.com/daytwo, operator: Equal, value: daytwo, effect: NoExecute, tolerationSeconds: 77}]

- has: [accessModes, resources]
  values:
    - accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 77Gi}}
      storageClassName: daytwo
      volumeMode: Filesystem

- has: [limits, requests]
  named: (?i)storage|volume|persist|claim
  values: [{requests: {storage: 77Gi}}]

- has: [limits, requests]
  values: [{limits: {cpu: 770m, memory: 1777Mi}, requests: {cpu: 770m, memory: 1777Mi}}]

- has: [name, image, command]
  inList: true
  values: [{name: daytwo, image: "registry.example/daytwo:7", imagePullPolicy: Never, command: [daytwo], args: [--daytwo], workingDir: /daytwo}]

- has: [name, value, valueFrom]
  inList: true
  values:
    - {name: DAYTWO, value: daytwo}
    - {name: DAYTWO_FIELD, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
    - {name: DAYTWO_LIMIT, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
    - {name: DAYTWO_SETTING, valueFrom: {configMapKeyRef: &key {name: daytwo, key: daytwo, optional: true}}}
    - {name: DAYTWO_SECRET, valueFrom: {secretKeyRef: *key}}

- has: [configMapRef, secretRef, prefix]
  inList: true
  values: [{prefix: DAYTWO_, configMapRef: {name: daytwo, optional: true}}, {secretRef: {name: daytwo, optional: true}}]

- has: [containerPort]
  inList: true
  values: [{name: daytwo, containerPort: 7777, protocol: TCP}]

- has: [port, targetPort]
  inList: true
  values: [{name: daytwo, port: 7777, targetPort: 7778, protocol: TCP, appProtocol: http}]

- has: [httpGet, periodSeconds]
  values:
    - httpGet: {path: /daytwo, port: 7777, host: localhost, scheme: HTTPS, httpHeaders: [{name: X-Daytwo, value: daytwo}]}
      initialDelaySeconds: 17
      periodSeconds: 27
      timeoutSeconds: 7
      failureThreshold: 7
      successThreshold: 1
    - tcpSocket: {port: 7777, host: localhost}
    - exec: {command: [daytwo]}

- has: [postStart, preStop]
  values: [{postStart: {exec: {command: [daytwo]}}, preStop: {httpGet: {path: /daytwo, port: 7777, scheme: HTTPS}}}]

- has: [runAsUser, fsGroup, supplementalGroups]
  values:
    - <<: &security
        runAsUser: 7777
        runAsGroup: 7777
        runAsNonRoot: true
        seLinuxOptions: {user: daytwo, role: daytwo, type: daytwo, level: "s0:c7"}
        seccompProfile: {type: Localhost, localhostProfile: daytwo.json}
        appArmorProfile: {type: Localhost, localhostProfile: daytwo}
      fsGroup: 7777
      fsGroupChangePolicy: OnRootMismatch
      supplementalGroups: [7777]
      sysctls: [{name: kernel.shm_rmid_forced, value: "1"}]

- has: [runAsUser, capabilities]
  values:
    - <<: *security
      capabilities: {add: [NET_BIND_SERVICE], drop: [MKNOD]}
      allowPrivilegeEscalation: false
      privileged: false
      readOnlyRootFilesystem: true

- has: [name]
  named: (?i)pullSecrets$
  inList: true
  values: [{name: daytwo}]

- has: [name, emptyDir]
  inList: true
  values:
    - {name: daytwo, emptyDir: {medium: Memory, sizeLimit: 77Mi}}
    - {name: daytwo-settings, configMap: {name: daytwo, optional: true, defaultMode: 256, items: &items [{key: daytwo, path: daytwo, mode: 256}]}}
    - {name: daytwo-secret, secret: {secretName: daytwo, optional: true, defaultMode: 256, items: *items}}

- has: [emptyDir, hostPath, secret] # a volume's source, with its dozens of drivers
  values: [{emptyDir: {sizeLimit: 77Mi}}]

- has: [name, mountPath, subPathExpr] # a mount needs a volume, which only the controller knows
  inList: true
  values: []

- has: [type, rollingUpdate]
  values: [{type: RollingUpdate, rollingUpdate: {maxUnavailable: 2}}]
