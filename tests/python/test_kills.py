"""SIGKILL at any moment of any change to a table on a real disk."""

import contextlib
import multiprocessing
import os
import random
import signal
import time
from collections import Counter

import deltalake
import killed_writer
import pyarrow as pa

from fluvial import DeltaTable

KILLS = int(os.environ.get("FLUVIAL_TEST_KILLS", "60"))
KILLS_A_TABLE = 20
SETTINGS = [
    {},
    {"delta.enableDeletionVectors": "true", "delta.enableChangeDataFeed": "true"},
    {"delta.checkpointInterval": "2", "delta.checkpointPolicy": "v2"},
]


def values_in(table):
    rows = pa.table(table.scan()).to_pylist()
    return sorted((row["id"], row["value"]) for row in rows)


def last_acknowledged_before_a_kill(processes, folder, first_step, chance):
    ours, theirs = processes.Pipe(duplex=False)
    writer = processes.Process(target=killed_writer.run, args=(folder, first_step, theirs))
    writer.start()
    theirs.close()
    for _ in range(chance.randrange(1, 4)):
        last = ours.recv()
    time.sleep(chance.random() * 0.015)
    writer.kill()
    writer.join()
    assert writer.exitcode == -signal.SIGKILL
    with contextlib.suppress(EOFError):
        while True:
            last = ours.recv()
    return last


def test_a_killed_writer_leaves_each_change_whole_or_absent(fluvial, tmp_path):
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["fluvial", "pyarrow", "pandas"])
    chance = random.Random(0)
    seen = Counter()
    for kill in range(KILLS):
        if kill % KILLS_A_TABLE == 0:
            folder, step = tmp_path / str(kill), 0
            killed_writer.perform(folder, 0, SETTINGS[kill // KILLS_A_TABLE % len(SETTINGS)])
        files = set(folder.rglob("*.tmp"))
        acknowledged = last_acknowledged_before_a_kill(processes, folder, step + 1, chance)
        table = DeltaTable(folder)
        step = table.transaction_version(killed_writer.APP)
        assert step in (acknowledged, acknowledged + 1)
        expected = sorted(killed_writer.expected_after(step).items())
        assert values_in(table) == expected
        fluvial("verify", folder)
        assert values_in(deltalake.DeltaTable(folder)) == expected
        seen["after an unacknowledged commit"] += step > acknowledged
        seen["while writing a log file"] += set(folder.rglob("*.tmp")) > files
    print(f"{KILLS} kills: {dict(seen)}")
    assert seen.total() > 0, "no kill came in the middle of a commit"
