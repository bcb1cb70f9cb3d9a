"""Sources and sinks, with `deltalake` on the other side of the tables."""

import itertools
import math
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import deltalake
import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from fluvial import DeltaTable, write_deltalake
from fluvial.exceptions import (
    CommitFailedError,
    DeltaError,
    SchemaMismatchError,
    TableNotFoundError,
)
from fluvial.streaming import (
    ChangesUnavailableError,
    RowsChangedError,
    SchemaChangedError,
    StreamSink,
    StreamSource,
    TableReplacedError,
    VersionNotFoundError,
)


def append(folder, *ids, **options):
    deltalake.write_deltalake(folder, pa.table({"id": list(ids)}), mode="append", **options)


def ids_in(batches):
    return [sorted(pa.table(batch)["id"].to_pylist()) for batch in batches]


def stored_ids(folder):
    return sorted(deltalake.DeltaTable(folder).to_pyarrow_table()["id"].to_pylist())


@pytest.fixture
def events(tmp_path):
    append(tmp_path / "events", 1, 2, configuration={"delta.enableChangeDataFeed": "true"})
    append(tmp_path / "events", 3)
    return tmp_path / "events"


def test_a_source_follows_what_deltalake_writes(events):
    source = StreamSource(DeltaTable(events, version=0), max_files=1)
    assert source.schema.names == ["id"]
    assert sorted(ids_in(source)) == [[1, 2], [3]]
    assert source.next_batch() is None
    deltalake.DeltaTable(events).optimize.compact()
    assert [(batch.num_files, pl.DataFrame(batch).height) for batch in source] == [(0, 0)]
    append(events, 4)
    deltalake.DeltaTable(events).delete("id = 1")
    append(events, 5)
    batches = iter(source)
    assert ids_in([next(batches)]) == [[4]]
    with pytest.raises(RowsChangedError, match="skip_change_commits") as stopped:
        next(batches)
    assert stopped.value.code == 18
    assert ids_in(StreamSource(events, offset=source.offset, skip_change_commits=True)) == [[5]]


def test_a_restore_by_deltalake_doubles_nothing(events):
    deltalake.DeltaTable(events).delete("id = 3")
    deltalake.DeltaTable(events).restore(1)
    assert ids_in(StreamSource(events, from_version=0, skip_change_commits=True)) == [[1, 2, 3]]


def test_a_snapshot_resumes_from_a_checkpoint_by_deltalake(tmp_path):
    parts = [f"a b:{number}%" for number in range(12)]
    rows = pa.table({"id": range(12), "part": parts})
    deltalake.write_deltalake(tmp_path, rows, partition_by="part")
    append(tmp_path, 12, schema_mode="merge")
    source = StreamSource(tmp_path, max_files=5)
    first = ids_in([source.next_batch()])
    deltalake.DeltaTable(tmp_path).create_checkpoint()
    (tmp_path / "_delta_log" / f"{0:020}.json").unlink()
    assert sorted(first[0] + ids_in(StreamSource(tmp_path, offset=source.offset))[0]) == [
        *range(13)
    ]


def test_the_change_feed_is_that_of_deltalake(events):
    table = deltalake.DeltaTable(events)
    table.update({"id": "20"}, predicate="id = 2")
    table.delete("id = 3")

    def changes(tables):
        names = ["_commit_version", "_change_type", "id"]
        rows = [row for each in tables for row in pa.table(each).select(names).to_pylist()]
        return sorted(tuple(row.values()) for row in rows)

    ours = changes(StreamSource(events, from_version=0, change_feed=True, max_files=1))
    assert (2, "update_postimage", 20) in ours
    assert ours == changes([table.load_cdf(starting_version=0)])


def test_iterating_ends_with_what_was_there_and_following_goes_on(events):
    source = StreamSource(events, from_timestamp="2020-01-01", max_files=1)
    for number, _ in enumerate(source):
        append(events, 10 + number)
    assert ids_in(source.follow(idle_timeout=0.01)) == [[10], [11]]


def test_each_cause_has_its_error(events, tmp_path):
    source = StreamSource(events, from_latest=True)
    write_deltalake(events, pa.table({"id": [4], "v": [1]}), mode="append", schema_mode="merge")
    with pytest.raises(SchemaChangedError, match="'v'"):
        source.next_batch()
    with pytest.raises(VersionNotFoundError):
        StreamSource(events, from_version=9)
    with pytest.raises(TableNotFoundError):
        StreamSource(tmp_path / "none")
    with pytest.raises(DeltaError, match="not the offset"):
        StreamSource(events, offset="7")
    with pytest.raises(TypeError, match="max_files"):
        StreamSource(events, max_files="many")
    with pytest.raises(ValueError, match="timeout"):
        source.next_batch(math.nan)
    shutil.rmtree(events)
    append(events, 1)
    with pytest.raises(TableReplacedError):
        StreamSource(events, offset=source.offset)
    with pytest.raises(ChangesUnavailableError):
        StreamSource(events, change_feed=True)


def test_other_threads_run_while_a_source_waits(events):
    source = StreamSource(events, from_latest=True, poll_interval=0.01)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(source.next_batch, 120)
        while not source._lock.locked():
            assert not waiting.done()
        with pytest.raises(DeltaError, match="another thread"):
            source.next_batch()
        write_deltalake(events, pa.table({"id": [4]}), mode="append")
        assert ids_in([waiting.result()]) == [[4]]


WAITING = """
import sys, threading
from fluvial.streaming import StreamSource

source = StreamSource(sys.argv[1], from_latest=True, poll_interval=3600)
start = source.offset

def announce():
    while not source._lock.locked():
        pass
    print("waiting", flush=True)

threading.Thread(target=announce).start()
try:
    next(source.follow())
except KeyboardInterrupt:
    print("interrupted", source.offset == start)
"""


def test_ctrl_c_ends_the_waiting(events):
    command = [sys.executable, "-c", WAITING, events]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "waiting\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "interrupted True\n"
        finally:
            child.kill()


def test_a_sinks_offset_survives_a_checkpoint_by_deltalake(events, tmp_path):
    copy = tmp_path / "copy"
    sink = StreamSink(copy, "copy")
    assert (sink.last_batch(), sink.last_offset()) == (None, None)
    batch = StreamSource(events, max_files=1).next_batch()
    assert sink.write(batch) == {"committed": True, "version": 0}
    append(copy, 100)
    deltalake.DeltaTable(copy).create_checkpoint()
    (copy / "_delta_log" / f"{0:020}.json").unlink()
    assert deltalake.DeltaTable(copy).transaction_version("copy") == 0

    sink = StreamSink(copy, "copy")
    assert sink.last_offset() == batch.end_offset
    for batch in StreamSource(events, offset=sink.last_offset()):
        rows = pa.table(batch)
        assert [sink.write(rows, batch)["committed"] for _ in range(2)] == [True, False]
    assert stored_ids(copy) == [1, 2, 3, 100]


def test_numbered_batches_are_appended_overwritten_and_merged_once(tmp_path):
    sink = StreamSink(tmp_path, "job")
    for is_first in (True, False):
        assert sink.write(pa.table({"id": [1]}), 0)["committed"] is is_first
        assert sink.write(pa.table({"id": [2]}), 1, mode="overwrite")["committed"] is is_first
        merger = sink.merge(pa.table({"id": [2]}), 2, predicate="target.id % 10 = source.id")
        merged = merger.when_matched_update({"id": "target.id + 10"}).execute()
        assert (merged["committed"], merged["num_target_rows_updated"]) == (is_first, int(is_first))
        assert (stored_ids(tmp_path), sink.last_batch()) == ([12], 2)
    with pytest.raises(TypeError, match="which batch"):
        sink.write(pa.table({"id": [1]}))
    with pytest.raises(DeltaError, match="mode cannot be"):
        sink.write(pa.table({"id": [1]}), 3, mode="ignore")


@pytest.mark.parametrize("read", [next, pa.table, lambda batch: batch.read_all()])
def test_a_batch_that_has_been_read_is_not_taken_for_its_rest(events, tmp_path, read):
    batch = StreamSource(events).next_batch()
    read(batch)
    sink = StreamSink(tmp_path / "copy", "copy")
    with pytest.raises(DeltaError, match="been read"):
        sink.write(batch)
    assert sink.last_offset() is None


@pytest.fixture(params=["write", "merge"])
def deliver(request, tmp_path):
    """Adds rows to the table `copy`, which has the id 0."""
    append(tmp_path / "copy", 0)
    sink = StreamSink(tmp_path / "copy", "copy")

    def merge(rows, batch):
        merger = sink.merge(rows, batch, predicate="target.id = source.id")
        return merger.when_not_matched_insert_all().execute()

    return sink.write if request.param == "write" else merge


def test_a_part_of_a_batch_is_not_taken_for_all_of_it(events, deliver, tmp_path):
    batch = StreamSource(events).next_batch()
    first = next(batch)
    with pytest.raises(DeltaError, match="only in part"):
        deliver(first, batch)
    deliver(itertools.chain([first], batch), batch)
    assert stored_ids(tmp_path / "copy") == [0, 1, 2, 3]


def test_a_second_try_does_not_go_without_the_rows_that_the_first_used(events, deliver, tmp_path):
    def failing(parts):
        yield next(parts)
        raise ConnectionError

    batch = StreamSource(events).next_batch()
    with pytest.raises(ConnectionError):
        deliver(failing(batch), batch)
    with pytest.raises(DeltaError, match="used up"):
        deliver((part for part in batch), batch)
    assert stored_ids(tmp_path / "copy") == [0]


def test_rows_in_memory_may_be_tried_again(events, deliver, tmp_path):
    batch = StreamSource(events).next_batch()
    rows = pa.table(batch)
    with pytest.raises(SchemaMismatchError):
        deliver(rows.append_column("extra", rows["id"]), batch)
    deliver(rows, batch)
    assert stored_ids(tmp_path / "copy") == [0, 1, 2, 3]


def test_a_batch_number_may_be_one_of_numpy(tmp_path):
    sink = StreamSink(tmp_path, "job")
    sink.write(pa.table({"id": [1]}), np.int64(7))
    assert sink.last_batch() == 7


def test_a_sink_does_not_go_on_after_its_first_batch_failed(events, tmp_path):
    sink = StreamSink(tmp_path / "copy", "copy")
    first, second = StreamSource(events, max_files=1)
    with pytest.raises(DeltaError, match="missing"):
        sink.write(first, partition_by="missing")
    with pytest.raises(CommitFailedError, match="lacks the batch before"):
        sink.write(second)
    for batch in StreamSource(events, max_files=1):
        sink.write(batch)
    assert stored_ids(tmp_path / "copy") == [1, 2, 3]


def test_a_sink_does_not_go_on_after_its_table_was_deleted(events, tmp_path):
    sink = StreamSink(tmp_path / "copy", "copy")
    source = StreamSource(events)
    sink.write(source.next_batch())
    shutil.rmtree(tmp_path / "copy")
    append(events, 4)
    with pytest.raises(CommitFailedError, match="lacks the batch before"):
        sink.write(source.next_batch())
    sink.write(StreamSource(events, offset=sink.last_offset(), from_version=2).next_batch())
    assert stored_ids(tmp_path / "copy") == [4]


def test_a_sink_refuses_the_id_of_an_ingest(fluvial, tmp_path):
    fluvial("ingest", tmp_path / "t", "--app-id=a", input='{"id": 1}\n')
    with pytest.raises(DeltaError, match="position of an ingest"):
        StreamSink(tmp_path / "t", "a").write(pa.table({"id": [2]}), 0)


def test_an_added_column_reaches_the_sink_or_stops_it(events, tmp_path):
    sink = StreamSink(tmp_path / "copy", "copy")

    def resume():
        return StreamSource(events, offset=sink.last_offset()).next_batch()

    def upsert(**options):
        merger = sink.merge(resume(), predicate="target.id = source.id", **options)
        return merger.when_matched_update_all().when_not_matched_insert_all().execute()

    sink.write(resume())
    write_deltalake(events, pa.table({"id": [4], "v": ["x"]}), mode="append", schema_mode="merge")
    for attempt in (lambda: sink.write(resume()), upsert):
        with pytest.raises(SchemaMismatchError, match="'v'"):
            attempt()
    upsert(merge_schema=True)
    assert {"id": 4, "v": "x"} in DeltaTable(tmp_path / "copy").to_pyarrow_table().to_pylist()
