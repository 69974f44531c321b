# tenon render job.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/instance: airline
    app.kubernetes.io/name: tenon
  name: tenon-airline
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: airline
    app.kubernetes.io/name: tenon
  name: tenon-airline
rules:
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - create
  - get
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - pods
  - events
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: airline
    app.kubernetes.io/name: tenon
  name: tenon-airline
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tenon-airline
subjects:
- kind: ServiceAccount
  name: tenon-airline
---
apiVersion: v1
data:
  job.yaml: |
    version: 1
    name: airline
    params:
      day: 2008-01-01
    tables:
      carriers:
        url: s3://lake/airline/carriers.csv
      flights:
        url: s3://lake/airline/flights.csv
        nulls:
          - NA
    query: |
      SELECT c.Code, c.Description, f.*
      FROM flights f
      JOIN carriers c ON f.UniqueCarrier = c.Code
      WHERE f.FlightDate = $day
    output:
      url: s3://lake/joined/${params.day}/
      format: tsv
      mode: overwrite
    resources:
      memory: 256Mi
      cpu: 500m
      parallelism: 2
    kubernetes:
      image: tenon:dev
      imagePullPolicy: Never
      secrets:
        - lake-credentials
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/instance: airline
    app.kubernetes.io/name: tenon
  name: tenon-airline
---
apiVersion: batch/v1
kind: Job
metadata:
  labels:
    app.kubernetes.io/instance: airline
    app.kubernetes.io/name: tenon
  name: airline
spec:
  backoffLimit: 2
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions:
      - status: "True"
        type: DisruptionTarget
    - action: FailJob
      onExitCodes:
        containerName: tenon
        operator: In
        values:
        - 65
  template:
    metadata:
      annotations:
        tenon/digest: fef05094ee
      labels:
        app.kubernetes.io/component: driver
        app.kubernetes.io/instance: airline
        app.kubernetes.io/name: tenon
    spec:
      automountServiceAccountToken: true
      containers:
      - args:
        - driver
        command:
        - tenon
        - pod
        env:
        - name: TENON_SERVICE_ACCOUNT
          valueFrom:
            fieldRef:
              fieldPath: spec.serviceAccountName
        - name: TENON_OWNER_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.labels['batch.kubernetes.io/job-name']
        - name: TENON_OWNER_UID
          valueFrom:
            fieldRef:
              fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
        envFrom:
        - secretRef:
            name: lake-credentials
        image: tenon:dev
        imagePullPolicy: Never
        name: tenon
        resources:
          limits:
            cpu: 500m
            memory: 256Mi
          requests:
            cpu: 100m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /tmp
          name: spill
        - mountPath: /etc/tenon
          name: tenon-job
          readOnly: true
      enableServiceLinks: false
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: tenon-airline
      volumes:
      - emptyDir: {}
        name: spill
      - configMap:
          name: tenon-airline
        name: tenon-job
  ttlSecondsAfterFinished: 86400
