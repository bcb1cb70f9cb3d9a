"""A Fluvial catalog in Spark."""

import itertools
import subprocess

import pyarrow as pa
import pytest
from sql_helpers import Sql

from stores.lake_server import start_lake_server
from stores.postgres import start_postgres

MANAGED = "TBLPROPERTIES ('delta.feature.catalogManaged' = 'supported')"
numbers = itertools.count()


class Lake(Sql):
    def __init__(self, spark, uri, token=None):
        super().__init__(spark)
        self.name, self.uri = f"lake{next(numbers)}", str(uri)
        spark.conf.set(f"spark.sql.catalog.{self.name}", "io.fluvial.spark.LakeCatalog")
        spark.conf.set(f"spark.sql.catalog.{self.name}.uri", self.uri)
        if token:
            spark.conf.set(f"spark.sql.catalog.{self.name}.token", token)
        self(f"USE {self.name}")

    def without_spark(self, text):
        command = ["fluvial", "sql", "--catalog", self.uri, "--format=csv", "-c", text]
        return subprocess.check_output(command, text=True).splitlines()[1:]


@pytest.fixture
def open_lake(spark):
    yield lambda uri, token=None: Lake(spark, uri, token)
    spark.sql("USE spark_catalog.default")


@pytest.fixture
def lake(open_lake, tmp_path):
    return open_lake(tmp_path / "lake.db")


def test_spark_sees_the_tables_but_not_the_views(lake, table):
    lake.without_spark(
        f"""CREATE SCHEMA shop; CREATE TABLE shop.m {MANAGED} AS SELECT 1 AS id;
        CREATE TABLE shop.e AS SELECT 2 AS id; CREATE VIEW shop.v AS FROM shop.m;
        CREATE TABLE delta.`{table}` AS SELECT 3 AS id"""
    )
    assert lake("SHOW NAMESPACES") == [("default",), ("shop",)]
    lake("USE shop", f"CREATE TABLE found USING fluvial LOCATION '{table}'")
    assert lake.tables() == ["e", "found", "m"]
    assert lake(f"SELECT * FROM m, {lake.name}.shop.e, found") == [(1, 2, 3)]
    lake.refuses("SELECT * FROM v", "TABLE_OR_VIEW_NOT_FOUND")
    lake.refuses(f"SELECT * FROM spark_catalog.fluvial.`{lake.folder('m')}`", "catalogManaged")
    lake.refuses("CREATE TABLE p (id INT) USING parquet", "only Delta tables")


def test_spark_changes_managed_tables_and_is_held_to_their_keys(lake):
    lake.without_spark(
        f"""CREATE TABLE parent (id INT PRIMARY KEY, n INT) {MANAGED};
        CREATE TABLE child (id INT REFERENCES parent) {MANAGED}"""
    )
    lake("INSERT INTO parent SELECT id, 0 FROM range(0, 4, 1, 2)", "INSERT INTO child VALUES (1)")
    lake.refuses("INSERT INTO parent VALUES (1, 0)", "two rows with id = 1")
    lake.refuses("INSERT INTO child VALUES (9)", "id = 9 breaks")
    lake.refuses("DELETE FROM parent WHERE id % 2 = 1", "id = 1 cannot go")
    lake.refuses("UPDATE parent SET id = 2 WHERE id = 3", "two rows with id = 2")
    lake(
        "DELETE FROM parent WHERE id = 0",
        "MERGE INTO parent p USING child c ON p.id = c.id WHEN MATCHED THEN UPDATE SET n = 7",
        "OPTIMIZE parent",
        "ALTER TABLE parent ADD COLUMN note STRING",
    )
    assert lake.without_spark("SELECT id, n FROM parent ORDER BY id") == ["1,7", "2,0", "3,0"]
    assert lake("SELECT count(*) FROM parent VERSION AS OF 1") == [(4,)]
    assert lake.operations("parent")[-3:] == ["MERGE", "OPTIMIZE", "ADD COLUMNS"]


def test_spark_creates_renames_and_drops(lake, spark, tmp_path):
    lake("CREATE SCHEMA s COMMENT 'mine'", f"CREATE TABLE s.a {MANAGED} AS SELECT 1 AS id")
    spark.range(2).writeTo(f"{lake.name}.s.b").create()
    spark.range(1).write.mode("append").saveAsTable("s.b")
    lake("ALTER TABLE s.a RENAME TO default.c", "CREATE OR REPLACE TABLE c AS SELECT 'x' AS name")
    lake.refuses("CREATE TABLE d AS SELECT raise_error('no good') = 1 AS id", "no good")
    stream = spark.readStream.table("s.b").writeStream.trigger(availableNow=True)
    lake(f"CREATE TABLE e (id BIGINT) LOCATION '{tmp_path}/e' {MANAGED}")
    stream.toTable("e", checkpointLocation=str(tmp_path / "offsets")).awaitTermination()
    listing = "SELECT table_name, table_type, num_rows FROM information_schema.tables ORDER BY 1"
    assert lake.without_spark(listing) == ["b,EXTERNAL,3", "c,MANAGED,1", "e,MANAGED,3"]
    lake("DROP TABLE c", "DROP TABLE e PURGE", "DROP SCHEMA s CASCADE")
    assert lake.without_spark(listing) == []
    assert list(tmp_path.glob("e/**/*.parquet")) == []


def test_the_catalog_may_be_on_postgres_and_its_tables_on_s3(open_lake, minio, configure):
    configure({f"spark.fluvial.storage.{key}": value for key, value in minio.options().items()})
    with start_postgres() as server:
        lake = open_lake(server.uri())
        lake("CREATE SCHEMA s LOCATION 's3a://lake/in a catalog'")
        lake(f"CREATE TABLE s.t {MANAGED} AS SELECT 1 AS id", "INSERT INTO s.t VALUES (2)")
        assert lake.rows("s.t") == [(1,), (2,)]
        where = "SELECT location FROM information_schema.tables"
        assert lake.without_spark(where) == ["s3://lake/in a catalog/t"]


def test_spark_works_through_a_server_with_its_tokens_rights(open_lake, tmp_path):
    with start_lake_server(str(tmp_path / "lake.db"), tmp_path) as server:
        admin = server.connect()
        made = admin.sql(
            """CREATE USER ana; GRANT USE CATALOG, USE SCHEMA, CREATE TABLE ON CATALOG TO ana;
            CREATE TABLE rates AS SELECT 2 AS rate; GRANT SELECT ON rates TO ana;
            CREATE TABLE hidden (id INT); CREATE TOKEN FOR ana"""
        )
        lake = open_lake(server.url, pa.table(made)["token"][0].as_py())
        lake(
            f"CREATE TABLE t PARTITIONED BY (p) {MANAGED} "
            "AS SELECT id, id % 2 AS p FROM range(0, 4, 1, 2)",
            "ALTER TABLE t SET TBLPROPERTIES ('delta.enableDeletionVectors' = true)",
            "INSERT INTO t SELECT rate + 2, 0 FROM rates",
            "DELETE FROM t WHERE id = 0",
            "MERGE INTO t USING rates ON id = rate WHEN MATCHED THEN UPDATE SET id = 9",
            "OPTIMIZE t",
            "VACUUM t",
        )
        assert lake("SELECT id FROM t ORDER BY id") == [(1,), (3,), (4,), (9,)]
        assert {entry["userName"] for entry in admin.table("t").history()} == {"ana"}
        assert lake.tables() == ["rates", "t"]
        lake.refuses("SELECT * FROM hidden", "lacks SELECT")
        lake.refuses("INSERT INTO rates VALUES (3)", "lacks MODIFY")
        lake.refuses(f"CREATE TABLE e (id INT) LOCATION '{tmp_path}/e'", "only an administrator")
        lake("DROP TABLE t PURGE")
