# Three shards of one test. The image is daytwo's, with the operator's program, manifests and
# daytwo.yaml added in /work. When the Job is complete: daytwo merge /reports/shard-*.json
apiVersion: batch/v1
kind: Job
metadata: {name: daytwo}
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      # Each pod has a control plane of its own, and no business with this cluster's.
      automountServiceAccountToken: false
      securityContext: {fsGroup: 10001}
      containers:
        - name: test
          image: registry.example/operator-test:1.0
          # A Job counts from 0, and shards from 1.
          command: [sh, -c]
          args:
            - >-
              i=$(expr "$JOB_COMPLETION_INDEX" + 1);
              exec daytwo test --fields all --shard "$i/3" --fail-on never --report "json=/reports/shard-$i.json"
          # daytwo isolates the operator in user namespaces, which the default profiles forbid.
          securityContext: {seccompProfile: {type: Unconfined}, appArmorProfile: {type: Unconfined}}
          resources: {requests: {cpu: "2", memory: 2Gi}}
          volumeMounts: [{name: reports, mountPath: /reports}]
      volumes:
        - {name: reports, persistentVolumeClaim: {claimName: daytwo-reports}} # ReadWriteMany
