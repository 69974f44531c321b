# An aggregate over three fields of nested events in JSON Lines.
version: 1
name: clicks
tables:
  clicks: ${DATA}/clicks/*.jsonl
query: |
  SELECT type, visitor.country AS country, count(*) AS events, sum(duration_ms) AS duration_ms
  FROM clicks
  GROUP BY ALL
output:
  url: ${OUT}
  format: parquet
