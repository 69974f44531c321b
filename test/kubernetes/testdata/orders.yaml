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
resources: {memory: 256Mi, cpu: 200m, parallelism: 3}
tuning: {join: sort-merge, splitSize: 16Mi, partitionSize: 20Mi}
kubernetes:
  secrets: [lake-credentials]
