"""A table-to-table pipeline in a process of its own, which is killed again and again."""

import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import deltalake
import pyarrow as pa
import pytest

from fluvial import write_deltalake

KILLS = 50
COMMITS_A_RUN = 2
FILES_A_COMMIT = 3
ROWS_A_COMMIT = 30

# Neither way of writing is idempotent, and each run cuts its batches differently.
PIPELINE = """
import os, sys
from fluvial.streaming import StreamSink, StreamSource

upstream, downstream, mode, max_files, idle_timeout = sys.argv[1:]
sink = StreamSink(downstream, "copy")
source = StreamSource(
    upstream, offset=sink.last_offset(), max_files=int(max_files), poll_interval=0.005
)
for batch in source.follow(float(idle_timeout)):
    os.write(1, b"(")
    if mode == "append":
        sink.write(batch)
    else:
        merger = sink.merge(batch, predicate="target.id = source.id")
        merger.when_matched_update({"copies": "target.copies + source.copies"})
        merger.when_not_matched_insert_all().execute()
    os.write(1, b")")
"""


def rows_of(ids, copies):
    parts = [number % FILES_A_COMMIT for number in ids]
    return pa.table({"id": ids, "part": parts, "copies": [copies] * len(ids)})


class Upstream:
    def __init__(self, folder):
        self.folder = folder
        self.rows = 0

    def grow(self):
        for _ in range(COMMITS_A_RUN):
            rows = rows_of(range(self.rows, self.rows + ROWS_A_COMMIT), copies=1)
            write_deltalake(self.folder, rows, mode="append", partition_by="part")
            self.rows += ROWS_A_COMMIT


@contextmanager
def pipeline(*arguments):
    command = [sys.executable, "-c", PIPELINE, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as child:
        try:
            yield child
        finally:
            child.kill()


@pytest.mark.parametrize("mode", ["append", "merge"])
def test_every_row_arrives_once_through_50_kills(tmp_path, mode):
    seed = int(os.environ.get("FLUVIAL_TEST_SEED", random.randrange(2**32)))
    print(f"FLUVIAL_TEST_SEED={seed}")
    chance = random.Random(seed)
    upstream, downstream = Upstream(tmp_path / "upstream"), tmp_path / "downstream"
    for _ in range(3):
        upstream.grow()
    if mode == "merge":
        write_deltalake(downstream, rows_of(range(0, 1000, 7), copies=0))

    kills_in_a_batch = 0
    with ThreadPoolExecutor(1) as writer:
        for _ in range(KILLS):
            upstream.grow()  # Enough for two batches, whatever the last run got done.
            with pipeline(upstream.folder, downstream, mode, chance.randint(1, 4), "inf") as child:
                assert child.stdout.read(1) == b"("
                writing = writer.submit(upstream.grow)
                began = time.monotonic()
                assert child.stdout.read(1) == b")"
                # Any moment of the next batches, on a machine of any speed.
                time.sleep(chance.uniform(0, 1.2) * (time.monotonic() - began))
                child.kill()
                kills_in_a_batch += child.stdout.read().endswith(b"(")
                assert child.wait() == -9
            writing.result()
    with pipeline(upstream.folder, downstream, mode, 1000, 0) as child:
        assert child.wait(timeout=120) == 0

    print(f"{kills_in_a_batch} of the kills came while a batch was being written")
    assert kills_in_a_batch >= KILLS // 2
    arrived = deltalake.DeltaTable(downstream).to_pyarrow_table().to_pylist()
    assert sorted((row["id"], row["copies"]) for row in arrived if row["copies"]) == [
        (number, 1) for number in range(upstream.rows)
    ]
