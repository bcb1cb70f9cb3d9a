"""What each workload must leave, worked out by Polars and read back by `deltalake`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import deltalake
import polars as pl
import pyarrow as pa

from race.plan import Plan


def digest_of(parts: Iterable[pa.RecordBatch | pl.DataFrame]) -> int:
    """Of every value of every row, whatever the order of the rows and of the columns."""
    total = 0
    for part in parts:
        frame = pl.DataFrame(part)
        total += int(frame.select(sorted(frame.columns)).hash_rows().sum())
    return total % 2**64


def digest_of_table(table: Path) -> int:
    return digest_of(deltalake.DeltaTable(table).scan())


def expected_digest(workload: str, all_rows: pa.Table, source_rows: pa.Table, plan: Plan) -> int:
    """Of the rows that a read returns, or else of the table afterwards."""
    rows, source = pl.DataFrame(all_rows), pl.DataFrame(source_rows)
    is_scattered = pl.sql_expr(plan.scattered)
    match workload.removesuffix("_with_vectors"):
        case "fetch":
            return digest_of([rows.filter(pl.sql_expr(plan.lookup))])
        case "delete":
            return digest_of([rows.filter(~is_scattered)])
        case "update":
            updated = rows.filter(is_scattered).with_columns(pl.col(plan.updated) + 1)
            return digest_of([rows.filter(~is_scattered), updated])
        case "merge":
            return digest_of([rows.join(source, plan.keys, "anti"), source])
        case _:
            return digest_of([rows])
