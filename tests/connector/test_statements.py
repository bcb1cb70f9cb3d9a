"""The statements that Delta adds to Spark's SQL."""

import os
from datetime import UTC, timedelta, timezone
from pathlib import Path

import pytest
from deltalake import DeltaTable
from sql_helpers import actions, data_files, sql  # noqa: F401

# ruff: noqa: F811


def scattered(sql, table, clauses="PARTITIONED BY (p)"):
    """Twelve rows, in two files for each of three values of p."""
    rows = "SELECT id, string(id % 3) AS p FROM range({}, {}, 1, 1)"
    sql(
        f"CREATE TABLE {table} USING delta {clauses} AS {rows.format(0, 6)}",
        f"INSERT INTO {table} {rows.format(6, 12)}",
    )
    return sql.rows(table)


def test_history_and_detail_have_deltas_columns_however_the_table_is_named(spark, sql, configure):
    configure({"spark.databricks.delta.commitInfo.userMetadata": "why"})
    sql("CREATE TABLE t (id INT) USING delta", "ALTER TABLE t SET TBLPROPERTIES ('a' = 'b')")
    folder = sql.folder("t")
    for name in ["`T`", f"'{folder}'", f'"{folder}"', f"DELTA.`{folder}`", f"fluvial.`{folder}`"]:
        newest = sql.one(f"/* a; */ desc -- b\n History {name} limit 1;;")
        assert (newest.version, newest.userMetadata) == (1, "why")
    assert newest.operationParameters == {"properties": '{"a":"b"}'}
    assert " ".join(newest.asDict()) == (
        "version timestamp userId userName operation operationParameters job notebook clusterId "
        "readVersion isolationLevel isBlindAppend operationMetrics userMetadata engineInfo"
    )
    detail = sql.one("DESCRIBE DETAIL t")
    assert detail.name == f"spark_catalog.{spark.catalog.currentDatabase()}.t"
    assert (detail.format, detail.numFiles, detail.properties) == ("delta", 0, {"a": "b"})
    assert (detail.lastModified, detail.minWriterVersion) == (newest.timestamp, 2)


def test_other_text_is_sparks_and_parsing_does_nothing(spark, sql):
    sql("CREATE TABLE history (vacuum INT) USING delta", "INSERT INTO history VALUES (1)")
    assert sql("DESCRIBE history") == [("vacuum", "int", None)]
    assert spark.sql("SELECT :a + 1", {"a": 1}).first()[0] == 2
    assert spark.sql("SELECT ? + 1", [2]).first()[0] == 3
    session = spark._jsparkSession.sessionState()
    plan = session.sqlParser().parsePlan("RESTORE history TO VERSION AS OF 0")
    session.analyzer().execute(plan)
    sql.refuses("RESTORE history TO VERSION AS OF 0; VACUUM history", "2 statements")
    sql.refuses("RESTORE history TO VERSION AS OF 0 /* open", "SYNTAX_ERROR")
    sql.refuses("VACUUM history RETAIN many HOURS", "a number of hours")
    assert sql.rows("history") == [(1,)]


def test_vacuum_deletes_unless_it_is_a_dry_run(sql, configure):
    sql("CREATE TABLE t USING delta AS SELECT 1 AS id")
    folder = sql.folder("t")
    (old,) = data_files(folder)
    sql("INSERT OVERWRITE t VALUES (2)", "VACUUM t")
    sql.refuses("VACUUM t RETAIN 0 HOURS", "retentionDurationCheck")
    configure({"spark.databricks.delta.retentionDurationCheck.enabled": "false"})
    unlisted = old.with_name("part-unlisted.parquet")
    unlisted.write_bytes(old.read_bytes())
    os.utime(unlisted, (0, 0))
    assert sql("VACUUM t LITE RETAIN 0 HOURS DRY RUN") == [(f"file:{old}",)]
    assert old.exists()
    assert sql("VACUUM t RETAIN 0 HOURS") == [(f"file:{folder}",)]
    assert not old.exists()
    assert not unlisted.exists()
    assert sql.rows("t") == [(2,)]


def test_optimize_rewrites_partitions_in_tasks_and_commits_once(spark, sql):
    rows = scattered(sql, "t")
    metrics = sql.one('OPTIMIZE t WHERE p = "0"').metrics
    assert (metrics.numFilesAdded, metrics.numFilesRemoved) == (1, 2)
    assert metrics.filesRemoved.avg * 2 == metrics.filesRemoved.totalSize

    spark.sparkContext.setLocalProperty("spark.jobGroup.id", "rewrite")
    try:
        assert sql.one("OPTIMIZE t").metrics.partitionsOptimized == 2
    finally:
        spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
    spark._jsc.sc().listenerBus().waitUntilEmpty()
    tracker = spark.sparkContext.statusTracker()
    (job,) = tracker.getJobIdsForGroup("rewrite")
    assert tracker.getStageInfo(tracker.getJobInfo(job).stageIds[0]).numTasks == 2

    assert sql.one("OPTIMIZE t").metrics.numFilesAdded == 0
    assert sql.one("OPTIMIZE t ZORDER BY (id)").metrics.numFilesAdded == 3
    assert sql.operations("t")[2:] == ["OPTIMIZE"] * 3
    assert sql.rows("t") == rows
    assert DeltaTable(sql.folder("t")).to_pyarrow_table().num_rows == 12
    assert not any(action["dataChange"] for action in actions(sql.folder("t"), "remove"))


def test_a_task_that_fails_fails_the_optimize_and_commits_nothing(sql):
    scattered(sql, "t")
    data_files(sql.folder("t"))[-1].write_bytes(b"damaged")
    sql.refuses("OPTIMIZE t", ".parquet")
    assert len(sql.operations("t")) == 2


def test_rewriting_applies_deletion_vectors_and_keeps_row_ids(sql):
    features = "'delta.enableDeletionVectors' = 'true', 'delta.enableRowTracking' = 'true'"
    mapped = "'delta.columnMapping.mode' = 'name'"
    scattered(sql, "t", f"PARTITIONED BY (p) TBLPROPERTIES ({features}, {mapped})")
    sql("DELETE FROM t WHERE id IN (0, 1)")
    ids = "SELECT id, p, _row_id FROM t ORDER BY id"
    before = sql(ids)
    metrics = sql.one("REORG TABLE t APPLY (PURGE)").metrics
    assert metrics.deletionVectorStats.numDeletionVectorsRemoved == 2
    sql("OPTIMIZE t", "ALTER TABLE t DROP FEATURE deletionVectors")
    assert "deletionVectors" not in sql.one("DESCRIBE DETAIL t").tableFeatures
    assert sql(ids) == before
    assert len(before) == 10


def test_a_clustered_table_is_optimized_once_unless_in_full(sql):
    rows = scattered(sql, "t", "CLUSTER BY (p)")
    removed = [sql.one(f"OPTIMIZE t {s}").metrics.numFilesRemoved for s in ["", "", "FULL"]]
    assert removed == [2, 0, 1]
    assert sql.rows("t") == rows


def test_restore_refreshes_what_is_cached_under_any_name(spark, sql, table):
    sql(f"CREATE TABLE t USING delta LOCATION '{table}' AS SELECT 1 AS id")
    sql("INSERT INTO t VALUES (2)", "CACHE TABLE t")
    by_path = spark.read.format("fluvial").load(table).cache()
    assert by_path.count() == 2
    assert sql.one(f"RESTORE TABLE '{table}' TO VERSION AS OF 0").num_removed_files == 1
    assert (sql.rows("t"), by_path.count()) == ([(1,)], 1)
    assert spark.catalog.isCached("t")


def test_times_in_statements_are_in_the_sessions_zone(sql, configure):
    sql(
        """CREATE TABLE t USING delta PARTITIONED BY (hour)
           AS SELECT 1 AS id, TIMESTAMP '2025-01-01 00:00:00' AS hour""",
        "INSERT INTO t SELECT 2, hour FROM t",
    )
    first = sql("DESCRIBE HISTORY t")[-1][1].replace(tzinfo=UTC)
    local = first.astimezone(timezone(timedelta(hours=-8))).replace(tzinfo=None)
    configure({"spark.sql.session.timeZone": "-08:00"})
    sql.refuses("OPTIMIZE t WHERE year(hour) = 2024", "time zone")
    assert sql.one("OPTIMIZE t WHERE hour = '2024-12-31 16:00'").metrics.numFilesRemoved == 2
    sql(f"RESTORE t TO TIMESTAMP AS OF '{local}'")
    assert sql("SELECT id FROM t") == [(1,)]


def test_today_is_the_sessions_day(sql, configure):
    # At any time, these two zones are on different days.
    days = "SELECT date_add(current_date(), int(id) - 2) AS day, id FROM range(0, 5, 1, 1)"
    sql(f"CREATE TABLE t USING delta PARTITIONED BY (day) AS {days}", f"INSERT INTO t {days}")
    for zone in ["+14:00", "-12:00"]:
        configure({"spark.sql.session.timeZone": zone})
        before = sql.one("SELECT current_date()")[0]
        sql("OPTIMIZE t WHERE day = current_date() ZORDER BY id")
        after = sql.one("SELECT current_date()")[0]
        chosen = actions(sql.folder("t"), "add")[-1]["partitionValues"]["day"]
        assert chosen in {str(before), str(after)}


def test_procedures_do_what_the_statements_do(sql):
    rows = scattered(sql, "t")
    sql("EXPLAIN CALL fluvial.restore('t', 0)")
    call = """CALL fluvial.optimize(table => 't', where => 'p = "1"', zorder_by => 'id')"""
    assert sql.one(call).metrics.numFilesRemoved == 2
    assert sql("CALL fluvial.vacuum('t', 200, dry_run => true)") == []
    sql("CALL fluvial.clone('t', 'c')", "CALL fluvial.restore('t', version => 0)")
    assert (sql.rows("c"), len(sql.rows("t"))) == (rows, 6)
    newest = sql.one("CALL fluvial.history('t', 1)")
    assert (newest.version, newest.operation) == (3, "RESTORE")
    time = sql("DESCRIBE HISTORY t")[1][1]
    sql(f"CALL fluvial.restore('t', timestamp => TIMESTAMP '{time}')")
    assert sql.rows("t") == rows
    sql.refuses("CALL fluvial.restore('t')", "one version or one timestamp")


def test_a_clone_has_the_rows_of_a_version_and_its_own_changes(sql, table):
    sql("CREATE TABLE t USING delta AS SELECT 1 AS id", "INSERT INTO t VALUES (2)")
    clone = f"""CREATE TABLE c SHALLOW CLONE t VERSION AS OF 0 TBLPROPERTIES ("a" = "b")
                LOCATION '{table}'"""
    assert sql.one(clone).source_num_of_files == 1
    sql.refuses(clone, "ALREADY_EXISTS")
    sql("INSERT INTO c VALUES (3)", "CREATE TABLE IF NOT EXISTS c SHALLOW CLONE t")
    assert (sql.rows("c"), sql.rows("t")) == ([(1,), (3,)], [(1,), (2,)])
    sql(f"CREATE OR REPLACE TABLE delta.`{table}` SHALLOW CLONE t")
    assert sql.rows("c") == [(1,), (2,)]
    sql.refuses("CREATE TABLE d DEEP CLONE t", "DEEP CLONE is not supported")
    assert sql.tables() == ["c", "t"]


def test_parquet_is_converted_by_path_and_by_name(sql, table):
    sql("CREATE TABLE p USING parquet PARTITIONED BY (n) AS SELECT 'x' AS s, 1 AS n")
    sql.spark.table("p").write.partitionBy("n").parquet(f"{table} %")
    sql(
        f"CONVERT TO DELTA parquet.`{table} %` NO STATISTICS PARTITIONED BY (n INT)",
        "CONVERT TO DELTA p",
        "CONVERT TO DELTA p",
        "GENERATE symlink_format_manifest FOR TABLE p",
    )
    assert sql.rows("p") == sql.rows(f"delta.`{table} %`") == [("x", 1)]
    assert sql("DESCRIBE p")[1] == ("n", "int", None)
    assert sql.operations("p") == ["CONVERT"]
    assert (sql.folder("p") / "_symlink_format_manifest/n=1/manifest").exists()


def test_a_named_table_is_not_converted_if_its_folder_holds_other_rows(sql, table):
    sql(
        f"""CREATE TABLE p USING parquet PARTITIONED BY (n) LOCATION '{table}'
            AS SELECT 'x' AS s, id AS n FROM range(2)""",
        "ALTER TABLE p DROP PARTITION (n = 1)",
    )
    sql.refuses("CONVERT TO DELTA p", "would change its rows")
    assert not Path(table, "_delta_log").exists()


def test_a_named_table_is_not_converted_if_a_default_stands_for_values(sql):
    sql(
        "CREATE TABLE t USING parquet AS SELECT 1 AS id",
        "ALTER TABLE t ADD COLUMN n INT DEFAULT 5",
        "INSERT INTO t VALUES (2, 6)",
    )
    sql.refuses("CONVERT TO DELTA t", "has a default")
    assert sql.rows("t") == [(1, 5), (2, 6)]


def test_a_converted_table_keeps_its_comments_and_properties(spark, sql):
    sql(
        "CREATE TABLE t (id INT COMMENT 'key') USING parquet COMMENT 'all' TBLPROPERTIES (a = 'b')",
        "INSERT INTO t VALUES (1)",
        "CONVERT TO DELTA t",
    )
    detail = sql.one("DESCRIBE DETAIL t")
    assert (detail.description, detail.properties) == ("all", {"a": "b"})
    assert spark.table("t").schema["id"].metadata == {"comment": "key"}


def test_sync_identity_moves_past_given_numbers(sql):
    sql(
        "CREATE TABLE t (id BIGINT GENERATED BY DEFAULT AS IDENTITY, s STRING) USING delta",
        "INSERT INTO t VALUES (50, 'given')",
        "ALTER TABLE t ALTER COLUMN id SYNC IDENTITY",
        "INSERT INTO t (s) VALUES ('taken')",
    )
    assert sql.rows("t") == [(50, "given"), (51, "taken")]


def test_the_change_feed_of_a_named_table_is_read_by_function_or_option(spark, sql):
    sql(
        """CREATE TABLE t USING delta TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')
           AS SELECT 1 AS id""",
        "INSERT OVERWRITE t VALUES (2)",
    )
    first, second = [(1, "insert", 0)], [(1, "delete", 1), (2, "insert", 1)]
    columns = "(SELECT id, _change_type, _commit_version FROM {})"
    time = sql("DESCRIBE HISTORY t")[0][1]
    assert sql.rows(columns.format("table_changes('t', 0, 1 - 1)")) == first
    assert sql.rows(columns.format(f"table_changes('t', '{time}')")) == second
    assert sql.rows(columns.format(f"table_changes_by_path('{sql.folder('t')}', 1)")) == second
    joined = "SELECT c._change_type FROM t JOIN table_changes('t', 0) c USING (id)"
    assert sql(joined) == [("insert",)]
    read = spark.read.options(readChangeFeed=True, startingVersion=1).table("t")
    assert sorted(row[:3] for row in read.collect()) == second
    streamed = spark.readStream.option("readChangeFeed", True).table("t")
    assert streamed.isStreaming
    assert streamed.schema == read.schema

    sql("CREATE TEMP VIEW changed AS SELECT id FROM table_changes('t', 0, 0)", "USE default")
    assert sql.rows("changed") == [(1,)]
    sql("DROP VIEW changed")


@pytest.mark.parametrize("arguments", ["'t'", "'t', NULL", "'t', 0, 1, 2"])
def test_table_changes_refuses_other_arguments(sql, arguments):
    sql.refuses(f"SELECT * FROM table_changes({arguments})", "Give a")
