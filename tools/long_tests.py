"""Runs the long forms of the tests on all cores: `./run test sanitize`, `fuzz` or `soak`."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
HISTORIES = {"ByPath": 100_000, "Managed": 5_000, "Lake": 5_000}
HISTORIES_PER_JOB = 5_000
KILLS = 1_000
CATALOG_KILLS = 200
FUZZ_SECONDS = int(os.environ.get("FLUVIAL_FUZZ_SECONDS", "600"))
SHOWN_LINES = 60
EXHAUSTIVE = {"FLUVIAL_TEST_EXHAUSTIVE": "1"}
# Arrow's own allocator would hide its buffers from the sanitizers.
SANITIZED = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": f"suppressions={ROOT / 'tools/tsan-suppressions.txt'}",
}


class Job(NamedTuple):
    name: str
    command: list[str | Path]
    environment: dict[str, str]
    # What the lines that sum up a good run have in them.
    summary: str


def gtest(program: Path, pattern: str = "*") -> list[str | Path]:
    return [program, "--gtest_brief=1", f"--gtest_filter={pattern}"]


def pytest(*arguments: str) -> list[str | Path]:
    return [sys.executable, "-m", "pytest", "-qs", *arguments]


def sanitize(build: Path) -> Iterator[Job]:
    for sanitizer in ("address", "thread"):
        # With a sanitized command, so the server and the clients that are not Python.
        path = {"PATH": f"{build / sanitizer / 'bin'}:{os.environ['PATH']}"}
        served = pytest("tests/server", "--ignore=tests/server/test_page.py")
        yield Job(f"{sanitizer}-server", served, SANITIZED | path, "passed")
        for program in sorted((build / sanitizer / "tests").glob("*_test")):
            yield Job(f"{sanitizer}-{program.name}", gtest(program), SANITIZED, "PASSED")


def fuzz(build: Path) -> Iterator[Job]:
    fuzzer = build / "address/bin/fuzzer"
    for target in subprocess.check_output([fuzzer], text=True).split():
        corpus = build / "fuzz" / target
        corpus.mkdir(parents=True, exist_ok=True)
        flags = [f"-max_total_time={FUZZ_SECONDS}", "-timeout=25", f"-artifact_prefix={corpus}-"]
        environment = SANITIZED | {"FLUVIAL_FUZZ_TARGET": target}
        yield Job(f"fuzz-{target}", [fuzzer, *flags, corpus], environment, "DONE")


def soak(build: Path) -> Iterator[Job]:
    kills = pytest("tests/python/test_kills.py")
    yield Job("kills", kills, {"FLUVIAL_TEST_KILLS": str(KILLS)}, "kills")
    tellers = pytest("tests/catalog/test_processes.py", "-k", "tellers")
    yield Job("kills-catalog", tellers, {"FLUVIAL_TEST_KILLS": str(CATALOG_KILLS)}, "kills")
    for kind in ("Classic", "V2"):
        flips = gtest(build / "tests/faults_test", f"*AFlippedBit*/{kind}")
        yield Job(f"flips-{kind}", flips, EXHAUSTIVE, "damaged")
    for setting in ("OnDisk", "WithVectorsAndFeed", "Remote"):
        sweep = gtest(build / "tests/faults_test", f"*FaultSweep*{setting}")
        yield Job(f"sweep-{setting}", sweep, EXHAUSTIVE, "breakdowns")
    sweep = gtest(build / "tests/faults_test", "*CatalogSweep*")
    yield Job("sweep-catalog", sweep, EXHAUSTIVE, "breakdowns")
    for subject, count in HISTORIES.items():
        histories = gtest(build / "tests/simulation_test", f"*EveryHistoryIsLegal/{subject}")
        for first in range(0, count, HISTORIES_PER_JOB):
            seeds = {
                "FLUVIAL_TEST_FIRST_SEED": str(first),
                "FLUVIAL_TEST_SEEDS": str(HISTORIES_PER_JOB),
            }
            yield Job(f"histories-{subject}-{first}", histories, seeds, "histories")


def passes(job: Job, logs: Path) -> bool:
    log = logs / f"{job.name}.log"
    with log.open("wb") as output, TemporaryDirectory() as reports:
        environment = os.environ | job.environment
        # A test may well kill a server, or expect a command to fail, and so hide its report.
        for options in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
            environment[options] = f"{environment.get(options, '')} log_path={reports}/report"
        status = subprocess.call(job.command, env=environment, stdout=output, stderr=output)
        for report in Path(reports).iterdir():
            output.write(report.read_bytes())
            status = 1
    lines = log.read_text(errors="replace").splitlines()
    if status == 0:
        print(f"{job.name}:", *(line for line in lines if job.summary in line), flush=True)
    else:
        print(f"{job.name} FAILED. The end of {log}:", *lines[-SHOWN_LINES:], sep="\n", flush=True)
    return status == 0


def main() -> int:
    build = Path(sys.argv[1])
    jobs = {"sanitize": sanitize, "fuzz": fuzz, "soak": soak}[sys.argv[2]](build)
    logs = build / "logs"
    logs.mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(lambda job: passes(job, logs), jobs))
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
