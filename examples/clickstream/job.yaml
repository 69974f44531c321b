# Turns nested events into visits: drops duplicates, cuts a user's clicks at 30-minute gaps, prices each cart as of its
# moment, and writes a folder for each local day. Zurich's clocks change in that night. The data is made up.
version: 1
name: clickstream
params:
  zone: Europe/Zurich
tables:
  clicks: clicks.jsonl
  prices:
    url: prices.csv
    types: {price: "DECIMAL(9, 2)"}
query: |
  WITH events AS (
    SELECT DISTINCT ON (id) id, "user", "at", page.url, items FROM clicks
  ), gaps AS (
    SELECT *, "at" - lag("at") OVER (PARTITION BY "user" ORDER BY "at") > INTERVAL 30 MINUTES AS starts FROM events
  ), numbered AS (
    SELECT *, 1 + count(*) FILTER (starts) OVER (PARTITION BY "user" ORDER BY "at") AS visit FROM gaps
  ), carts AS (
    SELECT id, sum(quantity * price) AS amount
    FROM (SELECT id, "at", unnest(items, recursive := true) FROM events) item
    ASOF JOIN prices ON item.sku = prices.sku AND item."at" >= prices.since
    GROUP BY id
  )
  SELECT "user", visit, min("at") AT TIME ZONE $zone AS started, started::DATE AS day,
    list(url ORDER BY "at") AS pages, coalesce(sum(amount), 0) AS amount
  FROM numbered LEFT JOIN carts USING (id)
  GROUP BY "user", visit
output:
  url: out/
  format: jsonl
  partitionBy: day
  mode: overwrite
  replace: partitions
