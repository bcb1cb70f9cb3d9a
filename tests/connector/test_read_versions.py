"""Which version a query reads, and the change feed."""

import datetime as dt
import os
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from reading import append, column, command, load, plan_of, properties, scan_metrics

NOON = dt.datetime(2024, 1, 1, 12, tzinfo=dt.UTC)


def ids(*values):
    return pa.table({"id": values})


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Versions 0 to 3, an hour apart from noon on."""
    table = str(tmp_path_factory.mktemp("history") / "table")
    flags = properties(enableChangeDataFeed="true", enableDeletionVectors="true")
    append(table, pa.table({"id": [1, 2, 3], "p": list("aab")}), "--partition-by=p", *flags)
    command("delete", table, "--where", "id = 1")
    command("update", table, "--set", "id = 30", "--where", "id = 3")
    append(table, pa.table({"id": [4], "p": ["b"], "note": ["new"]}), "--merge-schema")
    for version, commit in enumerate(sorted(Path(table, "_delta_log").glob("*.json"))):
        os.utime(commit, (0, NOON.timestamp() + 3600 * version))
    return table


def test_an_older_version_is_read_with_its_own_columns(spark, history):
    frame = load(spark, history, versionAsOf=1)
    assert (frame.columns, column(frame)) == (["id", "p"], [2, 3])
    assert column(load(spark, f"{history}@v0")) == [1, 2, 3]


def test_a_time_is_in_the_sessions_zone(spark, configure, history):
    configure({"spark.sql.session.timeZone": "Europe/Berlin"})
    assert column(load(spark, history, timestampAsOf="2024-01-01 14:00:00")) == [2, 3]
    assert column(load(spark, history, timestampAsOf="2024-01-01T14:00:00Z")) == [2, 30]
    assert column(load(spark, f"{history}@20240101135959999")) == [1, 2, 3]


def test_a_table_whose_name_looks_like_a_version_is_read_as_it_is(spark, table):
    append(table, ids(1))
    append(f"{table}@v0", ids(2))
    assert column(load(spark, f"{table}@v0")) == [2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"versionAsOf": "x"}, "versionAsOf is 'x'"),
        ({"versionAsOf": 9}, "version 9"),
        ({"timestampAsOf": "noon"}, "timestampAsOf is 'noon'"),
        ({"versionAsOf": 1, "timestampAsOf": "2024-01-02"}, "more than once"),
        ({"readChangeFeed": "yes"}, "readChangeFeed is 'yes'"),
        ({"readChangeFeed": True}, "needs one start"),
        ({"readChangeFeed": True, "startingVersion": 9}, "no such version"),
        ({"readChangeFeed": True, "startingVersion": 2, "endingVersion": 1}, "start first"),
        ({"readChangeFeed": True, "versionAsOf": 1}, "endingVersion"),
    ],
)
def test_options_that_name_no_version_are_refused(spark, history, options, message):
    with pytest.raises(Exception, match=message):
        load(spark, history, **options).collect()


def changes(frame):
    return sorted(map(tuple, frame.select("_commit_version", "_change_type", "id", "p").collect()))


def test_the_change_feed_has_each_commits_rows(spark, history):
    feed = load(spark, history, readChangeFeed=True, startingVersion=1)
    assert feed.columns[2:] == ["note", "_change_type", "_commit_version", "_commit_timestamp"]
    assert changes(feed) == [
        (1, "delete", 1, "a"),
        (2, "update_postimage", 30, "b"),
        (2, "update_preimage", 3, "b"),
        (3, "insert", 4, "b"),
    ]
    times = feed.selectExpr("hour(_commit_timestamp) AS hour")
    assert column(times, "hour") == [13, 14, 14, 15]


def test_the_change_feed_ends_at_a_version_or_time(spark, history):
    def versions(**options):
        return set(column(load(spark, history, readChangeFeed=True, **options), "_commit_version"))

    assert versions(startingVersion=0, endingVersion=1) == {0, 1}
    assert versions(startingVersion=2, endingVersion=99) == {2, 3}
    assert versions(startingTimestamp="2024-01-01 12:01", endingTimestamp="2024-01-01 14:59") == {
        1,
        2,
    }


def test_the_change_feed_skips_partitions_but_not_by_statistics(spark, history):
    feed = load(spark, history, readChangeFeed=True, startingVersion=0)
    frame = feed.where("p = 'a' AND id = 1").select("_change_type")
    assert sorted(frame.collect()) == [("delete",), ("insert",)]
    assert scan_metrics(frame)["numFiles"] == 2


def test_a_stream_of_changes_needs_no_range(spark, history):
    stream = spark.readStream.format("fluvial").option("readChangeFeed", True).load(history)
    assert stream.columns[-1] == "_commit_timestamp"


def test_dataframes_and_views_see_later_commits(spark, table):
    append(table, pa.table({"id": [1], "s": [{"a": 1}]}))
    frame = load(spark, table)
    frame.createOrReplaceTempView("made_earlier")
    fixed = load(spark, table, versionAsOf=0)
    append(table, pa.table({"id": [2], "s": [{"b": 0, "a": 2}], "n": [0]}), "--merge-schema")
    assert column(frame) == [1, 2]
    assert sorted(spark.sql("SELECT * FROM made_earlier").collect()) == [(1, (1,)), (2, (2,))]
    assert column(fixed) == [1]


def test_both_sides_of_a_self_join_read_one_version(spark, table):
    append(table, ids(1))
    earlier = load(spark, table)
    append(table, ids(2))
    joined = earlier.join(load(spark, table), "id", "full").where(earlier.id.isNotNull())
    joined._jdf.queryExecution().optimizedPlan()
    append(table, ids(3))
    assert sorted(joined.collect()) == [(1,), (2,)]


def test_a_dataframe_is_refused_once_its_columns_mean_something_else(spark, table):
    append(table, ids(1))
    frame = load(spark, table)
    shutil.rmtree(table)
    append(table, ids("one"))
    with pytest.raises(Exception, match="changed since this query was analysed"):
        frame.collect()


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("INSERT INTO fluvial.`{}` VALUES (3)", [1, 2, 3]),
        ("DELETE FROM fluvial.`{}` WHERE id = 1", [2]),
    ],
)
def test_a_write_refreshes_what_is_cached_of_the_table(spark, table, statement, expected):
    append(table, ids(1, 2))
    cached = load(spark, table).where("id > 0").cache()
    try:
        assert column(cached) == [1, 2]
        spark.sql(statement.format(table))
        assert column(cached) == expected
        assert "InMemoryTableScan" in plan_of(cached.select("id"))
    finally:
        cached.unpersist()


def test_a_cached_version_is_not_taken_for_that_of_a_new_table_at_its_path(spark, table):
    append(table, ids(1))
    cached = load(spark, table, versionAsOf=0).cache()
    try:
        assert column(cached) == [1]
        shutil.rmtree(table)
        append(table, ids(2))
        assert column(load(spark, table, versionAsOf=0)) == [2]
    finally:
        cached.unpersist()
