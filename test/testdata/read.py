"""Prints the types and the rows of output folders, as each engine reads them when it is given only the folder."""

import sys

import duckdb
import polars
import pyarrow.dataset
import pyarrow.parquet
from pyspark.sql import SparkSession

COLUMNS = ["id", "small", "flag", "ratio", "price", "big", "note", "day", "seen", "region"]


def show(engine, types, rows):
    print(engine, *(str(types[name]).replace(" ", "") for name in COLUMNS))
    for row in sorted(rows, key=lambda row: row["id"]):
        print(*(row[name] for name in COLUMNS), sep="|")


spark = SparkSession.builder.master("local[1]").config(map={
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": False,
}).getOrCreate()
db = duckdb.connect(config={"autoinstall_known_extensions": False})

for folder in sys.argv[1:]:
    found = db.sql("FROM read_parquet($folder)", params={"folder": folder})
    show("duckdb", dict(zip(found.columns, found.types)), [dict(zip(found.columns, row)) for row in found.fetchall()])
    found = polars.read_parquet(folder)
    show("polars", found.schema, found.to_dicts())
    found = pyarrow.parquet.read_table(folder, partitioning=pyarrow.dataset.partitioning(flavor="hive"))
    show("pyarrow", {field.name: field.type for field in found.schema}, found.to_pylist())
    found = spark.read.parquet(folder)
    show("spark", dict(found.dtypes), [row.asDict() for row in found.collect()])
spark.stop()
