"""The command line, with tables by name."""

import json
import os
import shutil
import subprocess

import deltalake
import pyarrow as pa
import pytest
from lakes import digests

MANAGED_FLAG = "--property=delta.feature.catalogManaged=supported"


@pytest.mark.parametrize("bad_line", [2, 3, 4, 9, 21])
@pytest.mark.parametrize(("bad", "shown"), [("100,1", "id = 100"), ("99,7", "p = 7")])
def test_ingest_stops_at_the_line_that_breaks_a_key(lake, tmp_path, bad_line, bad, shown):
    managed = "TBLPROPERTIES ('delta.feature.catalogManaged' = 'supported')"
    script = f"""CREATE TABLE parent (p BIGINT PRIMARY KEY) {managed};
        CREATE TABLE t (id BIGINT PRIMARY KEY, p BIGINT REFERENCES parent) {managed};
        INSERT INTO parent VALUES (1); INSERT INTO t VALUES (100, 1)"""
    lake.run("sql", "-c", script)
    lines = ["id,p", *(bad if line == bad_line else f"{line},1" for line in range(2, 22))]
    (tmp_path / "rows.csv").write_text("\n".join([*lines, ""]))
    ingest = ("ingest", "t", tmp_path / "rows.csv", "--app-id=a")

    def ids():
        return sorted(
            map(
                int, lake.run("show", "t", "--columns=id", "--limit=50", "--format=csv").split()[1:]
            )
        )

    message = lake.run(*ingest, status=1)
    assert shown in message
    assert f"--skip-line {bad_line} leaves" in message
    assert ids() == [*range(2, bad_line), 100]
    lake.run(*ingest, f"--skip-line={bad_line}")
    assert ids() == [*(line for line in range(2, 22) if line != bad_line), 100]


def test_every_command_takes_a_name(lake):
    run, feed = lake.run, "--property=delta.enableChangeDataFeed=true"
    run("import", "T", "-", MANAGED_FLAG, feed, input="id,n\n1,10\n2,20\n")
    run("sql", "-c", "ALTER TABLE t ADD PRIMARY KEY (id)")
    assert "id = 2" in run("import", "t", "-", input="id,n\n2,0\n", status=1)
    assert "id = 2" in run("ingest", "t", "--app-id=a", input="id,n\n2,0\n", status=1)
    run("ingest", "default.t", "--app-id=a", input="id,n\n3,30\n")
    run("merge", "t", "-", "--on=id", input="id,n\n3,31\n4,40\n")
    run("update", "t", "--set=n=11", "--where=id=1")
    run("delete", "t", "--where=id=2")
    run("optimize", "t")
    run("checkpoint", "t")
    run("clone", "t", "copy")
    run("restore", "t", "--version=2")
    run("vacuum", "t", "--execute")
    run("export", "copy", "copy.csv")
    assert sorted((lake.folder / "copy.csv").read_text().split()) == [
        "1,11",
        "3,31",
        "4,40",
        "id,n",
    ]
    for command in ("show", "tail"):
        assert sorted(run(command, "t", "--format=csv").split()) == ["1,10", "2,20", "3,30", "id,n"]
    assert "update_postimage" in run("changes", "t", "--from-version=4", "--to-version=4")
    assert "RESTORE" in run("history", "t")
    assert "catalogManaged" in run("describe", "t")
    assert ".parquet" in run("files", "t")
    assert "is sound" in run("verify", "t")
    for command in (
        "show",
        "describe",
        "history",
        "files",
        "verify",
        "vacuum",
        "checkpoint",
        "tail",
    ):
        assert "--catalog lake.db" in run(command, lake.path("t"), status=1)


def test_a_name_that_is_also_a_folders_starts_no_second_table(lake):
    lake.run("import", "./sales", "-", input="id\n1\n")
    assert "write ./sales" in lake.run("import", "sales", "-", input="id\n2\n", status=1)
    assert "has no table 'default.other'" in lake.run("show", "other", status=1)
    assert lake.sql("SHOW TABLES") == []


def test_the_environment_names_the_catalog(lake):
    lake.sql("CREATE TABLE t AS SELECT 7 AS id")
    environment = os.environ | {"FLUVIAL_CATALOG": lake.uri}
    shown = subprocess.check_output(["fluvial", "show", "t", "--format=json"], env=environment)
    assert json.loads(shown) == {"id": 7}


@pytest.mark.parametrize(
    ("ending", "message"),
    [("", "ended inside a transaction"), ("SELECT nope FROM a; COMMIT", "is rolled back")],
)
def test_a_script_that_does_not_reach_its_commit_leaves_nothing(lake, ending, message):
    lake.create(a="id INT", b="id INT")
    before, script = digests(lake.folder / "lake-tables"), "BEGIN; INSERT INTO a VALUES (1);"
    script += "INSERT INTO b FROM a;"
    assert message in lake.run("sql", input=script + ending, status=1)
    assert digests(lake.folder / "lake-tables") == before
    assert "default.a is at version 1, default.b is at" in lake.run("sql", input=script + "COMMIT")


def test_register_finds_the_tables_at_any_depth_and_changes_none(lake):
    found = lake.folder / "found"
    for path in ("Orders", "shop.db/items", "raw/2024/events v1.2", "shop/items", "broken"):
        deltalake.write_deltalake(found / path, pa.table({"id": [1, 2]}))
    (found / "broken/_delta_log" / f"{0:020}.json").write_text("{")
    (found / "empty/_delta_log").mkdir(parents=True)
    before = digests(found)
    printed = lake.run("register", found, status=1)
    assert "found/broken" in printed
    assert "already a table 'shop.items'" in printed
    listing = "SELECT table_schema, table_name, num_rows FROM information_schema.tables"
    assert lake.sql(listing) == [
        ("default", "orders", 2),
        ("raw", "2024_events v1_2", 2),
        ("shop", "items", 2),
    ]
    assert digests(found) == before

    deltalake.write_deltalake(found / "Orders", pa.table({"id": [3]}), mode="append")
    assert "had 1 table already" in lake.run("register", found / "Orders")
    assert lake.sql(listing)[0] == ("default", "orders", 3)
    assert "no Delta table" in lake.run("register", found / "empty", status=1)

    shutil.rmtree(found)
    assert len(lake.sql(listing)) == 3
    assert lake.sql("SELECT count(*) FROM information_schema.columns") == [(3,)]


def test_a_purge_deletes_only_the_tables_files(lake):
    lake.create(t="id INT")
    lake.sql("INSERT INTO t VALUES (1)")
    folder = lake.path("t")
    (folder / "notes.txt").write_text("mine")
    lake.sql("DROP TABLE t PURGE")
    assert list(digests(folder)) == ["notes.txt"]
