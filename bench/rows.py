"""Compares two folders of Parquet files: their rows in any order, and floats to nine digits."""

import math
from decimal import Decimal
from pathlib import Path

import duckdb

MOST_ROWS_IN_PYTHON = 200_000  # More are compared by a checksum, with floats to six digits.


def same(*folders: Path) -> bool:
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    sources = [f"'{folder}/*.parquet'" for folder in folders]
    if db.execute(f"SELECT count(*) FROM {sources[0]}").fetchone()[0] > MOST_ROWS_IN_PYTHON:
        return len({checksum(db, files) for files in sources}) == 1
    a, b = (sorted(db.execute(f"FROM {files}").fetchall(), key=sort_key) for files in sources)
    return len(a) == len(b) and all(len(x) == len(y) and all(map(close, x, y)) for x, y in zip(a, b))


def checksum(db, files: str) -> tuple:
    columns = [
        f"printf('%.5e', \"{name}\"::DOUBLE)" if kind.startswith(("DOUBLE", "FLOAT", "DECIMAL")) else f'"{name}"'
        for name, kind, *_ in db.execute(f"DESCRIBE FROM {files}").fetchall()
    ]
    return db.execute(f"SELECT count(*), sum(hash({', '.join(columns)})::HUGEINT) FROM {files}").fetchone()


def rounded(value):
    return float(f"{value:.9g}") + 0.0 if isinstance(value, float | Decimal) else value


def sort_key(row: tuple) -> list:
    return [(value is None, 0 if value is None else rounded(value)) for value in row]


def close(a, b) -> bool:
    numbers = isinstance(a, float | Decimal | int) and isinstance(b, float | Decimal | int)
    if numbers and (isinstance(a, float) or isinstance(b, float)):
        return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-12) or (math.isnan(a) and math.isnan(b))
    return a == b
