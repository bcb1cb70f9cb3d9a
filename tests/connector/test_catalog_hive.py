"""A session with Hive support, as spark-sql and spark-shell have. It needs a JVM of its own."""

import os
import subprocess
import sys
from pathlib import Path

import sessions
from sql_helpers import Sql

HIVE = {
    "spark.sql.catalogImplementation": "hive",
    "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
}


def test_tables_in_a_hive_metastore_behave_alike(tmp_path):
    done = subprocess.run(
        [sys.executable, __file__],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        timeout=400,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-4000:]


def use_hive_metastore(spark):
    sql = Sql(spark)
    # No SQL has run yet, and Hive's analyser leaves out the rules that USING delta needs.
    spark.range(2).writeTo("t").using("delta").tableProperty(
        "delta.enableChangeDataFeed", "true"
    ).create()
    sql("ALTER TABLE t ADD COLUMN day DATE", "ALTER TABLE t RENAME TO u")
    sql("INSERT INTO u VALUES (2, DATE '2025-03-01')")
    assert sql.one("DELETE FROM u WHERE id = 0").num_affected_rows == 1
    assert sql("SELECT id FROM u ORDER BY id") == [(1,), (2,)]
    changes = spark.read.options(readChangeFeed=True, startingVersion=3).table("u")
    assert [(row.id, row._change_type) for row in changes.collect()] == [(0, "delete")]

    sql("CREATE TABLE p STORED AS PARQUET AS SELECT 1 AS id", "CONVERT TO DELTA p")
    assert (sql.rows("p"), sql.operations("p")) == ([(1,)], ["CONVERT"])

    elsewhere = Path.cwd() / "else where"
    sql(
        f"CREATE TABLE fluvial.`{elsewhere}` AS SELECT 5 AS id",
        f"CREATE TABLE e USING delta LOCATION '{sql.folder('p')}'",
        f"ALTER TABLE e SET LOCATION '{elsewhere}'",
    )
    assert sql.rows("e") == [(5,)]
    folder = sql.folder("u")
    sql("DROP TABLE u", "DROP TABLE e")
    assert (folder.exists(), elsewhere.exists()) == (False, True)


if __name__ == "__main__":
    sessions.SETTINGS.update(HIVE)
    with sessions.start_session(Path.cwd()) as session:
        use_hive_metastore(session)
