"""Runs the Step that is given as JSON, and prints its Cost."""

from __future__ import annotations

import importlib
import json
import mmap
import sys
import time
from pathlib import Path

import pyarrow as pa

from race.plan import Cost, Step
from race.workloads import Work, Workloads

WARMED_BYTES = 2 << 30
RESET_PEAK = "5"


def peak_bytes() -> int:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def warm_memory() -> None:
    """A virtual machine may give idle memory back to its host, and whoever next uses it then waits.

    That would be the side that runs after a pause.
    """
    with mmap.mmap(-1, WARMED_BYTES, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        for offset in range(0, WARMED_BYTES, mmap.PAGESIZE):
            memory[offset] = 1
    Path("/proc/self/clear_refs").write_text(RESET_PEAK)


def prepare(step: Step) -> Work:
    if step.side == "floor":
        work: Work = getattr(importlib.import_module("race.floors").Floors(step), step.workload)()
    else:
        workloads = Workloads(importlib.import_module(step.side), step)
        work = getattr(workloads, step.workload.removesuffix("_with_vectors"))()
    return work


def main() -> None:
    step = Step.parse(sys.argv[1])
    work = prepare(step)
    # pyarrow looks for pandas when it makes its first table, which is neither side's doing.
    pa.table(pa.RecordBatchReader.from_batches(pa.schema([]), []))
    warm_memory()
    start = time.perf_counter()
    result = work()
    cost = Cost(time.perf_counter() - start, peak_bytes(), 0, None)
    if isinstance(result, pa.Table):
        digest = importlib.import_module("race.checks").digest_of(result.to_batches())
        cost = cost._replace(items=result.num_rows, digest=digest)
    elif isinstance(result, float):
        cost = cost._replace(seconds=result)
    elif isinstance(result, int):
        cost = cost._replace(items=result)
    print(json.dumps(cost))


if __name__ == "__main__":
    main()
