# All fields of nested events, from JSON Lines to Parquet.
version: 1
name: convert
tables:
  clicks: ${DATA}/clicks/*.jsonl
query: SELECT * FROM clicks
output:
  url: ${OUT}
  format: parquet
