"""Spark reads and writes tables after Fluvial's maintenance, and the other way round."""

import pyarrow.parquet as pq
import pytest
from engines import (
    actions_of,
    agreed_rows,
    column,
    create_numbers,
    insert_numbers,
    name_of,
    newest_version,
)

ALL_IDS = list(range(1, 9))
MAPPED = {"columnMapping.mode": "name"}


def ids_read_by_both(spark, fluvial, table):
    return column(agreed_rows(spark, fluvial, table), "id")


def data_files(table):
    return [file for file in table.rglob("*.parquet") if "_delta_log" not in file.parts]


@pytest.mark.parametrize(
    ("layout", "statement", "files"),
    [
        ("PARTITIONED BY (part)", "OPTIMIZE {t} WHERE part = 1", 3),
        ("PARTITIONED BY (part)", "OPTIMIZE {t} ZORDER BY (n, id)", 2),
        ("CLUSTER BY (n, part)", "OPTIMIZE {t}", 1),
    ],
)
def test_optimize_keeps_the_rows(spark, fluvial, table, layout, statement, files):
    create_numbers(fluvial, table, layout, enableDeletionVectors=True, **MAPPED)
    fluvial.run(table, "DELETE FROM {t} WHERE id = 1", statement)
    assert spark.query(table, "DESCRIBE DETAIL {t}")[0]["numFiles"] == files
    assert spark.query(table, "SELECT id FROM {t} WHERE n = 30") == [{"id": 3}]
    spark.run(table, insert_numbers(9), statement)
    assert ids_read_by_both(spark, fluvial, table) == [*ALL_IDS[1:], 9]


def test_each_restores_what_the_other_changed(spark, fluvial, table):
    create_numbers(fluvial, table, enableDeletionVectors=True)
    spark.run(
        table,
        "DELETE FROM {t} WHERE id = 1",
        "DELETE FROM {t} WHERE id IN (2, 5)",
        "ALTER TABLE {t} ADD COLUMN added INT",
    )
    fluvial.run(table, "RESTORE {t} TO VERSION AS OF 3")
    restored = agreed_rows(spark, fluvial, table)
    assert restored == [{"id": i, "n": 10 * i, "part": i % 2} for i in ALL_IDS[1:]]
    spark.check_checksum(table)
    spark.run(table, "RESTORE {t} TO VERSION AS OF 4")
    assert ids_read_by_both(spark, fluvial, table) == [3, 4, 6, 7, 8]


def test_both_change_a_clone_and_leave_its_source(spark, fluvial, maker, tmp_path):
    source, clone = tmp_path / "the source 100%", tmp_path / "clone"
    create_numbers(fluvial, source, "PARTITIONED BY (part)", enableDeletionVectors=True, **MAPPED)
    fluvial.run(source, "DELETE FROM {t} WHERE id = 1", "DELETE FROM {t} WHERE id = 8")
    maker.run(clone, f"CREATE TABLE {{t}} SHALLOW CLONE {name_of(source)} VERSION AS OF 3")
    assert data_files(clone) == []
    fluvial.run(clone, "DELETE FROM {t} WHERE id = 2")
    spark.run(clone, "DELETE FROM {t} WHERE id = 5")
    assert ids_read_by_both(spark, fluvial, clone) == [3, 4, 6, 7, 8]
    assert ids_read_by_both(spark, fluvial, source) == ALL_IDS[1:-1]


def test_a_converted_folder_reads_as_it_did(session, spark, fluvial, maker, table):
    frame = session.sql("""SELECT * FROM VALUES
        (1, TIMESTAMP '2024-03-01 12:00:00.000001', array(1.5), DATE '2024-03-01', 'a=b/c 100%'),
        (2, NULL, array(), DATE '2024-03-01', NULL),
        (3, TIMESTAMP '1969-12-31 23:59:59', NULL, NULL, 'x:y') AS v(id, time, list, day, tag)""")
    frame.write.partitionBy("day", "tag").parquet(str(table))
    frame.createOrReplaceTempView("before")
    maker.run(table, f"CONVERT TO DELTA parquet.`{table}` PARTITIONED BY (day DATE, tag STRING)")
    assert agreed_rows(spark, fluvial, table) == spark.query(table, "SELECT * FROM before")
    fluvial.run(table, "UPDATE {t} SET id = 4 WHERE tag LIKE 'a=%'")
    spark.run(table, "DELETE FROM {t} WHERE id = 3")
    assert ids_read_by_both(spark, fluvial, table) == [2, 4]


def test_purge_and_vacuum_erase_a_dropped_column_and_deleted_rows(spark, fluvial, maker, table):
    create_numbers(maker, table, enableDeletionVectors=True, **MAPPED)
    maker.run(table, "DELETE FROM {t} WHERE id = 1")
    fluvial.run(
        table,
        "ALTER TABLE {t} DROP COLUMN n",
        "REORG TABLE {t} APPLY (PURGE)",
        "ALTER TABLE {t} SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = '0 seconds')",
        "VACUUM {t}",
    )
    stored = [pq.read_metadata(file) for file in data_files(table)]
    assert {file.num_columns for file in stored} == {2}
    assert sum(file.num_rows for file in stored) == 7
    assert list(table.rglob("deletion_vector*")) == []
    spark.run(table, "ALTER TABLE {t} ADD COLUMN n INT")
    expected = [{"id": i, "part": i % 2, "n": None} for i in ALL_IDS[1:]]
    assert agreed_rows(spark, fluvial, table) == expected


def test_sparks_vacuum_keeps_what_fluvial_wrote(spark, fluvial, table):
    properties = {"enableDeletionVectors": True, "deletedFileRetentionDuration": "0 seconds"}
    create_numbers(fluvial, table, "PARTITIONED BY (part)", **properties)
    fluvial.run(table, "DELETE FROM {t} WHERE id IN (1, 3, 5)")
    spark.run(table, "VACUUM {t}")
    assert len(data_files(table)) == 3
    assert ids_read_by_both(spark, fluvial, table) == [2, 4, 6, 7, 8]


# For each feature the properties that bring it, and a statement that makes use of it.
DROPPED = {
    "deletionVectors": ({"enableDeletionVectors": True}, "UPDATE {t} SET n = 0 WHERE id = 1"),
    "columnMapping": (MAPPED, "ALTER TABLE {t} RENAME COLUMN n TO m"),
    "typeWidening": ({"enableTypeWidening": True}, "ALTER TABLE {t} ALTER COLUMN n TYPE BIGINT"),
    "v2Checkpoint": ({"checkpointPolicy": "v2", "checkpointInterval": 2}, "OPTIMIZE {t}"),
    "inCommitTimestamp": ({"enableInCommitTimestamps": True}, "OPTIMIZE {t}"),
    "rowTracking": ({"enableRowTracking": True}, "OPTIMIZE {t}"),
}


@pytest.mark.parametrize("feature", DROPPED)
def test_spark_uses_a_table_after_a_feature_is_dropped(spark, fluvial, table, feature):
    properties, use = DROPPED[feature]
    create_numbers(fluvial, table, **properties)
    fluvial.run(table, use)
    before = fluvial.rows(table)
    fluvial.run(table, f"ALTER TABLE {{t}} DROP FEATURE {feature}")
    assert feature not in spark.query(table, "DESCRIBE DETAIL {t}")[0]["tableFeatures"]
    spark.run(table, insert_numbers(9))
    assert agreed_rows(spark, fluvial, table)[:-1] == before


def test_fluvial_uses_a_table_after_spark_dropped_a_feature(spark, fluvial, table):
    create_numbers(fluvial, table, enableDeletionVectors=True)
    fluvial.run(table, "DELETE FROM {t} WHERE id = 1")
    spark.run(table, "ALTER TABLE {t} DROP FEATURE deletionVectors")
    assert "checkpointProtection" in actions_of(table, "protocol")[-1]["writerFeatures"]
    fluvial.run(table, "DELETE FROM {t} WHERE id = 2")
    (added,) = actions_of(table, "add", newest_version(table))
    assert "deletionVector" not in added
    assert ids_read_by_both(spark, fluvial, table) == ALL_IDS[2:]
