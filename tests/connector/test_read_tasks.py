"""Where rows come from, and what a task leaves behind."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pytest
from reading import append, column, command, load, properties
from standalone import wait_until


def test_rows_know_their_file_and_physical_position(spark, table):
    rows = pa.table({"id": range(6), "p": ["a b"] * 3 + ["100%"] * 3})
    append(table, rows, "--partition-by=p", *properties(enableDeletionVectors="true"))
    command("delete", table, "--where", "id IN (0, 4)")
    frame = load(spark, table)
    wanted = ["id", "_pos", "_file", "_file_number", "_metadata", "input_file_name() AS input"]
    found = sorted(frame.selectExpr(*wanted).coalesce(1).collect())
    assert [(row.id, row._pos) for row in found] == [(1, 1), (2, 2), (3, 0), (5, 2)]
    assert len({(row._file, row._file_number) for row in found}) == 2
    assert found[0]._file_number != found[2]._file_number
    for row in found:
        file = Path(unquote(row._file.removeprefix("file:")))
        assert row.input == row._file == row._metadata.file_path
        assert (row._metadata.file_name, row._metadata.file_size) == (
            file.name,
            file.stat().st_size,
        )
        assert row._metadata.row_index == row._pos
    assert column(frame.where("_metadata.row_index = 2")) == [2, 5]


def test_a_column_may_have_the_name_of_a_metadata_column(spark, table):
    append(table, pa.table({"_pos": ["own"], "_file": [7], "row_id": [8]}))
    frame = load(spark, table)
    chosen = frame.select("*", frame.metadataColumn("_pos")).where("_file = 7")
    assert chosen.collect() == [("own", 7, 8, 0)]


def test_row_ids_survive_an_update(spark, table):
    append(table, pa.table({"id": [10, 11]}), *properties(enableRowTracking="true"))
    command("update", table, "--set", "id = 12", "--where", "id = 11")
    frame = load(spark, table)
    expected = [(10, 0, 0), (12, 1, 1)]
    assert sorted(frame.select("id", "_row_id", "_row_commit_version").collect()) == expected
    as_in_delta = frame.select("id", "_metadata.row_id", "_metadata.row_commit_version")
    assert sorted(as_in_delta.collect()) == expected


def test_a_missing_file_fails_the_query(spark, table):
    append(table, pa.table({"id": [1]}))
    next(Path(table).glob("*.parquet")).unlink()
    with pytest.raises(Exception, match="is gone"):
        load(spark, table).collect()


@pytest.fixture(scope="module")
def many_batches(tmp_path_factory):
    table = str(tmp_path_factory.mktemp("many") / "table")
    # More than is read ahead, so that the file stays open while a task works on its start.
    append(table, pa.table({"id": np.arange(3_000_000)}))
    return table


def handles(spark):
    nothing = spark.sparkContext._gateway.new_array(spark._jvm.Object, 0)
    return spark._jvm.io.fluvial.internal.engine.Engine.call("handle.count", nothing).asInt()


def has_open_file(spark, table):
    descriptors = Path(f"/proc/{spark.sparkContext._gateway.proc.pid}/fd")
    return any(os.path.realpath(each).startswith(table) for each in descriptors.iterdir())


def planned(frame):
    """Planning takes handles of its own, which last as long as the query."""
    frame._jdf.queryExecution().executedPlan().execute()
    return frame


def test_a_task_that_stops_early_frees_what_it_read(spark, many_batches):
    frame = planned(load(spark, many_batches).where("id % 2 = 0").limit(1))
    before = handles(spark)
    assert frame.collect() == [(0,)]
    assert handles(spark) <= before
    assert not has_open_file(spark, many_batches)


def test_a_task_may_read_one_scan_twice_at_once(spark, table):
    append(table, pa.table({"id": range(3)}))
    rows = load(spark, table)._jdf.javaRDD()
    pairs = rows.cartesian(rows).collect()
    found = sorted((pair._1().getLong(0), pair._2().getLong(0)) for pair in pairs)
    assert found == [(left, right) for left in range(3) for right in range(3)]


def test_a_task_that_fails_frees_what_it_read(spark, many_batches):
    frame = planned(load(spark, many_batches).where("assert_true(id < 100000, 'enough') IS NULL"))
    before = handles(spark)
    with pytest.raises(Exception, match="enough"):
        frame.collect()
    wait_until(lambda: handles(spark) <= before and not has_open_file(spark, many_batches))


def test_a_task_that_is_killed_frees_what_it_read(spark, many_batches):
    never_ends = "reflect('java.lang.Thread', 'sleep', id + 1000000000) IS NULL"
    frame = planned(load(spark, many_batches).where(never_ends))
    before = handles(spark)

    def collect():
        spark.sparkContext.setJobGroup("endless", "", interruptOnCancel=True)
        return frame.collect()

    with ThreadPoolExecutor() as threads:
        query = threads.submit(collect)
        try:
            wait_until(lambda: has_open_file(spark, many_batches), query)
        finally:
            spark.sparkContext.cancelJobGroup("endless")
        assert "cancelled" in str(query.exception())
    wait_until(lambda: handles(spark) <= before and not has_open_file(spark, many_batches))


def test_a_script_that_is_cut_short_does_not_read_freed_memory(spark, many_batches):
    load(spark, many_batches).createOrReplaceTempView("fed_to_script")
    query = "SELECT TRANSFORM (id) USING 'cat' AS (id LONG) FROM fed_to_script LIMIT 2"
    assert spark.sql(query).collect() == [(0,), (1,)]
    wait_until(lambda: not has_open_file(spark, many_batches))
