"""The unavoidable part of each workload, by bare Arrow, Polars or simdjson.

They keep no log and, but for the appends, sync nothing.
"""

from __future__ import annotations

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pyarrow.parquet

from race.plan import Step
from race.workloads import Work, load

FILES = 8


def create_synced(file: Path, size: int) -> None:
    with file.open("wb") as output:
        output.write(bytes(size))
        output.flush()
        os.fsync(output.fileno())
    folder = os.open(file.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


class Floors:
    def __init__(self, step: Step) -> None:
        self.step, self.plan, self.folder = step, step.plan, Path(step.table)
        self.is_scattered = pl.sql_expr(step.plan.scattered)
        self.raised = pl.col(step.plan.updated) + 1

    def files(self) -> pl.LazyFrame:
        return pl.scan_parquet(sorted(self.folder.glob("*.parquet")))

    def store(self, rows: pl.LazyFrame) -> Work:
        return lambda: rows.sink_parquet(self.folder / "floor", compression="snappy")

    def write(self) -> Work:
        rows = load(self.step, "rows")
        self.folder.mkdir()
        size = -(-rows.num_rows // FILES)

        def write_part(part: int) -> None:
            pyarrow.parquet.write_table(rows.slice(part * size, size), self.folder / str(part))

        return lambda: len(list(ThreadPoolExecutor(os.cpu_count()).map(write_part, range(FILES))))

    write_partitioned = write

    def scan(self) -> Work:
        return lambda: self.files().collect().height

    def fetch(self) -> Work:
        return lambda: self.files().filter(pl.sql_expr(self.plan.lookup)).collect().height

    def delete(self) -> Work:
        return self.store(self.files().filter(~self.is_scattered))

    def delete_with_vectors(self) -> Work:
        return lambda: self.files().select(self.is_scattered.sum()).collect().item()

    def update(self) -> Work:
        value = pl.when(self.is_scattered).then(self.raised).otherwise(self.plan.updated)
        return self.store(self.files().with_columns(value))

    def update_with_vectors(self) -> Work:
        return self.store(self.files().filter(self.is_scattered).with_columns(self.raised))

    def merge(self) -> Work:
        source = pl.DataFrame(load(self.step, "source")).lazy()
        return self.store(pl.concat([self.files().join(source, self.plan.keys, "anti"), source]))

    def merge_with_vectors(self) -> Work:
        keys = pl.DataFrame(load(self.step, "source")).lazy().select(self.plan.keys)
        matches = self.files().select(self.plan.keys).join(keys, self.plan.keys, "semi")
        return lambda: matches.collect().height

    def append(self) -> Work:
        def work() -> None:
            for commit in range(self.step.repeats):
                create_synced(self.folder / f"floor-{commit}", 3000)
                create_synced(self.folder / "_delta_log" / f"floor-{commit}", 1500)

        return work

    append_open = append

    def pick(self) -> Work:
        command = ["fluvial_bench", "log-simdjson", self.step.table, "0", "1", "1"]
        return lambda: float(json.loads(subprocess.check_output(command))["seconds"])

    checkpoint = pick

    def pick_from_checkpoint(self) -> Work:
        (file,) = self.folder.glob("_delta_log/*.checkpoint.parquet")
        columns = ["add.path", "add.partitionValues"]
        return lambda: pyarrow.parquet.ParquetFile(file).read(columns).num_rows

    def compact(self) -> Work:
        return self.store(self.files())
