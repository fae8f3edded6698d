# One run of the job `load` in config.yaml.
apiVersion: batch/v1
kind: Job
metadata:
  name: stint-load
spec:
  backoffLimit: 6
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
          args: [run, --job, load]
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
        - {name: job, configMap: {name: stint-job}}
        - {name: database, secret: {secretName: stint-database}}
        # For zip archives, and files on their way to HTTP or SFTP.
        - {name: tmp, emptyDir: {}}
