"""ALTER TABLE."""

from datetime import datetime

import pytest
from sql_helpers import actions, sql, stored_columns  # noqa: F401

from fluvial_spark.exceptions import UnsupportedFeatureException

# ruff: noqa: F811

MAPPED = "TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'delta.enableTypeWidening' = 'true')"


def test_columns_change_at_any_depth_and_keep_their_values(spark, sql):
    sql(
        f"""CREATE TABLE t USING delta {MAPPED} AS
            SELECT 1 AS id, 'x' AS gone, named_struct('a', 2, 'b', 3) AS s,
                   array(named_struct('c', 4)) AS list""",
        "ALTER TABLE t ADD COLUMNS (`a.b` CHAR(2) FIRST, s.n INT AFTER a, list.element.d DATE)",
        "ALTER TABLE t DROP COLUMNS (gone, s.b)",
        "ALTER TABLE t DROP COLUMN IF EXISTS never",
        "ALTER TABLE t RENAME COLUMN s.a TO `the a`",
        'ALTER TABLE t ALTER COLUMN id TYPE BIGINT, s.`the a` COMMENT "it\'s"',
        "ALTER TABLE t CHANGE COLUMN id id BIGINT COMMENT 'key' AFTER s",
    )
    schema = spark.table("t").schema
    assert schema.simpleString() == (
        "struct<a.b:string,s:struct<the a:int,n:int>,id:bigint,list:array<struct<c:int,d:date>>>"
    )
    assert schema["s"].dataType["the a"].metadata == {"comment": "it's"}
    assert sql.rows("t") == [(None, (2, None), 1, [(4, None)])]
    assert sql.operations("t")[1:] == [
        "ADD COLUMNS",
        "DROP COLUMNS",
        "RENAME COLUMN",
        "TRANSACTION",
        "CHANGE COLUMN",
    ]


def test_a_statement_makes_all_its_changes_or_none(sql):
    sql("CREATE TABLE t (a INT, b INT) USING fluvial")
    sql.refuses("ALTER TABLE t ALTER COLUMN a COMMENT 'x', b TYPE BIGINT", "enableTypeWidening")
    sql.refuses("ALTER TABLE t DROP COLUMN b", "column mapping")
    assert sql.operations("t") == ["CREATE TABLE"]


def test_replacing_columns_keeps_the_values_of_those_that_stay(sql):
    sql(
        f"CREATE TABLE t USING delta {MAPPED} AS SELECT 1 AS a, 2 AS b, 3 AS c",
        "ALTER TABLE t REPLACE COLUMNS (c BIGINT, d STRING, a INT COMMENT 'kept')",
    )
    assert sql.rows("t") == [(3, None, 1)]


def test_defaults_nullability_comments_properties_and_clustering_change(sql):
    sql(
        "CREATE TABLE t (id INT NOT NULL, state STRING) USING fluvial TBLPROPERTIES ('a' = '1')",
        'ALTER TABLE t ALTER COLUMN state SET DEFAULT "id"',
        "INSERT INTO t (id) VALUES (1)",
        "ALTER TABLE t ALTER COLUMN state DROP DEFAULT",
        "ALTER TABLE t ALTER COLUMN id DROP NOT NULL",
        "INSERT INTO t (id) VALUES (NULL)",
        "COMMENT ON TABLE t IS 'noted'",
        "ALTER TABLE t SET TBLPROPERTIES ('b' = '2', 'c' = '3')",
        "ALTER TABLE t UNSET TBLPROPERTIES ('a', 'c')",
        "ALTER TABLE t CLUSTER BY (state)",
    )
    assert sql.rows("t") == [(1, "id"), (None, None)]
    detail = sql.one("DESCRIBE DETAIL t")
    assert (detail.description, detail.properties) == ("noted", {"b": "2"})
    assert detail.clusteringColumns == ["state"]
    assert sql("ALTER TABLE t CLUSTER BY NONE", "DESCRIBE t") == [
        ("id", "int", None),
        ("state", "string", None),
    ]


def test_a_constraint_is_checked_against_the_rows_and_keeps_sparks_quoting(sql, configure):
    sql("CREATE TABLE t USING fluvial AS SELECT 'a' AS a, 'b' AS b")
    sql.refuses('ALTER TABLE t ADD CONSTRAINT c CHECK (a = "b")', "CHECK")
    sql.refuses("ALTER TABLE t ADD CONSTRAINT k UNIQUE (a)", "UNIQUE")
    sql('ALTER TABLE t ADD CONSTRAINT text CHECK (a <> "b")')
    sql("""ALTER TABLE t ADD CONSTRAINT joined CHECK ('a'"b" = concat(a, b) OR a = 'b')""")
    sql("ALTER TABLE t DROP CONSTRAINT joined")
    configure({"spark.sql.ansi.doubleQuotedIdentifiers": "true"})
    sql('ALTER TABLE t ADD CONSTRAINT name CHECK (a <> "b")')
    assert sql.one("DESCRIBE DETAIL t").properties == {
        "delta.constraints.text": "a <> 'b'",
        "delta.constraints.name": "a <> `b`",
    }
    sql.refuses("INSERT INTO t VALUES ('b', 'c')", "text")
    sql(
        "ALTER TABLE t DROP CONSTRAINT text",
        "ALTER TABLE t DROP CONSTRAINT IF EXISTS text",
        "INSERT INTO t VALUES ('b', 'c')",
    )
    sql.refuses("ALTER TABLE t DROP CONSTRAINT text", "no constraint")


def test_stored_times_are_those_of_the_sessions_zone_or_are_refused(sql, configure):
    configure({"spark.sql.session.timeZone": "Asia/Tokyo"})
    sql(
        """CREATE TABLE t (time TIMESTAMP DEFAULT '2025-01-01 09:00:00',
           CONSTRAINT c CHECK (time BETWEEN '2025-01-01 09:00' AND TIMESTAMP '2025-01-02 09:00'))
           USING fluvial"""
    )
    sql.refuses("ALTER TABLE t ADD CONSTRAINT d CHECK (hour(time) < 12)", "time zone")
    sql.refuses(
        "CREATE TABLE u (t TIMESTAMP, d DATE GENERATED ALWAYS AS (CAST(t AS DATE))) USING fluvial",
        "time zone",
    )
    sql("CREATE TABLE u (t TIMESTAMP_NTZ, h INT GENERATED ALWAYS AS (hour(t))) USING fluvial")
    folder = sql.folder("t")
    assert actions(folder, "metaData")[-1]["configuration"]["delta.constraints.c"] == (
        "time BETWEEN TIMESTAMP '2025-01-01 00:00:00Z' AND TIMESTAMP '2025-01-02 00:00:00Z'"
    )
    assert "CURRENT_DEFAULT" in stored_columns(folder)["time"]["metadata"]
    configure({"spark.sql.session.timeZone": "UTC"})
    assert sql("INSERT INTO t VALUES (DEFAULT)", "SELECT * FROM t") == [(datetime(2025, 1, 1),)]


def test_a_name_can_move_only_to_another_table(sql, table):
    sql(f"CREATE TABLE t USING fluvial LOCATION '{table}1' AS SELECT 1 AS id")
    sql.refuses(f"ALTER TABLE t SET LOCATION '{table}2'", "no Delta table")
    sql(
        f"CREATE TABLE fluvial.`{table}2` AS SELECT 2 AS id",
        f"ALTER TABLE t SET LOCATION '{table}2'",
    )
    assert sql.rows("t") == [(2,)]
    assert actions(f"{table}1", "metaData")[-1]["configuration"] == {}
    sql.refuses(f"DROP TABLE fluvial.`{table}2`", "Delete its folder")


def test_a_field_keeps_its_name_if_its_length_goes_by_it(sql):
    sql(f"CREATE TABLE t (s STRUCT<code: VARCHAR(2)>) USING delta {MAPPED}")
    with pytest.raises(UnsupportedFeatureException, match="declares lengths"):
        sql("ALTER TABLE t RENAME COLUMN s.code TO tag")
    sql("ALTER TABLE t RENAME COLUMN s TO place")
    assert sql.operations("t")[-1] == "RENAME COLUMN"
