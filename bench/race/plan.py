"""What the process that directs the race tells the one that runs a step."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

APPENDED_ROWS = 10
PICKED_PARTITION = ("bucket", "=", "7")


class Plan(NamedTuple):
    """What to do to a dataset. The conditions are SQL."""

    keys: tuple[str, ...]
    partition_column: str
    lookup: str
    scattered: str
    updated: str


class Step(NamedTuple):
    # "fluvial", "deltalake" or "floor".
    side: str
    workload: str
    table: str
    plan: Plan
    # Has rows.arrow, source.arrow and appended.arrow.
    inputs: str = ""
    # Of commits, or of streamed rows.
    repeats: int = 0

    @staticmethod
    def parse(text: str) -> Step:
        step = Step(*json.loads(text))
        return step._replace(plan=Plan(*step.plan))


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    # Of the rows or files that the work reported, on which the sides must agree.
    items: int
    # Of the rows that it returned, if it did.
    digest: int | None


def run_step(step: Step) -> Cost:
    """In a fresh process, once the disk has finished with the one before."""
    os.sync()
    command = [sys.executable, "-m", "race.step", json.dumps(step)]
    return Cost(*json.loads(subprocess.check_output(command, cwd=Path(__file__).parent.parent)))
