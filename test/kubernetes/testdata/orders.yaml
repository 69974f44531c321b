# LAKE reaches the pods through their Secret.
name: orders
params:
  out: joined
tables:
  orders: ${LAKE}/orders.csv
  customers: ${LAKE}/customers.csv
query: SELECT o.*, c.name FROM orders o JOIN customers c ON o.customer = c.id
output:
  url: ${LAKE}/${params.out}/
  format: csv
resources: {memory: 256Mi, cpu: 50m, parallelism: 3}
tuning: {join: sort-merge, splitSize: 16Mi, partitionSize: 20Mi}
kubernetes:
  smallStageSize: 0
  secrets: [lake-credentials]
  podTemplate:
    spec:
      containers:
        - name: tenon
          resources: {limits: {cpu: null}} # many pods fit on the node, and none is throttled
          env: # tells the barrier who sent a request
            - {name: AWS_SDK_UA_APP_ID, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
