# The job of examples/airline, one day at a time, with its files in the MinIO of minio.yaml.
version: 1
name: airline
params:
  day: 2008-01-01
tables:
  carriers: s3://lake/airline/carriers.csv
  flights:
    url: s3://lake/airline/flights.csv
    nulls: [NA]
query: |
  SELECT c.Code, c.Description, f.*
  FROM flights f
  JOIN carriers c ON f.UniqueCarrier = c.Code
  WHERE f.FlightDate = $day
output:
  url: s3://lake/joined/${params.day}/
  format: tsv
  mode: overwrite
resources: {memory: 256Mi, cpu: 500m, parallelism: 2}
kubernetes:
  image: tenon:dev
  imagePullPolicy: Never # it is loaded into the nodes
  secrets: [lake-credentials]
