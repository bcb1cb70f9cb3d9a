"""Creating, naming, replacing and dropping tables."""

import os
from datetime import date, datetime
from pathlib import Path

import pytest
from deltalake import DeltaTable
from sql_helpers import actions, data_files, sql, stored_columns  # noqa: F401

# ruff: noqa: F811


@pytest.mark.parametrize("provider", ["fluvial", "DELTA"])
def test_a_managed_table_is_a_delta_table_that_goes_with_its_name(sql, provider):
    sql(
        f"""CREATE TABLE t (id INT NOT NULL COMMENT 'key', day STRING) USING {provider}
            PARTITIONED BY (day) COMMENT 'events' TBLPROPERTIES ('team' = 'a')""",
        "INSERT INTO t VALUES (1, 'mon')",
    )
    folder = sql.folder("t")
    metadata = actions(folder, "metaData")[-1]
    assert metadata["configuration"] == {"team": "a"}
    assert (metadata["description"], metadata["partitionColumns"]) == ("events", ["day"])
    assert DeltaTable(folder).to_pyarrow_table().to_pylist() == [{"id": 1, "day": "mon"}]
    described = {row[0]: row[1] for row in sql("DESCRIBE EXTENDED t")}
    assert (described["Provider"], described["Type"]) == (provider.lower(), "MANAGED")

    sql("ALTER TABLE t RENAME TO u")
    assert sql.rows("u") == [(1, "mon")]
    folder = sql.folder("u")
    sql("DROP TABLE u")
    assert not folder.exists()


def test_a_name_can_be_given_to_a_table_that_exists_and_dropping_it_keeps_the_table(sql, table):
    sql(f"CREATE TABLE delta.`{table}` PARTITIONED BY (p) AS SELECT 1 AS id, 'a' AS p")
    create = f"CREATE TABLE t {{}} USING delta {{}} LOCATION '{table}'"
    sql.refuses(create.format("(id BIGINT, p STRING)", "PARTITIONED BY (p)"), "in its columns")
    sql.refuses(create.format("(id INT, p STRING)", ""), "in its partition columns")
    sql.refuses(create.format("", "TBLPROPERTIES ('a' = 'b')"), "in its property a")
    sql.refuses(create.format("", "") + " AS SELECT 2 AS id", "already a table")
    for clauses in [("", ""), ("(id INT, p STRING)", "PARTITIONED BY (p)")]:
        sql(create.format(*clauses))
        assert sql.rows("t") == [(1, "a")]
        sql("DROP TABLE t")
    assert sql.operations(f"'{table}'") == ["CREATE TABLE AS SELECT"]


def test_the_log_is_the_truth_about_a_named_table(sql, table):
    sql(
        f"CREATE TABLE t (id INT) USING fluvial LOCATION '{table}'",
        f"ALTER TABLE fluvial.`{table}` ADD COLUMN name STRING",
        f"ALTER TABLE delta.`{table}` SET TBLPROPERTIES ('a' = 'b')",
    )
    assert sql("SHOW COLUMNS IN t") == [("id",), ("name",)]
    assert sql("SHOW TBLPROPERTIES t") == [
        ("a", "b"),
        ("delta.minReaderVersion", "1"),
        ("delta.minWriterVersion", "2"),
    ]


def test_a_table_whose_log_is_damaged_can_be_dropped(sql, table):
    sql(f"CREATE TABLE t (id INT) USING fluvial LOCATION '{table}'")
    for file in Path(table, "_delta_log").iterdir():
        file.write_text("{")
    sql("DROP TABLE t")
    assert sql.tables() == []


def test_a_managed_table_never_adopts_files_that_dropping_it_would_delete(sql):
    sql("CREATE TABLE other (id INT) USING fluvial")
    stray = sql.folder("other").with_name("t") / "notes.txt"
    stray.parent.mkdir()
    stray.write_text("mine")
    sql.refuses("CREATE OR REPLACE TABLE t (id INT) USING fluvial", "is not empty")
    assert list(stray.parent.iterdir()) == [stray]


def test_a_failed_query_leaves_no_table_and_replaces_nothing(sql):
    failing = "SELECT IF(id = 3, raise_error('boom'), id) AS id FROM range(0, 4, 1, 2)"
    sql.refuses(f"CREATE TABLE t USING fluvial AS {failing}", "boom")
    assert sql.tables() == []
    sql("CREATE TABLE t USING fluvial AS SELECT 'old' AS name")
    sql.refuses(f"REPLACE TABLE t USING fluvial AS {failing}", "boom")
    assert sql.rows("t") == [("old",)]
    assert len(sql.operations("t")) == 1


def test_a_file_that_a_failed_creation_left_does_not_bar_the_name(sql):
    sql("CREATE TABLE other USING fluvial AS SELECT 1 AS id")
    (file,) = data_files(sql.folder("other"))
    left = sql.folder("other").with_name("t") / "p=1" / file.name
    left.parent.mkdir(parents=True)
    left.write_bytes(file.read_bytes())
    os.utime(left, (0, 0))
    sql.refuses("CREATE TABLE t USING fluvial AS SELECT 2 AS id", "is not empty")
    left.touch()
    assert sql("CREATE TABLE t USING fluvial AS SELECT 2 AS id", "SELECT * FROM t") == [(2,)]


def test_replacing_keeps_the_history_and_may_read_the_table_itself(sql):
    sql(
        "CREATE TABLE t USING delta TBLPROPERTIES ('a' = 'b') AS SELECT 1 AS id",
        "REPLACE TABLE t USING delta AS SELECT id + 1 AS next FROM t",
    )
    assert sql.rows("t") == [(2,)]
    assert sql.one("DESCRIBE DETAIL t").properties == {}
    sql("CREATE OR REPLACE TABLE t (name STRING) USING delta")
    assert sql.rows("t") == []
    assert sql.rows("t VERSION AS OF 0") == [(1,)]
    assert sql.rows(f"delta.`{sql.folder('t')}@v1`") == [(2,)]
    first = sql("DESCRIBE HISTORY t")[-1][1]
    assert sql.rows(f"t TIMESTAMP AS OF '{first}'") == [(1,)]
    sql("CREATE TABLE IF NOT EXISTS t USING delta AS SELECT 5 AS id")
    assert len(sql.operations("t")) == 3


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("REPLACE TABLE t (id INT) USING fluvial", "TABLE_OR_VIEW_NOT_FOUND"),
        ("CREATE TABLE `a-b` (id INT) USING fluvial LOCATION '{}'", "INVALID_SCHEMA_OR_RELATION"),
        ("CREATE TABLE nowhere.t (id INT) USING fluvial LOCATION '{}'", "SCHEMA_NOT_FOUND"),
        ("CREATE TABLE fluvial.`{}` (id INT) USING fluvial LOCATION '{}2'", "Leave LOCATION out"),
        ("CREATE TABLE fluvial.`{}` (id INT PRIMARY KEY) USING fluvial", "PRIMARY KEY"),
        ("CREATE TABLE fluvial.`{}` (d DATE) USING fluvial PARTITIONED BY (years(d))", "years(d)"),
        ("CREATE TABLE t USING fluvial LOCATION '{}'", "at least one column"),
        ("SELECT * FROM fluvial.`{}`", "TABLE_OR_VIEW_NOT_FOUND"),
    ],
)
def test_what_cannot_be_made_is_refused_and_leaves_nothing(sql, tmp_path, statement, message):
    sql.refuses(statement.replace("{}", str(tmp_path / "t")), message)
    assert sql.tables() == []
    assert list(tmp_path.iterdir()) == []


def test_other_formats_are_left_to_spark(sql):
    sql("CREATE TABLE p USING parquet AS SELECT 1 AS id", "ALTER TABLE p ADD COLUMN name STRING")
    sql.refuses("REPLACE TABLE p (id INT) USING fluvial", "is not a Delta table")
    sql.refuses("VACUUM p", "is not a Delta table")
    assert sql.rows("p") == [(1, None)]


def test_columns_have_defaults_formulas_identities_lengths_and_constraints(sql):
    sql(
        """CREATE TABLE t (
             id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 10), time TIMESTAMP,
             day DATE GENERATED ALWAYS AS (CAST(time AS DATE)), state VARCHAR(4) DEFAULT "time",
             CONSTRAINT known CHECK (state <> "day")) USING delta""",
        "INSERT INTO t (time) VALUES (TIMESTAMP '2025-03-01 12:00:00')",
    )
    assert sql.rows("t") == [(10, datetime(2025, 3, 1, 12), date(2025, 3, 1), "time")]
    sql.refuses("INSERT INTO t (state) VALUES ('day')", "known")
    sql.refuses("INSERT INTO t (state) VALUES ('longer')", "4")

    sql("CREATE TABLE copy USING delta AS SELECT id, day, state FROM t")
    metadata = [column["metadata"] for column in stored_columns(sql.folder("copy")).values()]
    assert metadata == [{}, {}, {"__CHAR_VARCHAR_TYPE_STRING": "varchar(4)"}]


def test_like_and_show_create_table_give_an_empty_twin(sql):
    sql(
        """CREATE TABLE t (id INT NOT NULL, s STRUCT<`a b`: INT>, CONSTRAINT c CHECK (id > 0))
           USING delta CLUSTER BY (id, s.`a b`) TBLPROPERTIES ('delta.columnMapping.mode' = 'name')
           COMMENT 'twins'""",
        "INSERT INTO t VALUES (1, NULL)",
        "CREATE TABLE twin LIKE t",
    )
    original = sql.one("DESCRIBE DETAIL t")
    assert original.clusteringColumns == ["id", "s.`a b`"]
    twin = sql.one("DESCRIBE DETAIL twin")
    for field in ["clusteringColumns", "properties", "description"]:
        assert twin[field] == original[field]
    assert sql("DESCRIBE twin") == sql("DESCRIBE t")
    assert sql.rows("twin") == []

    sql("""CREATE TABLE p (id INT NOT NULL, day STRING, CONSTRAINT c CHECK (day <> 'x'))
           USING delta PARTITIONED BY (day) COMMENT 'shown'""")
    shown = sql("SHOW CREATE TABLE p")
    assert sql("DROP TABLE p", shown[0][0], "SHOW CREATE TABLE p") == shown
    sql.refuses("INSERT INTO p VALUES (1, 'x')", "CHECK")


def test_overwriting_by_name_keeps_the_definition_and_the_rows_not_replaced(spark, sql):
    def rows(values):
        return spark.sql(f"SELECT * FROM VALUES {values} AS v(id, p)").write.format("fluvial")

    rows("(1, 'a'), (2, 'b')").partitionBy("p").option("delta.checkpointInterval", 7).saveAsTable(
        "t"
    )
    rows("(3, 'b')").mode("append").saveAsTable("t")
    rows("(4, 'a')").mode("overwrite").option("replaceWhere", "p = 'a'").saveAsTable("t")
    assert sql.rows("t") == [(2, "b"), (3, "b"), (4, "a")]
    rows("(5, 'c')").mode("overwrite").saveAsTable("t")
    assert sql.rows("t") == [(5, "c")]
    detail = sql.one("DESCRIBE DETAIL t")
    assert detail.partitionColumns == ["p"]
    assert detail.properties == {"delta.checkpointInterval": "7"}

    spark.range(1).writeTo("t").using("delta").replace()
    assert sql.rows("t") == [(0,)]


def test_using_delta_works_however_the_table_and_format_are_given(spark, sql, configure):
    spark.sql("CREATE TABLE IDENTIFIER(:name) USING delta AS SELECT 1 AS id", {"name": "a"})
    sql("CREATE TABLE IDENTIFIER('b' || '') USING delta AS SELECT 1 AS id")
    spark.catalog.createTable("c", source="delta", schema=spark.table("a").schema)
    configure({"spark.sql.sources.default": "delta"})
    sql("CREATE TABLE d (id INT)")
    for name in "abcd":
        assert len(sql.operations(name)) == 1
        assert [column.name for column in spark.catalog.listColumns(name)] == ["id"]


def test_storage_options_stay_out_of_the_log(sql):
    sql("CREATE TABLE t (id INT) USING fluvial OPTIONS ('fs.s3a.secret.key' 'hush', 'a' 'b')")
    assert actions(sql.folder("t"), "metaData")[-1]["configuration"] == {"a": "b"}
    assert "hush" not in str(sql("DESCRIBE EXTENDED t"))

    sql("CREATE TABLE u (id INT) USING fluvial OPTIONS ('dfs.token' 'hush', 'FS.KEY' 'hush')")
    assert actions(sql.folder("u"), "metaData")[-1]["configuration"] == {}
    secret = "TBLPROPERTIES ('fs.s3a.secret.key' = 'new')"
    for start in [
        "ALTER TABLE t SET",
        "REPLACE TABLE t (id INT) USING fluvial",
        "CREATE TABLE v LIKE t",
    ]:
        sql.refuses(f"{start} {secret}", "Put them in Spark's Hadoop configuration")


def test_the_history_tells_the_ways_of_replacing_apart(sql):
    starts = ["CREATE OR REPLACE TABLE", "REPLACE TABLE"]
    for start in starts:
        sql(f"{start} t (id INT) USING fluvial", f"{start} t USING fluvial AS SELECT 1 AS id")
    assert sql.operations("t") == [start + end for start in starts for end in ["", " AS SELECT"]]


def test_an_overwrite_that_forgets_its_format_does_not_delete_what_it_reads(spark, sql):
    sql("CREATE TABLE t USING fluvial AS SELECT 1 AS id")
    own = spark.table("t").where("id > 0").write.mode("overwrite")
    for write in [lambda: own.saveAsTable("t"), lambda: own.save(str(sql.folder("t")))]:
        with pytest.raises(Exception, match="not in the format fluvial"):
            write()
    statement = f"INSERT OVERWRITE DIRECTORY '{sql.folder('t')}' USING parquet SELECT * FROM t"
    sql.refuses(statement, "not in the format fluvial")
    own.saveAsTable("copy")
    own.saveAsTable("copy")
    assert sql.rows("t") == sql.rows("copy") == [(1,)]


def test_replace_where_holds_of_the_rows_that_make_a_named_table(spark, sql):
    rows = spark.range(2).write.format("fluvial").mode("overwrite")
    with pytest.raises(Exception, match="replace-where"):
        rows.option("replaceWhere", "id = 1").saveAsTable("t")
    rows.option("replaceWhere", "id < 2").saveAsTable("t")
    assert sql.rows("t") == [(0,), (1,)]


def test_a_session_without_the_catalog_cannot_drop_a_table_by_replacing_it(spark, sql):
    sql("CREATE TABLE t USING fluvial AS SELECT 1 AS id")
    name = f"{spark.catalog.currentDatabase()}.t"
    plain = spark.newSession()
    plain.conf.set("spark.sql.catalog.spark_catalog", "builtin")
    sessions = spark._jvm.org.apache.spark.sql.SparkSession
    sessions.setActiveSession(plain._jsparkSession)
    try:
        for replace in [
            lambda: plain.range(2).write.format("fluvial").mode("overwrite").saveAsTable(name),
            lambda: plain.range(2).writeTo(name).using("fluvial").createOrReplace(),
            lambda: plain.sql(f"REPLACE TABLE {name} (id INT) USING fluvial"),
        ]:
            with pytest.raises(Exception, match="needs Fluvial's catalog"):
                replace()
    finally:
        sessions.setActiveSession(spark._jsparkSession)
    assert sql.rows("t") == [(1,)]


def test_replacing_by_another_format_drops_nothing(sql):
    sql("CREATE TABLE t USING fluvial AS SELECT 1 AS id")
    sql.refuses("CREATE OR REPLACE TABLE t USING noop AS SELECT * FROM t", "only a Delta table")
    assert sql.rows("t") == [(1,)]


def test_views_follow_their_table(spark, sql):
    sql(
        "CREATE TABLE t USING fluvial AS SELECT 1 AS id",
        "CREATE VIEW lasting AS SELECT * FROM t",
        "CREATE TEMP VIEW passing AS SELECT * FROM t",
    )
    spark.table("t").createTempView("framed")
    sql("INSERT INTO t VALUES (2)")
    seen = [sql.rows(view) for view in ["lasting", "passing", "framed"]]
    sql.refuses("DESCRIBE HISTORY passing", "is a temporary view")
    sql("DROP VIEW passing", "DROP VIEW framed")
    assert seen == [[(1,), (2,)]] * 3
