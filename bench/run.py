"""Measures Fluvial against its peers. See docs/performance.md."""

from __future__ import annotations

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

from race import report
from race.datasets import SAMPLE_ROWS
from race.heats import HEADLINE_DATASETS, Programme
from race.scale import compare_sizes

CSV_BYTES = 5 * 10**9
STREAM_BYTES = 20 * 10**9
MERGE_BUDGET = "1GB"
# How many files, and the rows of each.
SMALL_FILES = (125, 4000)
LARGE_FILES = (8, 400_000)
SPARK_ROWS = int(os.environ.get("FLUVIAL_BENCH_SPARK_ROWS", SAMPLE_ROWS))
SPARK_WARM_UPS = 2
THREADS = 2
MEGABYTE = 10**6


@dataclass(frozen=True)
class Outcome:
    seconds: float
    count: int
    id_sum: int


def run_once(workload: str, path: Path, count: int, id_step: int = 1) -> Outcome:
    command = ["fluvial_bench", workload, str(path), str(count), str(THREADS), str(id_step)]
    return Outcome(**json.loads(subprocess.check_output(command)))


def alternate(title: str, sides: dict[str, Callable[[], Outcome]], count: int, runs: int) -> None:
    """Alternates the sides, each in a fresh process, and compares the first with the second."""
    outcomes: dict[str, list[Outcome]] = {name: [] for name in sides}
    for _ in range(runs):
        for name, side in sides.items():
            outcomes[name].append(side())
    results = {(each.count, each.id_sum) for side in outcomes.values() for each in side}
    if len(results) != 1 or next(iter(results))[0] != count:
        raise SystemExit(f"{title}: the sides disagree, or missed some of {count}: {results}")
    times = {name: sorted(each.seconds for each in side) for name, side in outcomes.items()}
    ours, theirs = (statistics.median(seconds) for seconds in times.values())
    details = ", ".join(
        f"{name} {statistics.median(seconds):.3f} s ({seconds[0]:.3f} to {seconds[-1]:.3f})"
        for name, seconds in times.items()
    )
    print(f"{title}: {ours / theirs:.2f}x the time; {details}", flush=True)


def bench_race(scratch: Path, options: argparse.Namespace) -> None:
    print(report.HEADER)
    heats = []
    for heat in Programme(scratch, options.only).heats():
        heat.run(options.runs)
        print(report.table_row(heat), flush=True)
        heats.append(heat)
    if options.chart:
        headline = [heat for heat in heats if heat.dataset in HEADLINE_DATASETS]
        headline.sort(key=lambda heat: heat.step.workload.endswith("vectors"))
        options.chart.write_text(report.chart(headline, f"deltalake {version('deltalake')}"))


def bench_scale(scratch: Path, options: argparse.Namespace) -> None:
    compare_sizes(scratch, options.runs)


def measure(command: list[str]) -> tuple[int, float, bytes]:
    """The peak memory in megabytes, the seconds and the output."""
    start = time.monotonic()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise SystemExit(f"{' '.join(command)} failed")
        output.seek(0)
        return usage.ru_maxrss * 1024 // MEGABYTE, seconds, output.read()


def peak_and_time(*arguments: str | Path) -> str:
    """Runs the command line, and says what that took."""
    peak, seconds, _ = measure(["fluvial", *map(str, arguments), f"--threads={THREADS}"])
    return f"peak memory {peak} MB, {seconds:.1f} s"


def bench_import(scratch: Path, _options: argparse.Namespace) -> None:
    source, table = scratch / "rows.csv", scratch / "table"
    rows = run_once("make-csv", source, CSV_BYTES).count
    os.sync()
    for label, options in (("unpartitioned", []), ("in 2,000 partitions", ["--partition-by=day"])):
        shutil.rmtree(table, ignore_errors=True)
        cost = peak_and_time("import", table, source, *options)
        described = subprocess.check_output(["fluvial", "describe", table, "--format=json"])
        if json.loads(described)["numRecords"] != rows:
            raise SystemExit(f"the table lacks some of {rows} rows")
        size = source.stat().st_size // MEGABYTE
        print(f"import {size:,} MB of CSV ({rows:,} rows), {label}: {cost}")


def merge_once(scratch: Path, target_rows: int, source_rows: int, id_step: int) -> None:
    target, source, table = scratch / "target", scratch / "source.parquet", scratch / "table"
    run_once("make-merge-target", target, target_rows)
    run_once("make-merge-source", source, source_rows, id_step)
    os.sync()
    new_ids = range(0, source_rows * id_step, id_step)[-(-target_rows // id_step) :]
    expected = (target_rows + len(new_ids), sum(range(target_rows)) + sum(new_ids))
    for label, vectors in (("rewriting", "false"), ("with deletion vectors", "true")):
        setting = f"--property=delta.enableDeletionVectors={vectors}"
        subprocess.check_output(["fluvial", "clone", target, table, setting])
        cost = peak_and_time("merge", table, source, "--on=id", f"--memory-budget={MERGE_BUDGET}")
        found = run_once("scan-fluvial", table, 0)
        if (found.count, found.id_sum) != expected:
            raise SystemExit(f"the merge left {found}, not {expected}")
        print(f"merge {source_rows:,} rows into {target_rows:,}, {label}: {cost}")
        shutil.rmtree(table)
    shutil.rmtree(target)


def bench_merge(scratch: Path, _options: argparse.Namespace) -> None:
    merge_once(scratch, target_rows=100_000_000, source_rows=1_000_000, id_step=110)
    merge_once(scratch, target_rows=20_000_000, source_rows=20_000_000, id_step=2)


def stream_once(package: str, table: Path, *partition_by: str) -> tuple[int, float]:
    script = Path(__file__).with_name("write_stream.py")
    arguments = [script, package, table, STREAM_BYTES, *partition_by]
    peak, seconds, output = measure([sys.executable, *map(str, arguments)])
    rows = int(output)
    query = f"SELECT count(*) AS rows, sum(id) AS ids FROM delta.`{table}`"
    found = json.loads(subprocess.check_output(["fluvial", "sql", "--format=json", "-c", query]))
    if found != {"rows": rows, "ids": rows * (rows - 1) // 2}:
        raise SystemExit(f"{package} wrote {found} of {rows} rows")
    shutil.rmtree(table)
    os.sync()
    return peak, seconds


def bench_stream(scratch: Path, _options: argparse.Namespace) -> None:
    for label, partition_by in (("unpartitioned", []), ("in 100 partitions", ["shard"])):
        ours, theirs = (
            stream_once(package, scratch / package, *partition_by)
            for package in ("fluvial", "deltalake")
        )
        print(
            f"write a lazy stream of {STREAM_BYTES // MEGABYTE:,} MB, {label}: "
            f"{ours[0] / theirs[0]:.2f}x the memory and {ours[1] / theirs[1]:.2f}x the time; "
            f"Fluvial {ours[0]} MB, {ours[1]:.1f} s; deltalake {theirs[0]} MB, {theirs[1]:.1f} s",
            flush=True,
        )


def bench_catalog(scratch: Path, options: argparse.Namespace) -> None:
    # Imported here, since the others must stay small: a child's peak memory starts at its parent's.
    from lake_workloads import compare_commits, compare_key_checks, compare_listing

    from fluvial import Catalog
    from stores.postgres import start_postgres

    with start_postgres() as server:
        catalogs = {"SQLite": Catalog(scratch / "lake.db"), "PostgreSQL": Catalog(server.uri())}
        for label, catalog in catalogs.items():
            catalog.sql(f"ALTER CATALOG SET LOCATION '{scratch / label}-tables'")
            compare_commits(label, catalog, scratch, options.runs)
        compare_key_checks(catalogs["SQLite"], options.runs)
        for label, catalog in catalogs.items():
            compare_listing(label, catalog, scratch, options.runs)


def bench_server(scratch: Path, options: argparse.Namespace) -> None:
    from server_workloads import compare_server

    from fluvial import Catalog
    from stores.lake_server import start_lake_server

    with start_lake_server(str(scratch / "served.db"), scratch) as server:
        compare_server(server.connect(), Catalog(scratch / "embedded.db"), options.runs)


def bench_stores(scratch: Path, options: argparse.Namespace) -> None:
    # Imported here, so that the other benchmarks need no servers' clients.
    from remote_tables import SlowStore, slow_stores, write_local
    from remote_workloads import APPENDED_ROWS, APPENDS, MERGED_ROWS

    def run(store: SlowStore, package: str, workload: str, table: str | Path) -> Outcome:
        uri = store.copy_of(table) if isinstance(table, Path) else table
        return Outcome(**json.loads(store.run(package, workload, uri)))

    small, large = scratch / "small", scratch / "large"
    write_local(small, *SMALL_FILES)
    write_local(large, *LARGE_FILES)
    small_rows, large_rows = math.prod(SMALL_FILES), math.prod(LARGE_FILES)
    with closing(slow_stores(scratch)) as servers:
        for server, store in servers:
            small_uri, large_uri = store.copy_of(small), store.copy_of(large)
            # A folder is uploaded anew for each run, since these workloads change it.
            cases: list[tuple[str, str, str | Path, int]] = [
                ("open", "open", small_uri, small_rows),
                ("scan small files", "scan", small_uri, small_rows),
                ("scan large files", "scan", large_uri, large_rows),
                ("scan 2 columns of large files", "scan-columns", large_uri, large_rows),
                (f"append {APPENDS} times", "append", small, small_rows + APPENDS * APPENDED_ROWS),
                ("merge", "merge", small, small_rows + MERGED_ROWS // 2),
            ]
            for title, workload, table, count in cases:
                sides: dict[str, Callable[[], Outcome]] = {
                    "Fluvial": partial(run, store, "fluvial", workload, table),
                    "deltalake": partial(run, store, "deltalake", workload, table),
                }
                alternate(f"{server}, {title}", sides, count, options.runs)


def bench_spark(scratch: Path, options: argparse.Namespace) -> None:
    # Imported here, so that the other benchmarks need no pyspark.
    from spark_workloads import SETTINGS, Measured, Side

    from spark_process import SparkProcess

    rows, changes, table = scratch / "rows", scratch / "changes.parquet", scratch / "table"
    run_once("write-arrow", rows, SPARK_ROWS)
    # A hundredth as many rows, with ids spread over twice the table's.
    merged = SPARK_ROWS // 100
    run_once("make-merge-source", changes, merged, id_step=200)
    with (
        SparkProcess("fluvial", scratch / "fluvial", SETTINGS) as fluvial,
        SparkProcess("delta", scratch / "delta", SETTINGS) as delta,
    ):
        ours, theirs = Side(fluvial, scratch / "fluvial"), Side(delta, scratch / "delta")

        def compare(title: str, work: Callable[[Side], Measured], count: int) -> None:
            for side in (ours, theirs) * SPARK_WARM_UPS:
                work(side)
            sides = {
                "Fluvial": lambda: Outcome(*work(ours)),
                "Delta Spark": lambda: Outcome(*work(theirs)),
            }
            alternate(f"Spark, {title}", sides, count, options.runs)

        # Both scan and merge into the same files.
        theirs.create(rows, table)
        os.sync()
        compare(f"scan {SPARK_ROWS:,} rows", partial(Side.scan, table=table), SPARK_ROWS)
        filtered = theirs.count_filtered(rows)
        compare("scan 2 columns with a filter", partial(Side.scan_columns, table=table), filtered)
        compare(f"write {SPARK_ROWS:,} rows", partial(Side.write, source=rows), SPARK_ROWS)
        reading = statistics.median(theirs.read_input(rows) for _ in range(3))
        print(f"  of which Spark takes {reading:.3f} s to read them from Parquet", flush=True)
        for label, vectors in (("rewriting", False), ("with deletion vectors", True)):
            merge = partial(Side.merge, original=table, source=changes, with_vectors=vectors)
            new = sum(id >= SPARK_ROWS for id in range(0, merged * 200, 200))
            compare(f"merge {merged:,} rows, {label}", merge, SPARK_ROWS + new)


BENCHMARKS = {
    "race": bench_race,
    "scale": bench_scale,
    "import": bench_import,
    "merge": bench_merge,
    "stream": bench_stream,
    "catalog": bench_catalog,
    "server": bench_server,
    "stores": bench_stores,
    "spark": bench_spark,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--runs", type=int, default=7, help="of each side (default: 7)")
    parser.add_argument(
        "--only",
        default="",
        metavar="REGEX",
        help='of the race, the rows whose "TABLE: WORK" match',
    )
    parser.add_argument("--chart", type=Path, metavar="FILE", help="for the race's chart, as SVG")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)}; choose from {', '.join(BENCHMARKS)}")
    for name in options.names or BENCHMARKS:
        with tempfile.TemporaryDirectory(prefix="fluvial-bench-") as scratch:
            BENCHMARKS[name](Path(scratch), options)


if __name__ == "__main__":
    main()
