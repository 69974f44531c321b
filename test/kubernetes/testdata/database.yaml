# LAKE and DATABASE_URL reach the pods through their Secrets.
name: database
tables:
  orders: {url: "${DATABASE_URL}", table: orders}
  customers: ${LAKE}/customers.csv
query: SELECT o.id, c.name FROM orders o JOIN customers c ON o.customer = c.id
output: {url: "${DATABASE_URL}", table: joined}
work: ${LAKE}/_tenon/
resources: {memory: 256Mi, cpu: 50m, parallelism: 3}
tuning: {join: sort-merge, splitSize: 1500Ki}
kubernetes:
  smallStageSize: 0
  secrets: [lake-credentials, database]
  podTemplate:
    spec:
      containers:
        - name: tenon
          resources: {limits: {cpu: null}} # many pods fit on the node, and none is throttled
