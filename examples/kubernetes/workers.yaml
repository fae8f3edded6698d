# The job `workers` in shared-config.yaml. Its one pod creates a Job of workers for the remote step, then deletes it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stint
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: stint-workers
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stint-workers
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stint-workers}
subjects:
  - {kind: ServiceAccount, name: stint}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: stint-leader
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
      serviceAccountName: stint
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: stint
          image: stint:0.1.0
          args: [run, --job, workers]
          env:
            - {name: SERVICE_BINDING_ROOT, value: /bindings}
            - {name: STINT_LOG_FORMAT, value: json}
            # The same in every pod of one Job, so a retry is known for one.
            - name: STINT_RUN_KEY
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']"}}
            # The workers are copies of this pod.
            - name: STINT_POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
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
