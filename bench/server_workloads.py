"""What a server costs, beside the same catalog opened in the client's own process."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from lake_workloads import MANAGED, medians

from fluvial import Catalog, DeltaTable, write_deltalake

APPENDS = 100
ROWS = 10_000_000


def compare_server(served: Catalog, embedded: Catalog, runs: int) -> None:
    small = pa.table({"id": range(100)})
    large = pa.table({"id": pa.arange(0, ROWS), "x": pc.random(ROWS), "y": pc.random(ROWS)})
    total = pc.sum(large["x"]).as_py()

    def tables_like(name: str, rows: pa.Table) -> dict[str, DeltaTable]:
        tables = {}
        for side, catalog in {"served": served, "embedded": embedded}.items():
            catalog.sql(f"CREATE TABLE {name}_{side} {MANAGED} AS FROM rows", rows=rows.slice(0, 0))
            tables[side] = catalog.table(f"{name}_{side}")
        return tables

    def race(label: str, work: Callable[[DeltaTable], None], on: Mapping[str, DeltaTable]) -> None:
        took = medians(runs, **{side: partial(work, table) for side, table in on.items()})
        print(
            f"{label}: {took['served'] / took['embedded']:.2f}x the time; "
            f"served {took['served']:.0f} ms, embedded {took['embedded']:.0f} ms",
            flush=True,
        )

    def append(table: DeltaTable) -> None:
        for _ in range(APPENDS):
            write_deltalake(table, small, mode="append")

    def scan(table: DeltaTable) -> None:
        found = sum(pc.sum(pa.record_batch(batch)["x"]).as_py() for batch in table.scan())
        if abs(found - total) > 1e-3:
            raise SystemExit("the scan gave other rows")

    race(f"{APPENDS} appends of 100 rows", append, tables_like("small", small))
    tables = tables_like("large", large)
    race(f"write {ROWS:,} rows", lambda t: write_deltalake(t, large, mode="overwrite"), tables)
    race("scan them", scan, tables)
