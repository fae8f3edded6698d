# The job `indexed` in shared-config.yaml on three pods with one command. The pod of index 0 leads; the others help.
apiVersion: batch/v1
kind: Job
metadata:
  name: stint-indexed
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  # Workers end with a leader that fails or is stopped, so each index has its own retries.
  backoffLimitPerIndex: 6
  maxFailedIndexes: 0
  podFailurePolicy:
    rules:
      # A bad job file or bad data: another try would fail in the same way.
      - action: FailJob
        onExitCodes: {containerName: stint, operator: In, values: [2, 3]}
      # An eviction is not the job's fault. The next pod goes on from the last commit.
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    spec:
      restartPolicy: Never
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: stint
          image: stint:0.1.0
          args: [run, --job, indexed]
          env:
            - {name: SERVICE_BINDING_ROOT, value: /bindings}
            - {name: STINT_LOG_FORMAT, value: json}
            # The same in every pod of one Job, so a retry is known for one.
            - name: STINT_RUN_KEY
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']"}}
          resources:
            requests: {cpu: 500m, memory: 64Mi}
            limits: {cpu: "2", memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: job, mountPath: /job, readOnly: true}
            - {name: database, mountPath: /bindings/database, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: job, configMap: {name: stint-shared-job}}
        - {name: database, secret: {secretName: stint-database}}
        # For zip archives, and files on their way to HTTP or SFTP.
        - {name: tmp, emptyDir: {}}
