# Prints what job.yaml wrote.
tables:
  visits: out/
query: SELECT * FROM visits ORDER BY started
