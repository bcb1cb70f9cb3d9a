"""Compaction by hand: an overwrite with dataChange=false."""

import pytest
from writing import actions, refused, sql, stored_rows, unchanged, writer


@pytest.fixture
def rows(spark, table):
    """Of a table with two files in each of two partitions, and a row that a vector deletes."""
    name = f"delta.`{table}`"
    sql(
        f"""CREATE TABLE {name} (id BIGINT, p BIGINT) PARTITIONED BY (p) TBLPROPERTIES (
              'delta.enableChangeDataFeed' = 'true', 'delta.enableDeletionVectors' = 'true');
            INSERT INTO {name} VALUES (1, 1), (2, 2), (9, 1);
            INSERT INTO {name} VALUES (3, 1), (4, 2);
            DELETE FROM {name} WHERE id = 9"""
    )
    return spark.read.format("fluvial").load(table).coalesce(1)


@pytest.mark.parametrize(
    ("kept", "options", "partitions"),
    [
        ("true", {}, 2),
        ("p = 1", {"replaceWhere": "p = 1"}, 1),
        ("p = 1", {"partitionOverwriteMode": "dynamic"}, 1),
    ],
)
def test_rearranged_rows_are_no_change(spark, table, rows, kept, options, partitions):
    writer(rows.where(kept), "overwrite", dataChange=False, **options).save(table)

    assert stored_rows(table) == [(1, 1), (2, 2), (3, 1), (4, 2)]
    assert [add["dataChange"] for add in actions(table, "add")] == [False] * partitions
    assert [old["dataChange"] for old in actions(table, "remove")] == [False] * 2 * partitions
    feed = spark.read.format("fluvial").options(readChangeFeed=True, startingVersion=4)
    assert (actions(table, "cdc"), feed.load(table).collect()) == ([], [])


def test_a_write_that_plainly_changes_data_cannot_deny_it(spark, table, rows):
    for frame, mode, options, words in [
        (rows.where("id > 1"), "overwrite", {}, "replaces 4 rows with 3"),
        (rows, "append", {}, "replaces none"),
        (rows.where("id > 2"), "overwrite", {"replaceWhere": "id > 2"}, "whole partitions"),
        (rows.selectExpr("*", "1 AS n"), "overwrite", {"mergeSchema": True}, "definition"),
    ]:
        with unchanged(table), refused("FluvialException", words):
            writer(frame, mode, dataChange=False, **options).save(table)
    with unchanged(table), refused("FluvialException", "cannot create or replace"):
        rows.writeTo(f"fluvial.`{table}`").option("dataChange", False).replace()

    sql(f"ALTER TABLE delta.`{table}` SET TBLPROPERTIES ('delta.enableRowTracking' = 'true')")
    with unchanged(table), refused("FluvialException", "new ids"):
        writer(rows, "overwrite", dataChange=False).save(table)
