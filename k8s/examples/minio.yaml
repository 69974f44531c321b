# A MinIO for trying tenon on a local cluster, and the Secret that points pods at it.
# Its password is public, and its data goes with its pod.
apiVersion: v1
kind: Secret
metadata:
  name: lake-credentials
stringData:
  AWS_ACCESS_KEY_ID: tenon-example
  AWS_SECRET_ACCESS_KEY: tenon-example
  AWS_REGION: us-east-1
  AWS_ENDPOINT_URL: http://minio:9000
  AWS_EC2_METADATA_DISABLED: "true"
---
apiVersion: v1
kind: Service
metadata:
  name: minio
spec:
  selector: {app.kubernetes.io/name: minio}
  ports:
    - port: 9000
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: minio
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: minio}
  template:
    metadata:
      labels: {app.kubernetes.io/name: minio}
    spec:
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: minio
          image: quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z
          args: [server, --certs-dir, /data/certs, /data/objects]
          env:
            - {name: HOME, value: /data}
            - {name: MINIO_UPDATE, value: "off"}
            - name: MINIO_ROOT_USER
              valueFrom:
                secretKeyRef: {name: lake-credentials, key: AWS_ACCESS_KEY_ID}
            - name: MINIO_ROOT_PASSWORD
              valueFrom:
                secretKeyRef: {name: lake-credentials, key: AWS_SECRET_ACCESS_KEY}
          readinessProbe:
            httpGet: {path: /minio/health/cluster, port: 9000}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          emptyDir: {}
