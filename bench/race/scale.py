"""Fluvial alone, at the race's size and at ten times that."""

from __future__ import annotations

import shutil
import statistics
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import deltalake
import numpy
import pyarrow as pa

import fluvial
from race import datasets, tables
from race.heats import APPENDS, LOG_FILES
from race.plan import APPENDED_ROWS, Step, run_step
from race.report import shown_megabytes, shown_time

MERGED_ROWS = 100_000
FACTOR = 10


class Case(NamedTuple):
    title: str
    start: Path
    step: Step
    # What the step must report.
    items: int
    # How many rows it must leave, and the sum of their ids.
    left: tuple[int, int] | None = None


def rows_and_id_sum(table: str) -> tuple[int, int]:
    rows = id_sum = 0
    for batch in deltalake.DeltaTable(table).scan(columns=["id"]):
        ids = pa.record_batch(batch)["id"].to_numpy()
        rows, id_sum = rows + len(ids), id_sum + int(ids.sum())
    return rows, id_sum


def cases(folder: Path, factor: int) -> Iterator[Case]:
    rows, files = factor * datasets.SAMPLE_ROWS, factor * LOG_FILES
    start, table = folder / "start", folder / "table"
    plan = datasets.SAMPLE_PLAN

    def step(workload: str, repeats: int = 0) -> Step:
        return Step("fluvial", workload, str(table), plan, str(folder), repeats)

    folder.mkdir()
    ids = numpy.arange(MERGED_ROWS) * (2 * rows // MERGED_ROWS)
    source = datasets.sample_table(MERGED_ROWS).set_column(0, "id", pa.array(ids))
    for name in ("source", "appended"):
        datasets.save(source, folder / f"{name}.arrow")

    id_sum = rows * (rows - 1) // 2
    undeleted = (rows - rows // 100, id_sum - sum(range(7, rows, 100)))
    merged = (rows + MERGED_ROWS // 2, id_sum + int(ids[MERGED_ROWS // 2 :].sum()))
    yield Case("write a stream of rows", start, step("write_stream", rows), rows, (rows, id_sum))
    table.rename(start)
    yield Case("scan them as a stream", start, step("scan_stream"), rows)
    yield Case("open and fetch one key", start, step("fetch"), 1)
    for how in ("", ", with deletion vectors"):
        if how:
            with warnings.catch_warnings(action="ignore"):  # Of the newer protocol.
                fluvial.DeltaTable(start).alter.set_table_properties(tables.WITH_VECTORS)
        yield Case(f"delete 1%{how}", start, step("delete"), rows // 100, undeleted)
        yield Case(f"update 1%{how}", start, step("update"), rows // 100, (rows, id_sum))
        yield Case(
            f"merge {MERGED_ROWS:,} rows{how}", start, step("merge"), MERGED_ROWS // 2, merged
        )
    shutil.rmtree(start)

    fluvial.write_deltalake(start, source[:1])
    commits = factor * APPENDS
    appended = (1 + commits * APPENDED_ROWS, int(ids[: commits * APPENDED_ROWS].sum()))
    title = f"appends of {APPENDED_ROWS} rows, by path"
    yield Case(title, start, step("append", commits), commits, appended)
    shutil.rmtree(start)

    tables.write_log(start, files)
    yield Case("open from JSON, pick a partition", start, step("pick"), files // 1000)
    yield Case("open from JSON, write the checkpoint", start, step("checkpoint"), 0)
    shutil.rmtree(start)
    table.rename(start)
    tables.delete_old_commits(start)
    yield Case("open from the checkpoint, pick a partition", start, step("pick"), files // 1000)
    shutil.rmtree(folder)


def measure(scratch: Path, factor: int, runs: int) -> Iterator[tuple[str, float, float]]:
    for title, start, step, items, left in cases(scratch / str(factor), factor):
        costs = []
        for _ in range(runs):
            tables.copy(start, Path(step.table))
            costs.append(run_step(step))
            if costs[-1].items != items:
                raise SystemExit(f"{title} dealt with {costs[-1].items} items, not {items}")
        if left and rows_and_id_sum(step.table) != left:
            raise SystemExit(f"{title} left the wrong rows")
        seconds = statistics.median(cost.seconds for cost in costs)
        yield title, seconds, statistics.median(cost.peak_bytes for cost in costs)


def compare_sizes(scratch: Path, runs: int) -> None:
    small = list(measure(scratch, 1, runs))
    print(f"| work | time | at {FACTOR} times the size | growth | peak MB |\n|---|---|---|---|---|")
    for (title, before, peak_before), (_, after, peak_after) in zip(
        small, measure(scratch, FACTOR, runs), strict=True
    ):
        print(
            f"| {title} | {shown_time(before)} | {shown_time(after)} | {after / before:.1f} "
            f"| {shown_megabytes(peak_before)} to {shown_megabytes(peak_after)} |",
            flush=True,
        )
