"""What a catalog costs: its commits, its key checks and its listings."""

from __future__ import annotations

import os
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from fluvial import Catalog, DeltaTable, write_deltalake

APPENDS = 200
KEYS = 100_000_000
NEW_ROWS = 1_000
TABLES = 10_000
MANAGED = "TBLPROPERTIES ('delta.feature.catalogManaged' = 'supported')"

Work = Callable[[], object]


def medians(runs: int, **sides: Work) -> dict[str, float]:
    """In milliseconds, after a run of each that does not count. The sides take turns."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(runs + 1):
        for name, work in sides.items():
            start = time.perf_counter()
            work()
            times[name].append((time.perf_counter() - start) * 1000)
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def compare_commits(label: str, catalog: Catalog, scratch: Path, runs: int) -> None:
    rows = pa.table({"id": range(100)})
    write_deltalake(scratch / label, rows)
    catalog.sql(f"CREATE TABLE appended {MANAGED} AS FROM rows", rows=rows)
    plain, managed = DeltaTable(scratch / label), catalog.table("appended")

    def append_to(table: DeltaTable) -> None:
        for _ in range(APPENDS):
            write_deltalake(table, rows, mode="append")

    took = medians(runs, plain=lambda: append_to(plain), managed=lambda: append_to(managed))
    if plain.count() != managed.count():
        raise SystemExit("the tables differ")
    print(
        f"{label}, a commit: {took['managed'] / took['plain']:.2f}x the time; "
        f"managed {took['managed'] / APPENDS:.2f} ms, plain {took['plain'] / APPENDS:.2f} ms",
        flush=True,
    )


def even_keys() -> Iterator[pa.Table]:
    block = pa.array(range(0, 2_000_000, 2))
    for first in range(0, 2 * KEYS, 2 * len(block)):
        yield pa.table({"id": pc.add(block, first)})


def run_from(first: int) -> list[int]:
    return list(range(first, first + NEW_ROWS))


def appender(catalog: Catalog, name: str, halves: Callable[[], list[int]]) -> Work:
    """A child's keys are even, as those that are there. The others' are odd, and so new."""
    table = catalog.table(name)

    def append() -> None:
        ids = [2 * half + (name != "child") for half in halves()]
        write_deltalake(table, pa.table({"id": ids}), mode="append")

    return append


def compare_key_checks(catalog: Catalog, runs: int) -> None:
    """A check's cost is that of the append with the key, less that of the same without."""
    catalog.sql(
        f"""CREATE TABLE parent (id BIGINT PRIMARY KEY) {MANAGED};
        CREATE TABLE child (id BIGINT REFERENCES parent) {MANAGED};
        CREATE TABLE unchecked (id BIGINT) {MANAGED}"""
    )
    catalog.sql(f"CREATE TABLE keyless (id BIGINT) {MANAGED}")
    seconds = {}
    for name in ("parent", "keyless"):
        start = time.perf_counter()
        write_deltalake(catalog.table(name), even_keys(), mode="append")
        seconds[name] = time.perf_counter() - start
    print(
        f"primary key, {KEYS:,} keys in one commit: {seconds['parent'] / seconds['keyless']:.1f}x "
        f"the time without; {seconds['parent']:.1f} s against {seconds['keyless']:.1f} s",
        flush=True,
    )
    os.sync()
    keys = catalog.table("parent")

    def scan() -> None:
        if sum(pc.sum(pa.record_batch(batch)["id"]).as_py() for batch in keys.scan()) != KEYS * (
            KEYS - 1
        ):
            raise SystemExit("the scan missed some keys")

    # Each gives the halves of new rows' keys, from a part of the range that no run has used.
    parts = count()
    shapes: dict[str, Callable[[], list[int]]] = {
        "that follow the last": lambda: run_from(KEYS + next(parts) * NEW_ROWS),
        "in one run among the others": lambda: run_from(next(parts) * 1_000_000 % KEYS),
        "scattered over all": lambda: list(range(50_000 + next(parts), KEYS, KEYS // NEW_ROWS)),
    }
    for shape, halves in shapes.items():
        sides = {name: appender(catalog, name, halves) for name in ("parent", "child", "unchecked")}
        if shape == "that follow the last":
            del sides["child"]
        took = medians(runs, scan=scan, **sides)
        for name in sorted(sides.keys() - {"unchecked"}, reverse=True):
            check = took[name] - took["unchecked"]
            print(
                f"{'primary' if name == 'parent' else 'foreign'} key, {NEW_ROWS:,} keys {shape}: "
                f"{check / took['scan']:.3f}x a scan of {KEYS:,}; check {check:.1f} ms, whole "
                f"append {took[name]:.1f} ms, scan {took['scan']:.0f} ms",
                flush=True,
            )


def compare_listing(label: str, catalog: Catalog, scratch: Path, runs: int) -> None:
    folder = scratch / "many"
    write_deltalake(folder / "t0", pa.table({"id": range(3)}))
    for number in range(1, TABLES):
        shutil.copytree(folder / "t0", folder / f"t{number}", copy_function=os.link)
    start = time.perf_counter()
    catalog.register(folder, schema="many")
    registering = time.perf_counter() - start

    def listing() -> None:
        query = "SELECT num_rows FROM information_schema.tables WHERE table_schema = 'many'"
        if pa.table(catalog.sql(query))["num_rows"].to_pylist() != [3] * TABLES:
            raise SystemExit("the listing is wrong")

    opening = medians(1, each=lambda: [DeltaTable(path).count() for path in folder.iterdir()])
    # So that it cannot open any.
    shutil.rmtree(folder)
    took = medians(runs, listing=listing)["listing"]
    print(
        f"{label}, list {TABLES:,} tables whose folders are gone: {took / opening['each']:.3f}x "
        f"the time of opening each; {took:.0f} ms against {opening['each']:.0f} ms; "
        f"registering them took {registering:.1f} s",
        flush=True,
    )
