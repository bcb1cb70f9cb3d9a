"""The work of the race, through the calls that both packages have."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from race.plan import APPENDED_ROWS, PICKED_PARTITION, Step

# Returns rows, how many rows or files it dealt with, or as a float the time that it took.
Work = Callable[[], Any]


def load(step: Step, name: str) -> pa.Table:
    """Into memory: mapped pages would be read on the clock."""
    with pa.OSFile(str(Path(step.inputs, f"{name}.arrow"))) as file:
        return pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


class Workloads:
    """Each method prepares one workload, and returns the part that is timed."""

    def __init__(self, package: Any, step: Step) -> None:
        self.package, self.step, self.plan = package, step, step.plan

    def open(self) -> Any:
        return self.package.DeltaTable(self.step.table)

    def write(self, partition_by: str | None = None) -> Work:
        rows = load(self.step, "rows")

        def work() -> int:
            self.package.write_deltalake(self.step.table, rows, partition_by=partition_by)
            return int(rows.num_rows)

        return work

    def write_partitioned(self) -> Work:
        return self.write(self.plan.partition_column)

    def write_stream(self) -> Work:
        # Imported here, so that the other workloads' memory is without Polars.
        from race.datasets import BATCH_ROWS, sample_batch

        def work() -> int:
            self.package.write_deltalake(self.step.table, stream)
            return self.step.repeats

        starts = range(0, self.step.repeats, BATCH_ROWS)
        batches = (sample_batch(first, BATCH_ROWS) for first in starts)
        stream = pa.RecordBatchReader.from_batches(sample_batch(0, 1).schema, batches)
        return work

    def scan(self) -> Work:
        return lambda: pa.table(self.open().scan())

    def scan_stream(self) -> Work:
        return lambda: sum(batch.num_rows for batch in self.open().scan())

    def fetch(self) -> Work:
        return lambda: pa.table(self.open().scan(predicate=self.plan.lookup))

    def delete(self) -> Work:
        return lambda: self.open().delete(self.plan.scattered)["num_deleted_rows"]

    def update(self) -> Work:
        updates = {self.plan.updated: f"{self.plan.updated} + 1"}
        return lambda: self.open().update(updates, predicate=self.plan.scattered)[
            "num_updated_rows"
        ]

    def merge(self) -> Work:
        source = load(self.step, "source")
        condition = " AND ".join(f"s.{key} = t.{key}" for key in self.plan.keys)

        def work() -> int:
            merger = self.open().merge(source, condition, source_alias="s", target_alias="t")
            metrics = merger.when_matched_update_all().when_not_matched_insert_all().execute()
            return int(metrics["num_target_rows_updated"])

        return work

    def append(self, is_open: bool = False) -> Work:
        rows = load(self.step, "appended")
        parts = [rows.slice(i * APPENDED_ROWS, APPENDED_ROWS) for i in range(self.step.repeats)]

        def work() -> int:
            target = self.open() if is_open else self.step.table
            for part in parts:
                self.package.write_deltalake(target, part, mode="append")
            return len(parts)

        return work

    def append_open(self) -> Work:
        return self.append(is_open=True)

    def pick(self) -> Work:
        return lambda: len(self.open().file_uris(file_pruning_predicate=[PICKED_PARTITION]))

    pick_from_checkpoint = pick

    def checkpoint(self) -> Work:
        return lambda: self.open().create_checkpoint() or 0

    def compact(self) -> Work:
        return lambda: self.open().optimize.compact()["numFilesRemoved"]
