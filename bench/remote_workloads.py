"""One timed run on a remote table, by either package: PACKAGE WORKLOAD URI OPTIONS_AS_JSON."""

from __future__ import annotations

import importlib
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

APPENDS = 10
APPENDED_ROWS = 100
MERGED_ROWS = 2000


def rows(ids: range) -> pa.Table:
    numbers = pa.array(ids, pa.int64())
    columns = {"id": numbers, "name": pc.cast(numbers, pa.string())}
    for i in range(6):
        columns[f"x{i}"] = pc.random(len(ids), initializer=ids.start + i)
    return pa.table(columns)


def scanned(table: Any, columns: list[str] | None) -> pa.Table:
    return pa.table(table.scan(columns=columns))


def prepare(package: Any, workload: str, uri: str, options: dict[str, str]) -> Callable[[], Any]:
    """Returns the work to time, which gives the rows that it read, or else the table."""
    table = package.DeltaTable(uri, storage_options=options)
    count = table.count()
    source = rows(range(0, 2 * count, 2 * count // MERGED_ROWS))
    starts = range(count, count + APPENDS * APPENDED_ROWS, APPENDED_ROWS)
    batches = [rows(range(start, start + APPENDED_ROWS)) for start in starts]

    def append() -> Any:
        for batch in batches:
            package.write_deltalake(table, batch, mode="append")
        return table

    def merge() -> Any:
        merger = table.merge(source, "s.id = t.id", source_alias="s", target_alias="t")
        merger.when_matched_update_all().when_not_matched_insert_all().execute()
        return table

    workloads: dict[str, Callable[[], Any]] = {
        "open": lambda: package.DeltaTable(uri, storage_options=options),
        "scan": lambda: scanned(table, None),
        "scan-columns": lambda: scanned(table, ["id", "x3"]),
        "append": append,
        "merge": merge,
    }
    return workloads[workload]


def main() -> None:
    name, workload, uri, options = sys.argv[1:]
    work = prepare(importlib.import_module(name), workload, uri, json.loads(options))
    start = time.monotonic()
    result = work()
    seconds = time.monotonic() - start
    read = result if isinstance(result, pa.Table) else scanned(result, None)
    # Cut to whole numbers, values have a sum that does not depend on their order.
    values = pc.cast(pc.multiply(read["x3"], 1000), pa.int64(), safe=False)
    total = pc.sum(read["id"]).as_py() + pc.sum(values).as_py()
    print(json.dumps({"seconds": seconds, "count": read.num_rows, "id_sum": total}))


if __name__ == "__main__":
    main()
