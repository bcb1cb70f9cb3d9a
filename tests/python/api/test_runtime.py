"""Threads, signals, processes and the interpreter's end."""

import _thread
import copy
import itertools
import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import fluvial
from fluvial import DeltaTable, write_deltalake
from fluvial.exceptions import DeltaError, TableNotFoundError

LARGE_ROWS = 4_000_000
# Costly enough for each row that no statement with it ends before a signal arrives.
SLOW = "length(sha2(repeat(CAST(id AS string), 3000), 512)) > 0"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    rows = pa.table({"id": np.arange(LARGE_ROWS), "x": np.random.default_rng(1).random(LARGE_ROWS)})
    write_deltalake(
        folder,
        rows,
        target_file_size=8 << 20,
        writer_properties=fluvial.WriterProperties(max_row_group_size=2000),
    )
    return folder


@pytest.fixture
def table(tmp_path):
    write_deltalake(tmp_path / "table", pa.table({"id": [0]}))
    return DeltaTable(tmp_path / "table")


def ids_of(table):
    return sorted(table.to_pyarrow_table()["id"].to_pylist())


def start(script, *arguments):
    preamble = f"import sys, fluvial, pyarrow as pa\npath, SLOW = sys.argv[1], {SLOW!r}\n"
    return subprocess.Popen(
        [sys.executable, "-c", preamble + script, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    try:
        return (*process.communicate(timeout=120), process.returncode)
    finally:
        process.kill()


# The signal comes from another thread, which can run only if the work lets go of the lock.
INTERRUPTED = """
import os, signal, threading, itertools, pyarrow.dataset
table = fluvial.DeltaTable(path)
batch = pa.record_batch({{"id": range(1000), "x": [0.5] * 1000}})
def work():
    {work}
def interrupt():
    while sys._current_frames()[threading.main_thread().ident].f_code.co_name == "<module>":
        threading.Event().wait(0.01)
    threading.Event().wait(0.3)
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt).start()
try:
    work()
except KeyboardInterrupt:
    print("interrupted at", table.version(), table.scan(predicate="id = 5").read_all().num_rows)
"""


@pytest.mark.parametrize(
    "work",
    [
        "fluvial.write_deltalake(table, itertools.repeat(batch), mode='overwrite')",
        "table.delete(SLOW)",
        "table.update({'x': f'CAST({SLOW} AS double)'})",
        "table.merge(batch, 'false').when_not_matched_by_source_delete(SLOW).execute()",
        "table.alter.add_constraint({'slow': SLOW})",
        "table.scan(predicate=f'NOT {SLOW}').read_all()",
        "table.to_pyarrow_table(filters=SLOW)",
        "fluvial.sql('SELECT sum(hash(range)) FROM range(1e13::BIGINT)').read_all()",
        "fluvial.sql('INSERT INTO t SELECT max(range), 0 FROM range(1e13::BIGINT)', t=table)",
    ],
)
def test_other_threads_run_during_work_and_ctrl_c_ends_it_with_nothing_committed(work, large):
    files = set(large.rglob("*"))
    assert finish(start(INTERRUPTED.format(work=work), large)) == ("interrupted at 0 1\n", "", 0)
    assert set(large.rglob("*")) == files


def test_ctrl_c_reaches_a_scan_that_another_library_reads(large):
    script = INTERRUPTED.format(work="pa.table(table.scan(predicate=SLOW))")
    # It can pass on only an error of its own, which the KeyboardInterrupt may or may not overtake.
    assert "interrupted" in "".join(finish(start(script, large))[:2])


def test_a_signal_with_the_last_batch_still_stops_the_commit(table):
    # All in C, so that the handler cannot run before the engine looks for it.
    signalling = filter(None, map(_thread.interrupt_main, [signal.SIGINT]))
    parts = itertools.chain([pa.table({"id": [1]}).__arrow_c_stream__()], signalling)
    with pytest.raises(KeyboardInterrupt):
        table._handle.loaded.table.write(parts, {})
    assert DeltaTable(table.table_uri).version() == 0


def test_a_handler_that_does_not_raise_lets_the_work_go_on(table):
    heard = []

    def batches():
        yield pa.table({"id": [1]})
        os.kill(os.getpid(), signal.SIGINT)
        yield pa.table({"id": [2]})

    before = signal.signal(signal.SIGINT, lambda *_: heard.append(1))
    try:
        write_deltalake(table, batches(), mode="append")
    finally:
        signal.signal(signal.SIGINT, before)
    assert (heard, ids_of(table)) == ([1], [0, 1, 2])


def test_the_source_is_read_on_the_callers_thread(table):
    threads = set()

    def batches():
        for _ in range(20):
            threads.add(threading.get_ident())
            yield pa.table({"id": np.arange(100_000)})

    write_deltalake(table, batches(), mode="append")
    table.merge(batches(), "false").when_not_matched_insert_all().execute()
    assert threads == {threading.get_ident()}


def test_threads_share_a_table(table):
    def append_and_read(number):
        write_deltalake(table, pa.table({"id": [number]}), mode="append")
        assert number in ids_of(table)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(append_and_read, range(1, 81)))
    assert (table.version(), ids_of(table)) == (80, list(range(81)))


def append_in_child(table, number):
    write_deltalake(table, pa.table({"id": [number]}), mode="append")
    return (
        fluvial.sql("SELECT count(*) AS n FROM t WHERE id = 0", t=table).read_all()["n"][0].as_py()
    )


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_child_processes_work_after_the_parent_has(method, table, large):
    assert append_in_child(table, 1) == 1
    open_scan, open_query = DeltaTable(large).scan(), fluvial.sql("FROM t", t=DeltaTable(large))
    read = next(open_scan).num_rows + next(open_query).num_rows
    with multiprocessing.get_context(method).Pool(3) as pool:
        jobs = pool.starmap_async(append_in_child, [(table, number) for number in range(2, 11)])
        assert jobs.get(timeout=120) == [1] * 9
    table.update_incremental()
    assert ids_of(table) == list(range(11))
    assert read + len(open_scan.read_all()) + len(open_query.read_all()) == 2 * LARGE_ROWS


def test_a_forked_child_refuses_its_parents_stream_and_ends_cleanly(large):
    script = """
import os, warnings
warnings.simplefilter("ignore", DeprecationWarning)
scan = fluvial.DeltaTable(path).scan()
first = next(scan)
if os.fork() == 0:
    try:
        next(scan)
    except fluvial.exceptions.DeltaError as error:
        print("forked" in str(error))
else:
    print(os.wait()[1], first.num_rows + len(scan.read_all()))
"""
    assert finish(start(script, large)) == (f"True\n0 {LARGE_ROWS}\n", "", 0)


def test_a_child_forked_by_the_source_leaves_the_write_to_its_parent(tmp_path):
    script = """
import os, warnings, numpy
warnings.simplefilter("ignore", DeprecationWarning)
def batches():
    yield from [pa.table({"id": numpy.arange(1_000_000)})] * 25
    if os.fork() == 0:
        sys.exit(3)
    print(os.waitstatus_to_exitcode(os.wait()[1]))
fluvial.write_deltalake(path, batches())
table = fluvial.DeltaTable(path)
print(len(table.scan([]).read_all()), table.verify()["problems"])
"""
    assert finish(start(script, tmp_path)) == ("3\n25000000 []\n", "", 0)


def test_a_fork_during_another_threads_first_query_leaves_the_child_able_to_query(tmp_path):
    script = """
import os, signal, threading, time, warnings
warnings.simplefilter("ignore", DeprecationWarning)
threading.Thread(target=lambda: fluvial.sql("SELECT 1").read_all()).start()
time.sleep(0.005)
if os.fork() == 0:
    signal.alarm(60)
    os._exit(len(fluvial.sql("FROM range(5)").read_all()))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert finish(start(script, tmp_path)) == ("5\n", "", 0)


def test_a_foreign_source_may_itself_read_a_stream_of_ours_with_the_lock_held(table, tmp_path):
    script = """
import time, arro3.core
def batches():
    scan = fluvial.DeltaTable(path).scan()
    time.sleep(0.1)  # So that it is time to look for signals.
    yield from pa.table(arro3.core.Table.from_arrow(scan)).to_batches()
source = pa.RecordBatchReader.from_batches(pa.schema({"id": "int64"}), batches())
fluvial.write_deltalake(path, arro3.core.RecordBatchReader.from_arrow(source), mode="append")
"""
    assert finish(start(script, tmp_path / "table")) == ("", "", 0)
    assert ids_of(DeltaTable(table.table_uri)) == [0, 0]


def test_a_table_pickles_as_its_version(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pickled, copied = pickle.dumps(DeltaTable("table")), copy.copy(table)
    monkeypatch.chdir("/")
    write_deltalake(table, pa.table({"id": [1]}), mode="append")
    assert ids_of(pickle.loads(pickled)) == ids_of(copied) == [0]
    assert ids_of(copy.deepcopy(table)) == [0, 1]
    for value in (table.schema(), table.metadata(), fluvial.Transaction("a", 1)):
        assert pickle.loads(pickle.dumps(value)) == value

    shutil.rmtree(tmp_path / "table")
    write_deltalake(tmp_path / "table", pa.table({"id": [5]}))
    with pytest.raises(TableNotFoundError, match="replaced"):
        pickle.loads(pickled)


def test_an_error_pickles_with_its_code(table):
    os.remove(table.file_uris()[0])
    with pytest.raises(FileNotFoundError) as raised:
        table.to_pandas()
    again = pickle.loads(pickle.dumps(raised.value))
    assert isinstance(again, DeltaError)
    assert (again.code, str(again)) == (60, str(raised.value))


def test_a_destructor_can_still_write_while_the_interpreter_ends(table, tmp_path):
    script = """
class Buffer:
    def __init__(self):
        self.flush = fluvial.write_deltalake, path, pa.table({"id": [1]})
    def __del__(self):
        self.flush[0](*self.flush[1:], mode="append")
buffer = Buffer()
"""
    assert finish(start(script, tmp_path / "table")) == ("", "", 0)
    assert ids_of(DeltaTable(table.table_uri)) == [0, 1]


DAEMON = """
import itertools, threading, numpy, time
table = fluvial.DeltaTable(path)
def batches():
    while True:
        yield pa.table({{"id": numpy.arange(300_000)}})
def work():
    while True:
        {work}
for _ in range(2):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.5)
"""


@pytest.mark.parametrize(
    "script",
    [
        "scan = fluvial.DeltaTable(path).scan(); next(scan)",
        "scan = pa.RecordBatchReader.from_stream(fluvial.DeltaTable(path)); scan.read_next_batch()",
        "scan = fluvial.DeltaTable(path).to_pyarrow_dataset().to_batches(); next(scan)",
        "import ctypes; scan = fluvial.DeltaTable(path).scan(); next(scan)\n"
        "ctypes.pythonapi.Py_IncRef(ctypes.py_object(scan))",
        "import numpy; rows = pa.table({'n': numpy.arange(9)})\n"
        "scan = fluvial.sql('FROM t, rows', t=fluvial.DeltaTable(path), rows=rows); next(scan)",
        "import duckdb; dataset = fluvial.DeltaTable(path).to_pyarrow_dataset()\n"
        "result = duckdb.execute('FROM dataset'); result.fetchone()",
        "import pyarrow.dataset as ds; dataset = fluvial.DeltaTable(path).to_pyarrow_dataset()\n"
        "ds.Scanner.from_dataset(dataset).head(1)",
        "import atexit; atexit.register(lambda: fluvial.DeltaTable(path).scan().read_all())",
        DAEMON.format(work="table.scan().read_all()"),
        DAEMON.format(work="table.scan(predicate=f'NOT {SLOW}').read_all()"),
        DAEMON.format(work="fluvial.write_deltalake(sys.argv[2], batches())"),
        DAEMON.format(work="fluvial.sql('SELECT sum(x) FROM t', t=table).read_all()"),
    ],
    ids=range(12),
)
def test_the_interpreter_ends_cleanly_with_work_still_open(script, large, tmp_path):
    for _ in range(3):
        assert finish(start(script + "\nsys.exit(7)", large, tmp_path)) == ("", "", 7)
