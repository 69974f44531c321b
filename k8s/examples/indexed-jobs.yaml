# For reading, not applying: a map and a reduce stage as the driver creates them for large inputs.
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    tenon/digest: 3619615a2b
  labels:
    app.kubernetes.io/component: task
    app.kubernetes.io/instance: airline
    app.kubernetes.io/name: tenon
    tenon/run: 00000000-0000-0000-0000-000000000000
    tenon/stage: 1-map-flights
  name: airline-1-map-flights-5badbac6ec
  ownerReferences:
  - apiVersion: batch/v1
    kind: Job
    name: airline
    uid: 00000000-0000-0000-0000-000000000000
spec:
  activeDeadlineSeconds: 60
  backoffLimitPerIndex: 3
  completionMode: Indexed
  completions: 40
  maxFailedIndexes: 0
  parallelism: 2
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
        tenon/tasks: 0-39
      labels:
        app.kubernetes.io/component: task
        app.kubernetes.io/instance: airline
        app.kubernetes.io/name: tenon
        tenon/run: 00000000-0000-0000-0000-000000000000
        tenon/stage: 1-map-flights
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - task
        - s3://lake/_tenon/airline/00000000-0000-0000-0000-000000000000/stages/1-map-flights/
        - '{"memory":268435456,"cpu":0.5}'
        command:
        - tenon
        - pod
        env:
        - name: TENON_TASKS
          valueFrom:
            fieldRef:
              fieldPath: metadata.annotations['tenon/tasks']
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
            cpu: 500m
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
  ttlSecondsAfterFinished: 3600
---
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    tenon/digest: c2c991d050
  labels:
    app.kubernetes.io/component: task
    app.kubernetes.io/instance: airline
    app.kubernetes.io/name: tenon
    tenon/run: 00000000-0000-0000-0000-000000000000
    tenon/stage: 3-reduce
  name: airline-3-reduce-76f2c0cb6a
  ownerReferences:
  - apiVersion: batch/v1
    kind: Job
    name: airline
    uid: 00000000-0000-0000-0000-000000000000
spec:
  activeDeadlineSeconds: 60
  backoffLimitPerIndex: 3
  completionMode: Indexed
  completions: 8
  maxFailedIndexes: 0
  parallelism: 2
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
        tenon/tasks: 0-7
      labels:
        app.kubernetes.io/component: task
        app.kubernetes.io/instance: airline
        app.kubernetes.io/name: tenon
        tenon/run: 00000000-0000-0000-0000-000000000000
        tenon/stage: 3-reduce
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - task
        - s3://lake/_tenon/airline/00000000-0000-0000-0000-000000000000/stages/3-reduce/
        - '{"memory":268435456,"cpu":0.5}'
        command:
        - tenon
        - pod
        env:
        - name: TENON_TASKS
          valueFrom:
            fieldRef:
              fieldPath: metadata.annotations['tenon/tasks']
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
            cpu: 500m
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
  ttlSecondsAfterFinished: 3600
