# A full join on two columns, one of them text, in which most rows of each side find no match.
version: 1
name: pairs
tables:
  items: ${DATA}/items/*.parquet
  orders: ${DATA}/orders/*.parquet
query: |
  SELECT i.order_id, i.price, i.ship_mode, o.customer_id, o.total
  FROM items i
  FULL JOIN orders o ON i.order_id = o.order_id AND i.ship_mode = CASE o.priority WHEN 'URGENT' THEN 'AIR' ELSE 'TRUCK' END
output:
  url: ${OUT}
  format: parquet
