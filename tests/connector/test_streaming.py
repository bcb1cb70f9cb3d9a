"""A table as the source of a streaming query."""

import json
import os
import shutil
from pathlib import Path

import pytest
from reading import command, properties
from streaming import Query, add, finish, query, source, stops  # noqa: F401
from writing import actions, commits

# ruff: noqa: F811

FEED = properties(enableChangeDataFeed="true")


def ids(spark, table, **options):
    return source(spark, table, **options).select("id")


def flat(batches):
    return sorted(row for batch in batches for row in batch)


def change(table, statement):
    command("sql", "-c", statement.format(f"delta.`{table}`"))


def test_a_limit_on_files_splits_the_snapshot_and_commits(spark, table, query):
    add(table, 1, 2, 3)
    first = query.read(ids(spark, table, maxFilesPerTrigger=2))
    assert ([len(batch) for batch in first], flat(first)) == ([2, 1], [1, 2, 3])
    add(table, 4, 5, 6)
    add(table, 7, 8)
    later = query.read(ids(spark, table, maxFilesPerTrigger=2))
    assert ([len(batch) for batch in later], flat(later)) == ([2, 2, 1], [4, 5, 6, 7, 8])
    assert query.read(ids(spark, table)) == []


def test_a_limit_on_bytes_lets_one_file_through_and_once_has_no_limit(spark, table, query):
    add(table, 1, 2)
    assert sorted(query.read(ids(spark, table, maxBytesPerTrigger="1b"))) == [[1], [2]]
    add(table, 3, 4)
    assert query.read(ids(spark, table, maxBytesPerTrigger="1b"), once=True) == [[3, 4]]


def test_a_stream_starts_at_a_version_or_a_time_in_the_sessions_zone(
    spark, table, tmp_path, configure
):
    for version in range(3):
        add(table, version)
        os.utime(commits(table)[version], (version * 3600, version * 3600))
    configure({"spark.sql.session.timeZone": "+02:00"})
    assert Query(tmp_path / "a").read(ids(spark, table, startingVersion=1)) == [[1, 2]]
    by_time = ids(spark, table, startingTimestamp="1970-01-01 03:30:00")
    assert Query(tmp_path / "b").read(by_time) == [[2]]


def test_two_sources_of_one_table_keep_their_own_offsets(spark, table, query):
    add(table, 1)
    add(table, 2)
    everything, newer = ids(spark, table), ids(spark, table, startingVersion="latest")
    both = everything.repartition(2).union(newer.repartition(2))
    assert query.read(both) == [[1, 2]]
    add(table, 3)
    query.forget_last_commit()
    assert query.read(both) == [[1, 2], [3, 3]]


def test_latest_is_decided_once_even_if_the_first_run_had_no_batch(spark, table, query):
    add(table, 1)
    assert query.read(ids(spark, table, startingVersion="latest")) == []
    add(table, 2)
    assert query.read(ids(spark, table, startingVersion="latest")) == [[2]]


def test_a_replayed_batch_has_the_same_rows_although_the_table_has_moved_on(spark, table, query):
    add(table, 1, 2)
    assert query.read(ids(spark, table)) == [[1, 2]]
    add(table, 3)
    query.forget_last_commit()
    assert query.read(ids(spark, table)) == [[1, 2], [3]]


def test_the_first_batch_is_not_replayed_without_its_start(spark, table, query):
    add(table, 1)
    query.read(ids(spark, table))
    query.forget_last_commit()
    shutil.rmtree(query.folder / "sources")
    with stops("FluvialException", "where it began, is missing"):
        query.read(ids(spark, table))


def test_available_now_leaves_what_arrives_during_its_run(spark, table, query):
    add(table, 1, 2)
    finish(query.start(ids(spark, table, maxFilesPerTrigger=1), lambda: add(table, 9)))
    assert flat(query.batches) == [1, 2]


def test_a_running_query_follows_commits_and_a_compaction_yields_nothing(spark, table, query):
    add(table, 1)
    running = query.start(ids(spark, table), processingTime="0 seconds")
    for step in (lambda: None, lambda: add(table, 1), lambda: command("optimize", table)):
        step()
        running.processAllAvailable()
        running.processAllAvailable()
    assert actions(table, "remove")
    assert query.batches == [[1], [1], []]
    shutil.rmtree(table)
    with stops("TableReplacedException", "new checkpointLocation"):
        finish(running)


def test_the_change_feed_streams_by_path_and_by_name(spark, table, tmp_path, query):
    add(table, 1, 2, flags=FEED)
    columns = ("id", "_change_type", "_commit_version")
    by_path = source(spark, table, readChangeFeed="true").select(*columns)
    assert query.read(by_path) == [[(1, "insert", 0), (2, "insert", 0)]]
    change(table, "UPDATE {} SET id = 7 WHERE id = 1")
    change(table, "DELETE FROM {} WHERE p = 2")
    changes = [(1, "update_preimage", 1), (2, "delete", 2), (7, "update_postimage", 1)]
    assert query.read(by_path) == [changes]
    named = spark.readStream.options(readChangeFeed="true", startingVersion=1)
    frame = named.table(f"delta.`{table}`").select(*columns)
    assert Query(tmp_path / "named").read(frame) == [changes]
    with stops("FluvialException", "is of a stream with readChangeFeed"):
        query.read(ids(spark, table))


def test_a_named_table_streams_with_its_deletion_vectors_and_metadata_columns(spark, table, query):
    name = f"delta.`{table}`"
    features = "'delta.enableDeletionVectors' = 'true', 'delta.enableRowTracking' = 'true'"
    change(table, f"CREATE TABLE {{}} (id BIGINT, _pos STRING) TBLPROPERTIES ({features})")
    change(table, "INSERT INTO {} VALUES (5, 'a'), (6, 'b')")
    change(table, "DELETE FROM {} WHERE id = 5")
    (added,) = actions(table, "add")
    frame = spark.readStream.table(name)
    frame = frame.select("id", "_pos", "_metadata.row_id", "_metadata.file_name")
    assert query.read(frame) == [[(6, "b", 1, added["path"])]]


def test_the_files_of_a_batch_have_different_numbers(spark, table, query):
    add(table, 1, 2)
    assert query.read(source(spark, table).select("_file_number")) == [[0, 1]]


def test_deletes_and_updates_stop_a_stream_unless_an_option_passes_them(spark, table, query):
    add(table, 1, 2)
    query.read(ids(spark, table))
    add(table, 3)
    change(table, "DELETE FROM {} WHERE p = 1")
    add(table, 4)
    change(table, "UPDATE {} SET id = 9 WHERE p = 2")
    add(table, 5)
    with stops("RowsChangedException", "version 2 .* option skipChangeCommits.* readChangeFeed"):
        query.read(ids(spark, table))
    assert query.batches == [[3]]
    with stops("RowsChangedException", "version 4"):
        query.read(ids(spark, table, ignoreDeletes="true"))
    assert query.batches == [[4]]
    assert query.read(ids(spark, table, skipChangeCommits="true")) == [[5]]


def test_a_new_column_needs_a_restart_and_a_renamed_one_an_option(spark, table, query):
    add(table, 1, flags=["--property=delta.columnMapping.mode=name"])
    running = query.start(source(spark, table), processingTime="0 seconds")
    running.processAllAvailable()
    change(table, "ALTER TABLE {} ADD COLUMN x INT")
    change(table, "INSERT INTO {} VALUES (2, 2, 2)")
    with stops("SchemaMismatchException", "column 'x'. Call readStream again"):
        finish(running)
    assert query.read(source(spark, table)) == [[(2, 2, 2)]]
    change(table, "INSERT INTO {} VALUES (3, 3, 3)")
    change(table, "ALTER TABLE {} RENAME COLUMN x TO y")
    with stops("SchemaMismatchException", "with the option allowSchemaChanges"):
        query.read(source(spark, table))
    assert query.read(source(spark, table, allowSchemaChanges="true").select("y")) == [[3]]
    change(table, "ALTER TABLE {} DROP COLUMN y")
    with stops("SchemaMismatchException", "and call readStream again and restart the query, with"):
        query.read(source(spark, table))


@pytest.mark.parametrize(
    ("column", "path", "row"),
    [
        ("n INT NOT NULL", "n", "NULL"),
        ("n STRUCT<a: INT NOT NULL>", "n.a", "named_struct('a', NULL)"),
    ],
)
def test_a_null_is_never_read_as_zero_after_not_null_is_dropped(
    spark, table, query, column, path, row
):
    change(table, f"CREATE TABLE {{}} ({column})")
    before = source(spark, table).select(path)
    running = query.start(before, processingTime="0 seconds")
    running.processAllAvailable()
    change(table, f"ALTER TABLE {{}} ALTER COLUMN {path} DROP NOT NULL")
    change(table, f"INSERT INTO {{}} VALUES ({row})")
    with pytest.raises(Exception, match="met a null in the column 'n'"):
        finish(running)
    assert flat(query.read(source(spark, table).select(path))) == [None]


def test_a_cleaned_log_and_another_table_stop_a_restart(spark, table, query):
    add(table, 1)
    query.read(ids(spark, table))
    add(table, 2)
    add(table, 3)
    command("checkpoint", table)
    for commit in commits(table)[:2]:
        commit.unlink()
    with stops("VersionNotFoundException", "rows would be missed. Start a query with a new"):
        query.read(ids(spark, table))
    shutil.rmtree(table)
    add(table, 4)
    add(table, 5)
    with stops("TableReplacedException", r"another table.* with a new checkpointLocation\."):
        query.read(ids(spark, table))


def test_delta_sparks_checkpoint_is_taken_over_only_between_commits(spark, table, query):
    add(table, 1)
    query.read(ids(spark, table))
    shutil.rmtree(query.folder / "sources")
    offsets = query.folder / "offsets/0"
    *head, ours = offsets.read_text().splitlines()
    table_id = actions(table, "metaData")[0]["id"]
    assert json.loads(ours)["tableId"] == table_id
    offsets.with_name(".0.crc").unlink()
    add(table, 2, 3)

    def store(index):
        theirs = {"sourceVersion": 1, "reservoirId": table_id, "reservoirVersion": 1}
        theirs |= {"index": index, "isStartingVersion": False}
        offsets.write_text("\n".join([*head, json.dumps(theirs)]))

    store(0)
    with stops("UnsupportedFeatureException", "Delta Spark's.* not between two commits"):
        query.read(ids(spark, table))
    store(-1)
    assert query.read(ids(spark, table)) == [[2, 3]]


def test_the_offset_of_another_kind_of_source_is_refused(spark, table, query):
    add(table, 1)
    query.read(spark.readStream.format("rate-micro-batch").option("rowsPerBatch", 1).load())
    with stops("FluvialException", "Restart a query only with the sources that it had"):
        query.read(ids(spark, table))


def test_a_char_column_is_compared_with_its_padding(spark, table, query):
    spark.sql(f"CREATE TABLE fluvial.`{table}` (c CHAR(3)) USING fluvial")
    spark.sql(f"INSERT INTO fluvial.`{table}` VALUES ('a'), ('b')")
    assert query.read(source(spark, table).where("c = 'a'")) == [["a  "]]


def test_options_that_cannot_be_honoured_are_refused_by_name(spark, table, query):
    add(table, 1)
    unsupported = {"ignoreChanges": "true", "failOnDataLoss": "false", "excludeRegex": "x"}
    unsupported |= {"versionAsOf": "0", "endingVersion": "0", "schemaTrackingLocation": "x"}
    unsupported |= {"withEventTimeOrder": "true"}
    for name, value in unsupported.items():
        with stops("UnsupportedFeatureException", name):
            query.read(ids(spark, table, **{name: value}))
    for options, java_class, match in [
        ({"maxFilesPerTrigger": 0}, "FluvialException", "maxFilesPerTrigger is '0'"),
        ({"maxBytesPerTrigger": "much"}, "FluvialException", "maxBytesPerTrigger is 'much'"),
        ({"startingVersion": 0, "startingTimestamp": "2020"}, "FluvialException", "two starts"),
        ({"startingVersion": 5}, "VersionNotFoundException", "The newest is 0"),
        ({"readChangeFeed": "true"}, "ChangesUnavailableException", "enableChangeDataFeed"),
    ]:
        with stops(java_class, match):
            query.read(ids(spark, table, **options))
    with pytest.raises(Exception, match=r"no .*table"):
        source(spark, str(Path(table, "missing")))
    assert query.read(ids(spark, table, ignoreChanges="false", failOnDataLoss="true")) == [[1]]
