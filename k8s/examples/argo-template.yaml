# tenon render job.yaml --argo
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
  name: tenon-airline.argo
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
- apiGroups:
  - argoproj.io
  resources:
  - workflowtaskresults
  verbs:
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: airline
    app.kubernetes.io/name: tenon
  name: tenon-airline.argo
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: tenon-airline.argo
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
  name: tenon-airline.argo
---
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  labels:
    app.kubernetes.io/instance: airline
    app.kubernetes.io/name: tenon
  name: airline
spec:
  entrypoint: run
  templates:
  - container:
      args:
      - argo-step
      command:
      - tenon
      - pod
      env:
      - name: TENON_SERVICE_ACCOUNT
        valueFrom:
          fieldRef:
            fieldPath: spec.serviceAccountName
      - name: TENON_OWNER_NAME
        value: '{{workflow.name}}'
      - name: TENON_OWNER_UID
        value: '{{workflow.uid}}'
      - name: TENON_ARGO_NODE
        valueFrom:
          fieldRef:
            fieldPath: metadata.annotations['tenon/node']
      - name: TENON_PARAM_day
        valueFrom:
          fieldRef:
            fieldPath: metadata.annotations['tenon/param-0']
      envFrom:
      - secretRef:
          name: lake-credentials
      image: tenon:dev
      imagePullPolicy: Never
      name: main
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
    inputs:
      parameters:
      - default: "2008-01-01"
        name: day
    metadata:
      annotations:
        tenon/node: '{{node.name}}'
        tenon/param-0: '{{inputs.parameters.day}}'
      labels:
        app.kubernetes.io/component: driver
        app.kubernetes.io/instance: airline
        app.kubernetes.io/name: tenon
    name: run
    outputs:
      parameters:
      - name: rows
        valueFrom:
          default: ""
          path: /tmp/tenon-rows
      - name: url
        valueFrom:
          default: ""
          path: /tmp/tenon-url
    podSpecPatch: |
      automountServiceAccountToken: true
      containers:
      - name: wait
        resources:
          limits:
            cpu: 500m
            memory: 256Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
      enableServiceLinks: false
      initContainers:
      - name: init
        resources:
          limits:
            cpu: 500m
            memory: 256Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
    retryStrategy:
      backoff:
        duration: 10s
        factor: 2
      expression: lastRetry.exitCode != '65'
      limit: "5"
      retryPolicy: Always
    securityContext:
      runAsNonRoot: true
      runAsUser: 65532
      seccompProfile:
        type: RuntimeDefault
    serviceAccountName: tenon-airline
    volumes:
    - emptyDir: {}
      name: spill
    - configMap:
        name: tenon-airline.argo
      name: tenon-job
