"""What each feature promises besides the rows."""

import json
import os
from datetime import UTC, datetime

import pytest
from engines import (
    RefusedError,
    actions_of,
    agreed_rows,
    column,
    create_numbers,
    insert_numbers,
    merge_numbers,
    newest_version,
)

UPSERT = "WHEN MATCHED THEN UPDATE SET n = -1 WHEN NOT MATCHED THEN INSERT *"


def test_each_engine_adds_to_the_others_deletion_vector(spark, fluvial, table):
    create_numbers(fluvial, table, enableDeletionVectors=True)
    for engine, gone in ((fluvial, 1), (spark, 2), (fluvial, 3)):
        engine.run(table, f"DELETE FROM {{t}} WHERE id = {gone}")
        (added,) = actions_of(table, "add", newest_version(table))
        assert added["deletionVector"]["cardinality"] == gone
    assert column(agreed_rows(spark, fluvial, table), "id") == [4, 5, 6, 7, 8]
    # Spark answers this from the log, if it says that the bounds are tight.
    assert spark.query(table, "SELECT count(*) AS n, min(id) AS low FROM {t}") == [
        {"n": 5, "low": 4}
    ]


@pytest.mark.parametrize("vectors", [False, True])
def test_row_ids_survive_updates_merges_and_optimize(spark, fluvial, maker, table, vectors):
    def tracked():
        sql = "SELECT id, _metadata.row_id, _metadata.row_commit_version AS version FROM {t}"
        rows = spark.query(table, sql)
        return [{row["id"]: row[name] for row in rows} for name in ("row_id", "version")]

    create_numbers(maker, table, enableRowTracking=True, enableDeletionVectors=vectors)
    maker.run(table, "UPDATE {t} SET n = 0 WHERE id = 8")
    before, _ = tracked()
    fluvial.run(
        table,
        "DELETE FROM {t} WHERE id = 1",
        "UPDATE {t} SET n = 0 WHERE id = 3",
        merge_numbers(UPSERT, 6, 9),
        "OPTIMIZE {t}",
        "OPTIMIZE {t} ZORDER BY (n, part)",
    )
    spark.run(table, insert_numbers(10))
    after, versions = tracked()
    assert [after[each] for each in range(2, 9)] == [before[each] for each in range(2, 9)]
    assert max(before.values()) < after[9] < after[10]
    assert versions == {2: 1, 3: 5, 4: 1, 5: 2, 6: 6, 7: 2, 8: 3, 9: 6, 10: 9}


def test_spark_reads_the_row_ids_that_fluvial_gives_an_old_table(spark, fluvial, table):
    create_numbers(fluvial, table)
    fluvial.run(table, "ALTER TABLE {t} SET TBLPROPERTIES ('delta.enableRowTracking' = 'true')")
    spark.run(table, insert_numbers(9))
    row_ids = column(spark.query(table, "SELECT _metadata.row_id FROM {t}"), "row_id")
    assert len(set(row_ids)) == 9


def drop_commits_before(table, version):
    for file in table.glob("_delta_log/[0-9]*"):
        if int(file.name[:20]) < version:
            file.unlink()


@pytest.mark.parametrize("policy", ["classic", "v2"])
def test_each_engine_starts_from_the_others_checkpoint(spark, fluvial, table, policy):
    properties = {"enableDeletionVectors": True, "enableRowTracking": True, "checkpointInterval": 3}
    create_numbers(fluvial, table, "CLUSTER BY (n)", checkpointPolicy=policy, **properties)
    ids = list(range(1, 9))
    for writer, version in ((fluvial, 3), (spark, 6), (fluvial, 9)):
        sidecars = set(table.glob("_delta_log/_sidecars/*.parquet"))
        while newest_version(table) < version:
            writer.run(table, f"DELETE FROM {{t}} WHERE id = {ids.pop()}")
        assert (set(table.glob("_delta_log/_sidecars/*.parquet")) > sidecars) == (policy == "v2")
        drop_commits_before(table, version)
        spark.check_checksum(table)
        assert column(agreed_rows(spark, fluvial, table), "id") == ids
    assert spark.query(table, "DESCRIBE DETAIL {t}")[0]["clusteringColumns"] == ["n"]


def test_both_travel_by_in_commit_timestamps(spark, fluvial, table):
    create_numbers(spark, table)
    enable = "ALTER TABLE {t} SET TBLPROPERTIES ('delta.enableInCommitTimestamps' = 'true')"
    fluvial.run(table, enable, insert_numbers(9))
    spark.run(table, insert_numbers(10))
    fluvial.run(table, insert_numbers(11))
    for version, file in enumerate(sorted(table.glob("_delta_log/*.json"))):
        os.utime(file, (version + 1, version + 1))
    times = column(actions_of(table, "commitInfo")[3:], "inCommitTimestamp")
    assert times == sorted(set(times))
    for count, millis in enumerate(times, start=8):
        time = datetime.fromtimestamp(millis / 1000, UTC).isoformat(timespec="milliseconds")
        assert len(spark.query(table, f"SELECT id FROM {{t}} TIMESTAMP AS OF '{time}'")) == count
        assert len(fluvial.printed_rows("show", table, "--timestamp", time)) == count


def test_variants_pass_through_both_engines(spark, fluvial, table, tmp_path):
    documents = [{"a": [1, "é", None], "b": {"c": True}}, "text", 12345678901, [], {"z": 1, "y": 2}]
    lines = [json.dumps({"id": i, "n": 0, "doc": doc}) for i, doc in enumerate(documents)]
    spark.run(
        table,
        "CREATE TABLE {t} (id BIGINT, n BIGINT, doc VARIANT) USING delta",
        f"INSERT INTO {{t}} SELECT 9, 0, parse_json(r'{json.dumps(documents[0])}')",
    )
    (tmp_path / "new.jsonl").write_text("\n".join(lines))
    fluvial.command("import", table, tmp_path / "new.jsonl")
    fluvial.run(table, "UPDATE {t} SET n = 1", "OPTIMIZE {t}")
    assert column(agreed_rows(spark, fluvial, table), "doc") == [*documents, documents[0]]


def test_an_invariant_in_a_columns_metadata_is_enforced(session, spark, fluvial, table):
    invariant = json.dumps({"expression": {"expression": "id < 10"}})
    frame = session.range(3).withMetadata("id", {"delta.invariants": invariant})
    frame.write.format("delta").save(str(table))
    fluvial.run(table, "UPDATE {t} SET id = id + 7")
    for engine in (spark, fluvial):
        with pytest.raises(RefusedError, match="id < 10"):
            engine.run(table, "UPDATE {t} SET id = id + 1")
    assert column(agreed_rows(spark, fluvial, table), "id") == [7, 8, 9]


def test_spark_enforces_the_constraints_that_fluvial_adds(spark, fluvial, table):
    create_numbers(fluvial, table)
    fluvial.run(
        table,
        """ALTER TABLE {t} ADD CONSTRAINT odd CHECK ("n" <> 13 AND "id"::text <> 'it''s')""",
        "ALTER TABLE {t} ALTER COLUMN part SET NOT NULL",
    )
    for values, message in (("9, 13, 1", "CHECK constraint odd"), ("9, 9, NULL", "NOT NULL")):
        with pytest.raises(RefusedError, match=message):
            spark.run(table, f"INSERT INTO {{t}} VALUES ({values})")
    spark.run(table, insert_numbers(9))
    assert len(agreed_rows(spark, fluvial, table)) == 9


def test_spark_follows_fluvials_changes_to_the_schema(spark, fluvial, table):
    create_numbers(spark, table, "PARTITIONED BY (part)")
    fluvial.run(
        table,
        """ALTER TABLE {t} SET TBLPROPERTIES
            ('delta.columnMapping.mode' = 'name', 'delta.enableTypeWidening' = 'true')""",
        "ALTER TABLE {t} ADD COLUMNS (point STRUCT<x: INT> COMMENT 'where' FIRST)",
        "UPDATE {t} SET point = named_struct('x', n) WHERE id = 1",
        "ALTER TABLE {t} ADD COLUMNS (point.y DATE)",
        "ALTER TABLE {t} ALTER COLUMN point.x TYPE DOUBLE",
        "ALTER TABLE {t} RENAME COLUMN part TO `odd one`",
        "ALTER TABLE {t} DROP COLUMN n",
        "ALTER TABLE {t} ADD COLUMNS (n STRING AFTER id)",
    )
    spark.run(table, "UPDATE {t} SET point.y = DATE '2024-03-01' WHERE point.x = 10")
    assert agreed_rows(spark, fluvial, table)[:2] == [
        {"point": {"x": 10, "y": "2024-03-01"}, "id": 1, "n": None, "odd one": 1},
        {"point": None, "id": 2, "n": None, "odd one": 0},
    ]
    assert column(agreed_rows(spark, fluvial, table, version=2), "n")[:2] == [10, 20]


def test_spark_reads_a_schema_that_a_merge_grew(spark, fluvial, table):
    create_numbers(spark, table, enableTypeWidening=True, **{"columnMapping.mode": "id"})
    fluvial.run(
        table,
        """MERGE WITH SCHEMA EVOLUTION INTO {t} t
        USING (SELECT 1 AS id, 3000000000 AS n, 1 AS part, [{'x': 1}] AS points) s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET *""",
    )
    spark.run(table, "UPDATE {t} SET points = array(named_struct('x', 2)) WHERE id = 2")
    assert agreed_rows(spark, fluvial, table)[:3] == [
        {"id": 1, "n": 3000000000, "part": 1, "points": [{"x": 1}]},
        {"id": 2, "n": 20, "part": 0, "points": [{"x": 2}]},
        {"id": 3, "n": 30, "part": 1, "points": None},
    ]


def test_both_generate_the_same_values_by_what_fluvial_stored(spark, fluvial, table):
    fluvial.run(
        table,
        """CREATE TABLE {t} (id INT, "text" STRING, time TIMESTAMP,
            wider BIGINT GENERATED ALWAYS AS (id % 2),
            tax DECIMAL(9,2) GENERATED ALWAYS AS (CAST(length("text") * 0.195 AS DECIMAL(9,2))),
            month STRING GENERATED ALWAYS AS (date_format(date_add(time, 1), 'yyyy-MM')),
            digest STRING GENERATED ALWAYS AS (md5("text" || 'it''s'))) USING delta""",
    )
    for each, engine in enumerate((spark, fluvial)):
        values = f"({2 * each + 1}, 'été', TIMESTAMP '2024-02-29 12:00:00')"
        engine.run(table, f"INSERT INTO {{t}} (id, text, time) VALUES {values}")
    spark.run(table, "ALTER TABLE {t} ADD COLUMN added INT")
    theirs, ours = agreed_rows(spark, fluvial, table)
    assert ours == theirs | {"id": 3}
    assert (ours["wider"], str(ours["tax"]), ours["month"]) == (1, "0.59", "2024-03")


def test_spark_numbers_rows_after_those_that_fluvial_synced(spark, fluvial, table):
    fluvial.run(
        table,
        "CREATE TABLE {t} (id BIGINT GENERATED BY DEFAULT AS IDENTITY, n INT) USING delta",
        "INSERT INTO {t} (n) VALUES (1)",
        "INSERT INTO {t} VALUES (50, 2)",
        "ALTER TABLE {t} ALTER COLUMN id SYNC IDENTITY",
    )
    spark.run(table, "INSERT INTO {t} (n) VALUES (3)")
    fluvial.run(table, "INSERT INTO {t} (n) VALUES (4)")
    assert column(agreed_rows(spark, fluvial, table), "n") == [1, 2, 3, 4]


def test_a_not_null_field_needs_its_struct_in_both_engines(spark, fluvial, table):
    fluvial.run(table, "CREATE TABLE {t} (id INT, s STRUCT<a: INT NOT NULL>) USING DELTA")
    for engine in (spark, fluvial):
        with pytest.raises(RefusedError, match=r"s\.a"):
            engine.run(table, "INSERT INTO {t} VALUES (1, NULL)")
