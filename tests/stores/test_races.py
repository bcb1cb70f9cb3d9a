"""Writers in processes of their own, with nothing between them but the store."""

import importlib
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest
from places import on, rows

from fluvial.exceptions import CommitFailedError, DeltaError

WRITERS, TURNS = 8, 25


def append_in_turns(library_name, writer, uri, options, barrier):
    library = importlib.import_module(library_name)
    table = library.DeltaTable(uri, storage_options=options)
    patient = library.CommitProperties(max_commit_retries=1000)
    barrier.wait(300)
    for turn in range(TURNS):
        data = rows([writer * TURNS + turn])
        library.write_deltalake(table, data, mode="append", commit_properties=patient)


def race(store, libraries):
    store.write(rows([-1]))
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(WRITERS)
    processes = [
        context.Process(target=append_in_turns, args=(name, n, store.uri, store.options, barrier))
        for n, name in enumerate(libraries)
    ]
    for process in processes:
        process.start()
    try:
        for process in processes:
            process.join(600)
        assert [process.exitcode for process in processes] == [0] * WRITERS
    finally:
        for process in processes:
            process.kill()

    table = store.open()
    assert table.version() == WRITERS * TURNS
    assert store.ids() == list(range(-1, WRITERS * TURNS))
    assert len(store.data_files()) == WRITERS * TURNS + 1
    assert store.files(".tmp") == []
    assert table.verify(read_data=False)["problems"] == []
    lost_a_race = (c.get("readVersion", c["version"]) < c["version"] - 1 for c in table.history())
    assert any(lost_a_race)


def test_eight_processes_appending_lose_and_double_nothing(store):
    race(store, ["fluvial"] * WRITERS)


@on("s3")
def test_deltalake_may_be_among_the_writers(store):
    race(store, ["fluvial", "deltalake"] * (WRITERS // 2))


def test_one_of_many_creates_the_table(store):
    def create(number):
        try:
            store.write(rows([number]), mode="error")
        except DeltaError as error:
            return error.code
        return "won"

    with ThreadPoolExecutor(WRITERS) as pool:
        outcomes = list(pool.map(create, range(WRITERS)))
    assert outcomes.count("won") == 1
    assert set(outcomes) <= {"won", 11, 35}
    assert store.ids() == [outcomes.index("won")]
    assert len(store.data_files()) == 1


@pytest.mark.parametrize("vectors", ["false", "true"])
def test_racing_updates_lose_no_increment(store, vectors):
    store.write(rows([0]), configuration={"delta.enableDeletionVectors": vectors})

    def increment(_):
        while True:
            try:
                return store.open().update({"id": "id + 1"})
            except CommitFailedError:
                continue

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment, range(12)))
    assert store.ids() == [12]
