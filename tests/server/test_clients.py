"""The command line and Python, through a server."""

import os
import pickle
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from shops import MANAGED, tuples

from fluvial import Catalog, CommitProperties, DeltaTable, write_deltalake
from fluvial.exceptions import CommitFailedError, DeltaError
from stores.faults import Fault, Rule
from stores.proxy import start_proxy


def run(user, *arguments, input="", status=0):
    variables = {"FLUVIAL_CATALOG": user.server.url, "FLUVIAL_TOKEN": user.token}
    done = subprocess.run(
        ["fluvial", *map(str, arguments)],
        env=os.environ | variables,
        input=input,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("managed", [[], ["--property=delta.feature.catalogManaged=supported"]])
def test_the_commands_take_a_table_through_its_life(any_shop, managed):
    owner, table = any_shop.user("CREATE TABLE"), f"{any_shop.schema}.rain"
    features = ("enableDeletionVectors", "enableChangeDataFeed", "enableRowTracking")
    flags = [
        *managed,
        "--partition-by=city",
        *(f"--property=delta.{name}=true" for name in features),
    ]
    run(owner, "import", table, "-", *flags, input="id,city\n1,a/b: 100%\n2,a/b: 100%\n3,..\n")
    run(owner, "import", table, "-", input="id,city\n4,..\n")
    run(owner, "delete", table, "--where=id = 1")
    run(owner, "update", table, "--set=id=5", "--where=id = 4")
    run(owner, "merge", table, "-", "--on=id", input="id,city\n2,Oslo\n6,Oslo\n")
    run(owner, "ingest", table, "-", "--app-id=feed", input='{"id": 7, "city": "Oslo"}\n')
    run(owner, "optimize", table)
    run(owner, "checkpoint", table)
    assert "delete" in run(owner, "changes", table, "--from-version=2", "--to-version=2")
    assert "a/b: 100%" in run(owner, "show", table, "--version=0")
    run(owner, "restore", table, "--version=4")
    run(owner, "vacuum", table, "--retain-hours=0", "--force", "--execute")
    run(owner, "verify", table)
    assert owner.sql("FROM rain") == [(2, "Oslo"), (3, ".."), (5, ".."), (6, "Oslo")]
    history = list(owner.table("rain").history())
    assert {entry["userName"] for entry in history} == {owner.name}
    assert history[0]["operation"] == "VACUUM END"
    live = owner.send("GET", f"/tables/{any_shop.id_of('rain')}/files", deep="true")["files"]
    assert "city=a" not in str(live)


def test_a_transaction_spans_tables_and_sees_conflicts(any_shop):
    any_shop.sql(f"CREATE TABLE rates {MANAGED} AS SELECT 2 AS rate")
    user, schema = any_shop.user("CREATE TABLE", "SELECT ON rates"), any_shop.schema
    user.sql(
        f"""BEGIN; CREATE TABLE parent (id INT PRIMARY KEY) {MANAGED};
        CREATE TABLE child (id INT REFERENCES parent) {MANAGED};
        INSERT INTO child VALUES (1); INSERT INTO parent FROM child; COMMIT"""
    )
    before = user.catalog.snapshot()
    with pytest.raises(DeltaError, match="id = 9 breaks"):
        user.sql("BEGIN; INSERT INTO parent VALUES (8); INSERT INTO child VALUES (9); COMMIT")
    transaction = user.catalog.transaction()
    transaction.sql(f"INSERT INTO {schema}.parent FROM {schema}.rates")
    any_shop.sql("UPDATE rates SET rate = 3")
    with pytest.raises(CommitFailedError, match="rates"):
        transaction.commit()
    with user.catalog.transaction() as transaction:
        transaction.sql(f"INSERT INTO {schema}.parent FROM {schema}.rates")
    assert user.sql("FROM parent") == [(1,), (3,)]
    assert tuples(before.sql(f"FROM {schema}.parent, {schema}.rates")) == [(1, 2)]


def test_python_writes_and_reads_large_files(any_shop):
    rows = pa.table({"id": pa.arange(0, 3_000_000), "x": pc.random(3_000_000)})
    write_deltalake(any_shop.catalog.target(f"{any_shop.schema}.t"), rows)
    table = pickle.loads(pickle.dumps(any_shop.table("t")))
    assert table.to_pyarrow_table().equals(rows)
    assert table.to_pyarrow_dataset().count_rows(pc.field("id") < 5) == 5


def test_the_server_keeps_the_log_up(any_shop):
    any_shop.sql("CREATE TABLE t (id INT) TBLPROPERTIES ('delta.checkpointInterval' = 2)")
    writer, table = any_shop.user("SELECT, MODIFY"), any_shop.id_of("t")
    writer.sql("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)")
    names = [
        file["name"][19:] for file in writer.send("GET", f"/tables/{table}/log", first=2)["files"]
    ]
    assert sorted(names) == ["2.checkpoint.parquet", "2.crc", "2.json"]
    any_shop.sql(
        f"""ALTER TABLE t SET {MANAGED}; INSERT INTO t VALUES (3);
        ALTER TABLE t DROP FEATURE catalogManaged; INSERT INTO t VALUES (4)"""
    )
    assert writer.sql("SELECT sum(id)::INT FROM t") == [(10,)]


def test_a_managed_log_is_read_and_rebuilt_after_its_loss(shop):
    shop.sql(f"CREATE TABLE t {MANAGED} AS SELECT 1 AS id; INSERT INTO t VALUES (2)")
    shutil.rmtree(shop.folder_of("t") / "_delta_log")
    assert shop.user("SELECT").sql("FROM t") == [(1,), (2,)]
    assert "rebuild-log" in run(shop, "verify", f"{shop.schema}.t", status=1)
    run(shop, "rebuild-log", f"{shop.schema}.t")
    run(shop, "verify", f"{shop.schema}.t")


def test_a_commit_is_in_the_tokens_name_whatever_the_client_says(shop):
    writer = shop.user("CREATE TABLE")
    claim = CommitProperties(custom_metadata={"userName": "boss", "userId": "1"})
    target = writer.catalog.target(f"{shop.schema}.t")
    write_deltalake(target, pa.table({"id": [1]}), commit_properties=claim)
    assert next(writer.table("t").history())["userName"] == writer.name


def test_racing_creators_lose_no_row(shop):
    user = shop.user("CREATE TABLE")

    def append(id):
        target = shop.server.connect(user.token).target(f"{shop.schema}.t")
        write_deltalake(target, pa.table({"id": [id]}), mode="append")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(append, range(6)))
    assert user.sql("FROM t") == [(id,) for id in range(6)]


@pytest.mark.parametrize("fault", [Fault.DROP_REPLY, Fault.AFTER_503, Fault.RESET, Fault.CUT_BODY])
def test_a_lost_reply_doubles_nothing(shop, fault):
    shop.sql(f"CREATE TABLE m (id INT) {MANAGED}; CREATE TABLE e (id INT)")
    with start_proxy(shop.server.url, "s3") as proxy:
        catalog = Catalog(proxy.origin, {"fluvial_token": shop.token, "max_retries": "2"})
        for table in ("m", "e"):
            proxy.plan(Rule(fault, "POST .*/commits"), Rule(fault, "PUT "))
            catalog.sql(f"INSERT INTO {shop.schema}.{table} VALUES (1)")
            assert shop.sql(f"FROM {table}") == [(1,)]
        for route, text in [
            ("commits", "INSERT INTO m VALUES (2)"),
            ("rename", "ALTER TABLE e RENAME TO f"),
        ]:
            proxy.plan(Rule(fault, f"POST .*/{route}", times=None))
            with pytest.raises(DeltaError, match="may or may not"):
                catalog.sql(f"USE {shop.schema}; {text}")
    assert shop.sql("FROM m") == ([(1,)] if fault is Fault.RESET else [(1,), (2,)])


def test_the_token_goes_to_no_host_but_the_catalogs(shop, monkeypatch):
    shop.sql("CREATE TABLE t (id INT)")
    monkeypatch.setenv("FLUVIAL_TOKEN", shop.token)
    with pytest.raises(DeltaError, match="cannot reach a http://"):
        DeltaTable(shop.table("t").table_uri)


def test_mistakes_are_named(shop, tmp_path):
    stranger = shop.bare_user()
    assert "lacks USE CATALOG" in run(stranger, "show", "t", status=1)
    stranger.token = ""
    assert "FLUVIAL_TOKEN" in run(stranger, "show", "t", status=1)
    assert "server's machine" in run(shop, "backup-catalog", tmp_path / "backup", status=1)
    assert "is relative" in run(shop, "register", "folder", status=1)
    said = run(shop, "sql", "-c", "SHOW TABLES", "--catalog=http://me:hunter2@127.0.0.1", status=1)
    assert "FLUVIAL_TOKEN" in said
    assert "hunter2" not in said


def test_a_pipe_is_read_once_in_a_query_with_a_view(shop):
    shop.sql("CREATE VIEW v AS SELECT 2 AS id")
    query = f"SELECT sum(n) AS n FROM csv.`/dev/stdin` f JOIN {shop.schema}.v USING (id)"
    output = run(shop, "sql", "--format=csv", "-c", query, input="id,n\n1,10\n2,20\n")
    assert output.split() == ["n", "20"]
