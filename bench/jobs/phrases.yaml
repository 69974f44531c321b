# A GROUP BY on text, with so many groups that a combiner can do little.
version: 1
name: phrases
tables:
  query_log: ${DATA}/query_log/*.parquet
query: |
  SELECT query, count(*) AS cnt, max(user_id) AS last_user
  FROM query_log
  GROUP BY query
output:
  url: ${OUT}
  format: parquet
