"""Many processes on one catalog."""

import contextlib
import multiprocessing
import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, count

import bank
import pyarrow as pa
import pytest
from lakes import MANAGED, tuples

from fluvial import Catalog, write_deltalake

KILLS = int(os.environ.get("FLUVIAL_TEST_KILLS", "40"))
WORKERS = 8


@pytest.fixture(scope="module")
def processes():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["fluvial", "pyarrow", "pandas", "pytest"])
    return context


class Teller:
    def __init__(self, processes, uri, number):
        self.acknowledgements, theirs = processes.Pipe(duplex=False)
        self.process = processes.Process(target=bank.transfer, args=(uri, number, theirs))
        self.process.start()
        theirs.close()

    def kill(self):
        """Returns the transfers that it had acknowledged."""
        self.process.kill()
        self.process.join()
        assert self.process.exitcode == -signal.SIGKILL
        numbers = []
        with contextlib.suppress(EOFError):
            while True:
                numbers.append(self.acknowledgements.recv())
        return numbers


def test_the_total_never_changes_while_tellers_are_killed(lake, processes):
    for name in ("checking", "savings"):
        lake.sql(
            f"CREATE TABLE {name} PARTITIONED BY (id) TBLPROPERTIES ({MANAGED}) AS "
            f"SELECT range AS id, 100 AS amount FROM range({bank.ACCOUNTS})"
        )
    lake.create(receipts="id BIGINT PRIMARY KEY")
    first, chance, numbers = lake.catalog.snapshot().version(), random.Random(0), count()
    tellers = [Teller(processes, lake.uri, next(numbers)) for _ in range(WORKERS)]
    acknowledged, readings = [], 0
    try:
        for _ in range(KILLS):
            until = time.monotonic() + chance.random() * 0.1
            # The one that has been at work longest, once it has got going.
            while not tellers[0].acknowledgements.poll() or time.monotonic() < until:
                assert bank.total_of(lake.catalog.snapshot()) == bank.TOTAL
                readings += 1
            acknowledged += tellers.pop(0).kill()
            tellers.append(Teller(processes, lake.uri, next(numbers)))
            both = "SELECT sum(amount) FROM (FROM checking UNION ALL FROM savings)"
            assert lake.sql(both) == [(bank.TOTAL,)]
    finally:
        acknowledged += chain.from_iterable([teller.kill() for teller in tellers])

    catalog = Catalog(lake.uri)
    versions = range(first, catalog.snapshot().version() + 1)
    assert {bank.total_of(catalog.snapshot(version)) for version in versions} == {bank.TOTAL}
    receipts = [id for (id,) in lake.sql("FROM receipts")]
    assert set(acknowledged) <= set(receipts)
    assert len(receipts) == len(versions) - 1
    for name in ("checking", "savings", "receipts"):
        lake.run("verify", name)
    unacknowledged = len(receipts) - len(acknowledged)
    print(f"{KILLS} kills: {len(receipts)} transfers, {unacknowledged=}, {readings=}")


def test_racing_writers_leave_no_orphan_and_double_no_key(lake, processes):
    lake.create(parent="id BIGINT PRIMARY KEY", child="id BIGINT REFERENCES parent")
    first = lake.catalog.snapshot().version()
    with ProcessPoolExecutor(WORKERS, processes) as pool:
        jobs = [pool.submit(bank.race_for_keys, lake.uri, worker, 40) for worker in range(WORKERS)]
    outcomes = Counter(chain.from_iterable(job.result() for job in jobs))
    assert min(outcomes["committed"], outcomes["refused"]) > 20
    for version in range(first, lake.catalog.snapshot().version() + 1):
        snapshot = lake.catalog.snapshot(version)
        parents, children = (tuples(snapshot.table(name).scan()) for name in ("parent", "child"))
        assert len(set(parents)) == len(parents)
        assert set(children) <= set(parents)


def append_often(table, first):
    for id in range(first, first + 10):
        write_deltalake(table, pa.table({"id": [id]}), mode="append")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_a_table_goes_on_working_in_a_child(lake, method, processes):
    lake.create(t="id BIGINT PRIMARY KEY")
    table = lake.catalog.table("t")
    context = processes if method == "forkserver" else multiprocessing.get_context(method)
    child = context.Process(target=append_often, args=(table, 0))
    child.start()
    append_often(table, 10)
    child.join()
    assert child.exitcode == 0
    assert lake.sql("SELECT count(*) FROM t") == [(20,)]


def create_with_rows(uri, folder, worker):
    catalog = Catalog(uri)
    catalog.sql(f"CREATE SCHEMA IF NOT EXISTS s LOCATION '{folder}'")
    catalog.sql(f"CREATE TABLE s.t{worker} TBLPROPERTIES ({MANAGED}) AS SELECT 1 AS id")


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_processes_may_start_a_catalog_at_once(kind, postgres, processes, tmp_path):
    uri = postgres.new_database() if kind == "postgres" else tmp_path / "lake.db"
    with ProcessPoolExecutor(4, processes) as pool:
        jobs = [pool.submit(create_with_rows, uri, tmp_path / "s", worker) for worker in range(4)]
    assert [job.exception() for job in jobs] == [None] * 4
    assert len(tuples(Catalog(uri).sql("SHOW TABLES IN s"))) == 4
