"""DataFrameWriter.save: its modes and options."""

import json

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from writing import (
    actions,
    commit_info,
    commits,
    data_files,
    refused,
    sql,
    stored_fields,
    stored_rows,
    unchanged,
    values,
    writer,
)

OLD = [(1, "a"), (2, "a"), (3, "b")]


@pytest.fixture
def filled(table):
    sql(f"CREATE TABLE delta.`{table}` (id INT, p STRING) PARTITIONED BY (p)")
    sql(f"INSERT INTO delta.`{table}` VALUES (1, 'a'), (2, 'a'), (3, 'b')")
    return table


@pytest.mark.parametrize("mode", ["append", "overwrite", "error", "ignore"])
def test_every_mode_makes_a_missing_table(spark, table, mode):
    writer(values(spark, "(1, 'a'), (2, 'b')"), mode).partitionBy("P").save(table)
    assert stored_rows(table) == [(1, "a"), (2, "b")]
    assert DeltaTable(table).metadata().partition_columns == ["p"]
    assert len(commits(table)) == 1


def test_an_append_is_one_blind_commit_with_deltas_history(spark, filled):
    writer(values(spark, "('a', 4), ('c', 5)", "P, ID"), userMetadata="why").save(filled)
    assert stored_rows(filled) == [*OLD, (4, "a"), (5, "c")]
    info = commit_info(filled)
    assert (info["operation"], info["isBlindAppend"], info["userMetadata"]) == (
        "WRITE",
        True,
        "why",
    )
    assert info["operationParameters"]["mode"] == "Append"
    assert info["operationMetrics"] == {
        "numFiles": "2",
        "numOutputRows": "2",
        "numOutputBytes": str(sum(add["size"] for add in actions(filled, "add"))),
    }


def test_error_and_ignore_leave_a_table_alone_and_do_not_run_the_query(spark, filled):
    failing = spark.range(1).selectExpr("raise_error('ran') IS NULL AS id")
    with unchanged(filled):
        writer(failing, "ignore").save(filled)
        with refused("TableExistsException", "already a table"):
            failing.write.format("fluvial").save(filled)


def test_no_rows_make_a_table_add_no_version_and_overwrite_all(spark, table, filled):
    none = values(spark, "(1, 'a')").where("id < 0")
    with unchanged(filled):
        writer(none).save(filled)
    writer(none, "overwrite").save(filled)
    writer(none).save(f"{table}2")
    assert stored_rows(filled) == stored_rows(f"{table}2") == []


@pytest.mark.parametrize(
    ("options", "session", "kept"),
    [
        ({}, "static", []),
        ({}, "dynamic", OLD[2:]),
        ({"partitionOverwriteMode": "DYNAMIC"}, "static", OLD[2:]),
        ({"partitionOverwriteMode": "static"}, "dynamic", []),
        ({"replaceWhere": 'p = "a"'}, "static", OLD[2:]),
        ({"replaceWhere": "id BETWEEN 2 AND 9"}, "dynamic", OLD[:1]),
    ],
)
def test_an_overwrite_replaces_what_it_is_told_to(spark, filled, configure, options, session, kept):
    configure({"spark.sql.sources.partitionOverwriteMode": session})
    writer(values(spark, "(9, 'a')"), "overwrite", **options).save(filled)
    assert stored_rows(filled) == [*kept, (9, "a")]
    parameters = commit_info(filled)["operationParameters"]
    assert (parameters["mode"], parameters.get("predicate")) == (
        "Overwrite",
        options.get("replaceWhere"),
    )


def test_a_table_can_be_overwritten_with_a_query_of_itself(spark, filled):
    doubled = spark.read.format("fluvial").load(filled).selectExpr("id * 2 AS id", "p")
    writer(doubled, "overwrite").save(filled)
    assert stored_rows(filled) == [(2, "a"), (4, "a"), (6, "b")]


def test_a_row_outside_replace_where_is_refused(spark, filled):
    with unchanged(filled), refused("ConstraintViolationException", "replace-where"):
        writer(values(spark, "(8, 'a'), (9, 'b')"), "overwrite", replaceWhere="p = 'a'").save(
            filled
        )


def test_replace_where_means_times_in_the_sessions_zone_or_is_refused(spark, table, configure):
    configure({"spark.sql.session.timeZone": "Asia/Tokyo"})
    rows = "(1, TIMESTAMP '2024-01-01 23:00'), (2, TIMESTAMP '2024-01-02 01:00')"
    writer(values(spark, rows)).save(table)
    new = values(spark, "(3, TIMESTAMP '2024-01-02 12:00')")
    with unchanged(table), refused("UnsupportedFeatureException", "time zone"):
        writer(new, "overwrite", replaceWhere="day(p) = 2").save(table)
    writer(new, "overwrite", replaceWhere="p >= '2024-01-02'").save(table)
    assert [row[0] for row in stored_rows(table)] == [1, 3]


def test_missing_columns_are_null_and_new_ones_need_merge_schema(spark, filled, configure):
    with unchanged(filled), refused("SchemaMismatchException", "'x'.*option mergeSchema"):
        writer(values(spark, "(4, 1)", "id, x")).save(filled)
    writer(values(spark, "(4, 1)", "id, x"), mergeSchema=True).save(filled)
    configure({"spark.databricks.delta.schema.autoMerge.enabled": "true"})
    with unchanged(filled), refused("SchemaMismatchException", "'y'"):
        writer(values(spark, "(5, 2)", "id, y"), mergeSchema=False).save(filled)
    writer(values(spark, "(5, 2)", "id, y")).save(filled)
    assert stored_rows(filled)[2:] == [(3, "b", None, None), (4, None, 1, None), (5, None, None, 2)]


def test_overwrite_schema_replaces_columns_and_partitioning(spark, filled):
    other = values(spark, "('x', 1)", "id, q")
    with unchanged(filled), refused("SchemaMismatchException", "overwriteSchema"):
        writer(other.select("id"), "overwrite").save(filled)
    writer(other, "overwrite", overwriteSchema=True).partitionBy("q").save(filled)
    assert stored_rows(filled) == [("x", 1)]
    assert DeltaTable(filled).metadata().partition_columns == ["q"]


def test_partitioning_and_clustering_must_be_the_tables(spark, table, filled):
    rows = values(spark, "(4, 'c')")
    with unchanged(filled), refused("SchemaMismatchException", "partitioned by 'p'"):
        writer(rows).partitionBy("id").save(filled)
    clustered = f"{table}2"
    writer(rows).clusterBy("id").save(clustered)
    (domain,) = actions(clustered, "domainMetadata")
    assert json.loads(domain["configuration"])["clusteringColumns"] == [["id"]]
    writer(rows).clusterBy("ID").save(clustered)
    with unchanged(clustered), refused("SchemaMismatchException", "clustered by 'id'"):
        writer(rows).clusterBy("p").save(clustered)


def test_a_repeated_transaction_version_writes_nothing(spark, filled):
    for id, version in [(4, 1), (5, 1), (6, 0), (7, 2)]:
        writer(values(spark, f"({id}, 'c')"), txnAppId="job", txnVersion=version).save(filled)
    assert stored_rows(filled) == [*OLD, (4, "c"), (7, "c")]
    assert len(data_files(filled)) == 4


def test_only_a_new_table_takes_properties_from_options_and_settings(spark, table, configure):
    configure(
        {
            "spark.databricks.delta.properties.defaults.appendOnly": "true",
            "spark.fluvial.properties.defaults.checkpointInterval": "7",
        }
    )
    rows = values(spark, "(1, 'a')")
    writer(rows, **{"delta.appendonly": "false", "delta.enableChangeDataFeed": "true"}).save(table)
    writer(rows, **{"delta.checkpointInterval": "3"}).save(table)
    assert DeltaTable(table).metadata().configuration == {
        "delta.appendOnly": "false",
        "delta.enableChangeDataFeed": "true",
        "delta.checkpointInterval": "7",
    }


def test_compression_and_rows_of_files_follow_options_and_settings(spark, table, configure):
    def written():
        files = [pq.read_metadata(f"{table}/{add['path']}") for add in actions(table, "add")]
        return [(file.num_rows, file.row_group(0).column(0).compression) for file in files]

    configure(
        {"spark.sql.parquet.compression.codec": "gzip", "spark.sql.files.maxRecordsPerFile": "4"}
    )
    writer(spark.range(0, 5, 1, 1)).save(table)
    assert written() == [(4, "GZIP"), (1, "GZIP")]
    writer(spark.range(0, 6, 1, 1), compression="zstd", maxRecordsPerFile=3).save(table)
    assert written() == [(3, "ZSTD"), (3, "ZSTD")]


@pytest.mark.parametrize(("partitions", "files"), [(["p"], 2), ([], 1)])
def test_only_an_optimized_write_shuffles(spark, table, partitions, files):
    rows = spark.range(0, 30, 1, 3).selectExpr("id", "id % 2 AS p")
    writer(rows).partitionBy(*partitions).save(table)
    assert len(actions(table, "add")) == 3 * files
    writer(rows, optimizeWrite=True).save(table)
    assert len(actions(table, "add")) == files
    assert len(stored_rows(table)) == 60


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dataChange": "never"}, "dataChange"),
        ({"replaceUsing": "id"}, "replaceUsing"),
        ({"mergeSchema": "perhaps"}, "mergeSchema is 'perhaps'"),
        ({"compression": "lzo"}, "compression cannot be 'lzo'"),
        ({"txnAppId": "job"}, "txnVersion"),
        ({"partitionOverwriteMode": "some"}, "static or dynamic"),
        ({"partitionOverwriteMode": "dynamic", "replaceWhere": "true"}, "Give one"),
        ({"partitionOverwriteMode": "dynamic", "overwriteSchema": True}, "overwriteSchema"),
        ({"replaceWhere": "nothing = 1"}, "nothing"),
    ],
)
def test_bad_options_are_refused_before_any_task_runs(spark, filled, options, words):
    failing = spark.range(1).selectExpr("CAST(raise_error('ran') AS INT) AS id", "'a' AS p")
    with unchanged(filled), pytest.raises(Exception, match=words):
        writer(failing, "overwrite", **options).partitionBy("p").save(filled)


def test_a_cached_frame_sees_what_is_written(spark, filled):
    cached = spark.read.format("fluvial").load(filled + "/").where("id > 2").cache()
    assert cached.count() == 1
    writer(values(spark, "(4, 'c')")).save(filled)
    assert cached.count() == 2
    cached.unpersist()


def test_reading_needs_a_table_and_takes_no_schema(spark, table, filled):
    with refused("TableNotFoundException", "no .*table"):
        spark.read.format("fluvial").load(f"{table}2")
    with pytest.raises(Exception, match="user-specified schema"):
        spark.read.format("fluvial").schema("id INT").load(filled)
    with refused("FluvialException", "needs the path"):
        spark.read.format("fluvial").load()


def test_the_tables_rules_are_enforced_and_its_values_supplied(spark, table):
    sql(
        f"CREATE TABLE delta.`{table}` (n BIGINT GENERATED ALWAYS AS IDENTITY, id INT NOT NULL,"
        " p VARCHAR(2) DEFAULT 'd', twice INT GENERATED ALWAYS AS (id * 2))",
    )
    sql(f"ALTER TABLE delta.`{table}` ADD CONSTRAINT positive CHECK (id > 0)")
    for rows, columns, words in [
        ("(NULL, 'a')", "id, p", "NOT NULL"),
        ("(0, 'a')", "id, p", "positive"),
        ("(1, 'abc')", "id, p", "length limit"),
        ("(1, 3)", "id, twice", "formula"),
    ]:
        with unchanged(table), refused("ConstraintViolationException", words):
            writer(values(spark, rows, columns)).save(table)
    writer(values(spark, "(4)", "id")).save(table)
    assert stored_rows(table) == [(1, 4, "d", 8)]
    assert not stored_fields(table)["id"]["nullable"]


def test_a_dynamic_overwrite_tells_its_partition_columns_apart(spark, table):
    mapped = {"delta.columnMapping.mode": "name"}
    rows = values(spark, "(1, 1, 2), (2, 2, 1)", "id, a, z")
    writer(rows, **mapped).partitionBy("z", "a").save(table)
    new = values(spark, "(3, 1, 2)", "id, a, z")
    writer(new, "overwrite", partitionOverwriteMode="dynamic").save(table)
    assert stored_rows(table) == [(2, 2, 1), (3, 1, 2)]


def test_a_sessions_transaction_version_can_be_spent_by_its_write(spark, table, configure):
    version = "spark.databricks.delta.write.txnVersion"
    configure({"spark.fluvial.write.txnAppId": "job", f"{version}.autoReset.enabled": "true"})
    name = f"fluvial.`{table}`"
    spark.sql(f"CREATE TABLE {name} (id BIGINT)")
    for number, write in [
        (1, lambda: writer(spark.range(2)).save(table)),
        (1, lambda: writer(spark.range(2)).save(table)),
        (2, lambda: spark.sql(f"INSERT INTO {name} VALUES (2)")),
        (3, lambda: spark.sql(f"DELETE FROM {name} WHERE id = 0")),
    ]:
        configure({version: str(number)})
        write()
        # With the old version, it would pass for a repetition.
        with refused("FluvialException", "only one of txnAppId and txnVersion"):
            write()
    assert stored_rows(table) == [(1,), (2,)]
    assert spark.sql(f"DESCRIBE HISTORY {name}").count() == 4
