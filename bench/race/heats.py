"""Races each workload: a fresh process a run, the sides in turn, and the results checked."""

from __future__ import annotations

import importlib
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import deltalake
import pyarrow as pa

from race import datasets, tables
from race.checks import digest_of, digest_of_table, expected_digest
from race.plan import APPENDED_ROWS, Cost, Step, run_step

PACKAGES = ("fluvial", "deltalake")
TABLE_FILES = 8
APPENDS = 300
LOG_FILES = 500_000
SMALL_FILES = 200
SMALL_FILE_ROWS = 10_000

# By workload, its title.
OF_ROWS = {
    "write": "write",
    "write_partitioned": "write into partitions",
    "scan": "full scan",
    "fetch": "open and fetch one key",
    "delete": "delete 1%",
    "update": "update 1%",
    "merge": "merge 1%",
    "delete_with_vectors": "delete 1%, with deletion vectors",
    "update_with_vectors": "update 1%, with deletion vectors",
    "merge_with_vectors": "merge 1%, with deletion vectors",
}
PEERS_FILES = "sample in deltalake's files"
LONG_LOG = f"{LOG_FILES:,} files"
HEADLINE_DATASETS = ("sample", LONG_LOG)


@dataclass
class Heat:
    dataset: str
    title: str
    step: Step
    # Makes the table on which a package starts, if there is to be one.
    start: Callable[[str], Path]
    # Whether a run gave, or left in this table, what it should.
    is_right: Callable[[Cost, Path], bool]
    costs: dict[str, list[Cost]] = field(default_factory=dict)
    written_bytes: dict[str, int] = field(default_factory=dict)

    def is_laid_out(self, side: str) -> bool:
        table = Path(self.step.table)
        if self.step.workload == "write_partitioned":
            return any(table.glob(f"{self.step.plan.partition_column}=*/*.parquet"))
        # deltalake writes none.
        wants_vectors = side == "fluvial" and self.step.workload.endswith("vectors")
        return any(table.rglob("deletion_vector_*")) == wants_vectors

    def run(self, runs: int) -> None:
        table = Path(self.step.table)
        starts = {package: self.start(package) for package in PACKAGES}
        # The floors' libraries read the peer's files.
        starts["floor"] = starts["deltalake"]
        for run in range(runs):
            for side, start in starts.items():
                tables.copy(start, table)
                cost = run_step(self.step._replace(side=side))
                self.costs.setdefault(side, []).append(cost)
                self.written_bytes[side] = tables.bytes_in(table) - tables.bytes_in(start)
                is_checked = run == 0 and side != "floor"
                if is_checked and not (self.is_laid_out(side) and self.is_right(cost, table)):
                    raise SystemExit(f"{self.dataset}, {self.title}: {side} is wrong")
        results = {(cost.items, cost.digest) for side in PACKAGES for cost in self.costs[side]}
        if len(results) != 1:
            raise SystemExit(f"{self.dataset}, {self.title}: the runs disagree: {results}")
        tables.discard(table)


class Programme:
    """Makes the heats whose dataset and title match a pattern, and the tables that they need."""

    def __init__(self, scratch: Path, pattern: str) -> None:
        self.scratch, self.pattern = scratch, re.compile(pattern)
        self.inputs = scratch / "inputs"

    def heats(self) -> Iterator[Heat]:
        for name in datasets.DATASETS:
            yield from self.of_dataset(name)
            shutil.rmtree(self.inputs, ignore_errors=True)

    def wants(self, dataset: str, title: str) -> bool:
        return self.pattern.search(f"{dataset}: {title}") is not None

    def once(self, name: str, make: Callable[[Path], None]) -> Path:
        table = self.inputs / name
        if not table.exists():
            make(table)
        return table

    def of_dataset(self, name: str) -> Iterator[Heat]:
        cases = [(name, workload) for workload in OF_ROWS]
        if name == "string keys":
            cases = [case for case in cases if case[1].startswith("merge")]
        if name == "sample":
            cases += [(PEERS_FILES, workload) for workload in ("scan", "fetch", "delete", "merge")]
        cases = [case for case in cases if self.wants(case[0], OF_ROWS[case[1]])]
        make_rows, plan = datasets.DATASETS[name]
        self.inputs.mkdir()
        step = Step("", "", str(self.scratch / "table"), plan, str(self.inputs))
        if cases:
            rows = make_rows(self.scratch)
            source = datasets.merge_source(rows, plan)
            datasets.save(rows, self.inputs / "rows.arrow")
            datasets.save(source, self.inputs / "source.arrow")

        def start(dataset: str, workload: str, package: str) -> Path:
            if workload.startswith("write"):
                return self.inputs / "none"
            writer = "deltalake" if dataset == PEERS_FILES else package
            properties = tables.WITH_VECTORS if workload.endswith("vectors") else None
            return self.once(
                f"{writer}-{bool(properties)}",
                lambda table: tables.write_in_parts(writer, table, rows, TABLE_FILES, properties),
            )

        for dataset, workload in cases:
            yield Heat(
                dataset,
                OF_ROWS[workload],
                step._replace(workload=workload),
                partial(start, dataset, workload),
                partial(has_rows, expected_digest(workload, rows, source, plan)),
            )
        if name == "sample":
            others = (*self.of_small_files(step), *self.of_log(step))
            yield from (heat for heat in others if self.wants(heat.dataset, heat.title))

    def of_small_files(self, step: Step) -> Iterator[Heat]:
        rows = datasets.sample_table(SMALL_FILES * SMALL_FILE_ROWS)
        datasets.save(rows.slice(0, APPENDS * APPENDED_ROWS), self.inputs / "appended.arrow")

        def start(row_count: int, parts: int, package: str) -> Path:
            return self.once(
                f"{package}-{parts}",
                lambda table: tables.write_in_parts(package, table, rows[:row_count], parts),
            )

        appended = digest_of([rows[:1], rows[: APPENDS * APPENDED_ROWS]])
        for workload, how in (("append", "by path"), ("append_open", "to an open table")):
            yield Heat(
                "sample",
                f"{APPENDS} appends of {APPENDED_ROWS} rows, {how}",
                step._replace(workload=workload, repeats=APPENDS),
                partial(start, 1, 1),
                partial(has_rows, appended),
            )
        yield Heat(
            "sample",
            f"compact {SMALL_FILES} files",
            step._replace(workload="compact"),
            partial(start, rows.num_rows, SMALL_FILES),
            partial(has_rows, digest_of([rows])),
        )

    def of_log(self, step: Step) -> Iterator[Heat]:
        def from_json(_package: str) -> Path:
            return self.once("log", lambda table: tables.write_log(table, LOG_FILES))

        def from_checkpoint(package: str) -> Path:
            def make(table: Path) -> None:
                tables.copy(from_json(package), table)
                importlib.import_module(package).DeltaTable(table).create_checkpoint()

            return self.once(f"checkpoint-{package}", make)

        def has_checkpoint(_cost: Cost, table: Path) -> bool:
            tables.delete_old_commits(table)
            files = pa.table(deltalake.DeltaTable(table).get_add_actions())
            return bool(files.num_rows == LOG_FILES and files["num_records"].null_count == 0)

        def has_picked(cost: Cost, _table: Path) -> bool:
            return cost.items == LOG_FILES // 1000

        for workload, title, start, is_right in (
            ("pick", "open from JSON, pick a partition", from_json, has_picked),
            ("pick_from_checkpoint", "the same from a checkpoint", from_checkpoint, has_picked),
            ("checkpoint", "open from JSON, write the checkpoint", from_json, has_checkpoint),
        ):
            yield Heat(LONG_LOG, title, step._replace(workload=workload), start, is_right)


def has_rows(digest: int, cost: Cost, table: Path) -> bool:
    return digest == (digest_of_table(table) if cost.digest is None else cost.digest)
