"""What is particular to SQLite's files and PostgreSQL's connections."""

import select
import socket
import sqlite3
import subprocess
import threading
from contextlib import closing, suppress

import pytest
from lakes import MANAGED, Lake, digests

from fluvial import Catalog
from fluvial.exceptions import DeltaError
from stores.postgres import PASSWORD
from stores.processes import LOOPBACK


def test_a_file_of_another_kind_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database, though long enough for a header\n" * 9)
    with closing(sqlite3.connect(tmp_path / "theirs.db")) as theirs:
        theirs.execute("CREATE TABLE people (name)")
    before = digests(tmp_path)
    for name in before:
        with pytest.raises(DeltaError, match="is not a Fluvial catalog"):
            Catalog(tmp_path / name)
    for uri in (tmp_path, tmp_path / "missing/lake.db"):
        with pytest.raises(DeltaError, match="a folder that exists"):
            Catalog(uri)
    with pytest.raises(DeltaError, match="a local file"):
        Catalog("s3://bucket/lake.db")
    assert digests(tmp_path) == before


def test_a_copy_of_the_folder_is_a_lake_of_its_own(tmp_path):
    (tmp_path / "first").mkdir()
    first = Lake(str(tmp_path / "first/lake.db"), tmp_path)
    first.sql(f"CREATE TABLE t TBLPROPERTIES ({MANAGED}) AS SELECT 1 AS id")
    subprocess.run(["cp", "-r", tmp_path / "first", tmp_path / "second"], check=True)
    second = Lake(str(tmp_path / "second/lake.db"), tmp_path)
    second.sql("INSERT INTO t VALUES (2)")
    assert (first.sql("FROM t"), second.sql("FROM t")) == ([(1,)], [(1,), (2,)])
    first.run("verify", "t")


def test_a_backup_in_a_copy_of_the_folder_restores_the_copys_tables(tmp_path):
    (tmp_path / "first").mkdir()
    first = Lake(str(tmp_path / "first/lake.db"), tmp_path)
    first.create(t="id INT")
    first.run("backup-catalog", "backup")
    subprocess.run(["cp", "-r", tmp_path / "first", tmp_path / "second"], check=True)
    for catalog, folder in (("second/new.db", "second"), ("elsewhere.db", "first")):
        restored = Lake(str(tmp_path / catalog), tmp_path)
        assert f"under {tmp_path / folder}." in restored.run("restore-catalog", "backup")
        assert restored.path("t").is_relative_to(tmp_path / folder)


def test_a_mistyped_catalog_is_neither_made_nor_backed_up(tmp_path):
    for command in (["backup-catalog", "backup"], ["show", "t"]):
        done = subprocess.run(
            ["fluvial", *command, "--catalog=lak.db"],
            cwd=tmp_path,
            capture_output=True,
            check=False,
        )
        assert b"there is no catalog lak.db" in done.stderr
    assert digests(tmp_path) == {}
    with pytest.raises(DeltaError, match="never been used"):
        Catalog(tmp_path / "lak.db").backup(tmp_path / "backup")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda uri: uri.replace(PASSWORD, PASSWORD + "-wrong"), "Check the user"),
        (lambda uri: uri + "-missing", "has that database"),
        (lambda uri: uri + "?no_such_option=1", "malformed"),
        (lambda uri: uri.replace(f":{PASSWORD}", "") + f"?password={PASSWORD}x", "Check the user"),
    ],
)
def test_a_failed_connection_says_why_and_shows_no_password(postgres, change, message):
    with pytest.raises(DeltaError, match=message) as raised:
        Catalog(change(postgres.uri()))
    assert PASSWORD not in str(raised.value)


def test_postgres_has_no_place_for_tables_until_it_is_given_one(postgres):
    with pytest.raises(DeltaError, match="ALTER CATALOG SET LOCATION"):
        Catalog(postgres.new_database()).sql("CREATE TABLE t (id INT)")


def test_a_catalog_outlives_a_crash_of_its_server(postgres, tmp_path):
    lake = Lake.on(postgres, tmp_path)
    lake.create(t="id INT")
    lake.sql("INSERT INTO t VALUES (1)")
    postgres.crash()
    try:
        with pytest.raises(ConnectionError, match="Check that the server runs"):
            lake.sql("INSERT INTO t VALUES (2)")
    finally:
        postgres.start()
    lake.sql("INSERT INTO t VALUES (3)")
    assert lake.sql("FROM t") == [(1,), (3,)]
    lake.run("verify", "t")


class CommitCutter:
    """A relay that, once armed, cuts a connection at the COMMIT of a lake version."""

    def __init__(self, port, delivers):
        self.listener = socket.create_server((LOOPBACK, 0))
        self.port, self.delivers, self.is_armed = port, delivers, False
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while client := self.listener.accept()[0]:
                threading.Thread(target=self.relay, args=(client,), daemon=True).start()

    def relay(self, client):
        with client, socket.create_connection((LOOPBACK, self.port)) as server:
            makes_version = False
            while (ready := select.select([client, server], [], [])[0][0]) and (
                data := ready.recv(1 << 16)
            ):
                makes_version |= self.is_armed and b"INTO fluvial_lake_versions" in data
                if makes_version and b"COMMIT\0" in data:
                    self.is_armed = False
                    if self.delivers:
                        server.sendall(data)
                        server.recv(1 << 16)
                    return
                (server if ready is client else client).sendall(data)


@pytest.mark.parametrize("delivers", [True, False])
def test_a_commit_whose_reply_is_lost_is_made_once(postgres, tmp_path, delivers):
    lake, cutter = Lake.on(postgres, tmp_path), CommitCutter(postgres.port, delivers)
    lake.create(t="id INT")
    with cutter.listener:
        port = cutter.listener.getsockname()[1]
        catalog = Catalog(lake.uri.replace(f":{postgres.port}/", f":{port}/"))
        cutter.is_armed = True
        catalog.sql("INSERT INTO t VALUES (1)")
        assert not cutter.is_armed
    assert lake.sql("FROM t") == [(1,)]
    lake.run("verify", "t")
