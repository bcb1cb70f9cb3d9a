"""Damage to a log or to the catalog, and the ways back."""

import json
import os
import shutil

import deltalake
import pytest
from lakes import MANAGED, Lake, digests, tuples

from fluvial import Catalog, DeltaTable
from fluvial.exceptions import DeltaError, DeltaWarning

NEWEST = 8
pytestmark = pytest.mark.filterwarnings("ignore::fluvial.exceptions.DeltaWarning")


def make_history(lake, properties=""):
    """Returns the log's folder."""
    lake.sql(
        f"""CREATE TABLE t TBLPROPERTIES (delta.checkpointInterval = 3 {properties})
            AS SELECT range AS id FROM range(3);
        INSERT INTO t VALUES (3);
        ALTER TABLE t SET TBLPROPERTIES ({MANAGED});
        ALTER TABLE t ADD PRIMARY KEY (id);
        DELETE FROM t WHERE id = 1;
        UPDATE t SET id = 20 WHERE id = 2;
        OPTIMIZE t;
        INSERT INTO t VALUES (4);
        INSERT INTO t VALUES (5)"""
    )
    return lake.path("t") / "_delta_log"


def versions_of(catalog, first=0, last=NEWEST):
    return [tuples(catalog.table("t", version).scan()) for version in range(first, last + 1)]


def commits_in(log):
    return {name: digest for name, digest in digests(log).items() if name[20:] == ".json"}


def taken_over(lake):
    """A new catalog, which has nothing to go by but what storage has."""
    other = Catalog(lake.folder / "other.db")
    assert other.register(lake.path("t"), take_over=True)["names"] == ["default.t"]
    return other


V2 = ", delta.checkpointPolicy = 'v2', delta.enableDeletionVectors = true"


@pytest.mark.parametrize("properties", ["", V2], ids=["plain", "v2"])
def test_a_deleted_log_comes_back_with_every_version(lake, properties):
    log = make_history(lake, properties)
    rows, commits, names = versions_of(lake.catalog), commits_in(log), set(digests(log))
    assert len(commits) == NEWEST + 1
    shutil.rmtree(log)
    assert "is missing" in lake.run("verify", "t", status=1)
    assert versions_of(Catalog(lake.uri)) == rows

    assert f"up to version {NEWEST}" in lake.run("rebuild-log", "t")
    assert commits_in(log) == commits
    assert properties or set(digests(log)) == names
    lake.run("verify", "t")
    assert "Wrote 0 files" in lake.run("rebuild-log", "t")
    assert versions_of(taken_over(lake)) == rows


@pytest.mark.parametrize("properties", ["", V2], ids=["plain", "v2"])
def test_a_log_that_was_cleaned_up_comes_back_from_its_checkpoint(lake, properties):
    lake.sql(f"CREATE TABLE t (id INT) TBLPROPERTIES (delta.checkpointInterval = 3 {properties})")
    lake.sql("INSERT INTO t VALUES (1);" * 4)
    log = lake.path("t") / "_delta_log"
    for file in log.rglob("*"):
        os.utime(file, (0, 0))
    lake.sql(f"ALTER TABLE t SET TBLPROPERTIES ({MANAGED});" + "INSERT INTO t VALUES (2);" * 3)
    lake.catalog.table("t").cleanup_metadata()
    commits, rows = commits_in(log), versions_of(lake.catalog, first=3)
    assert min(commits) == f"{3:020}.json"
    shutil.rmtree(log)
    assert lake.catalog.table("t").rebuild_log()["version"] == NEWEST
    assert commits_in(log) == commits
    lake.run("verify", "t")
    assert versions_of(taken_over(lake), first=3) == rows


def test_writers_go_on_while_the_log_is_gone(lake):
    log = make_history(lake)
    shutil.rmtree(log)
    lake.sql("INSERT INTO t VALUES (6); INSERT INTO t VALUES (7)")
    assert lake.catalog.table("t").vacuum(0, enforce_retention_duration=False, full=True) != []
    lake.run("rebuild-log", "t")
    assert versions_of(taken_over(lake), last=10) == versions_of(lake.catalog, last=10)


@pytest.mark.parametrize("name", [f"{4:020}.json", f"{6:020}.checkpoint.parquet", f"{8:020}.crc"])
def test_an_edited_log_file_is_found_and_replaced(lake, name):
    file = make_history(lake) / name
    rows = versions_of(lake.catalog)
    # Valid, and without the checksum that would give it away.
    edited = b'{"commitInfo":{"operation":"NOTHING"}}\n'
    file.write_bytes(edited if file.suffix != ".crc" else file.with_stem(f"{7:020}").read_bytes())
    assert name in lake.run("verify", "t", status=1)
    lake.run("rebuild-log", "t")
    lake.run("verify", "t")
    assert versions_of(taken_over(lake)) == rows


def test_a_commit_that_the_catalog_did_not_ratify_is_not_read_and_stops_writers(lake):
    log = make_history(lake)
    rows, forged = lake.sql("FROM t"), log / f"{NEWEST + 1:020}.json"
    added = json.loads((log / f"{NEWEST:020}.json").read_text().splitlines()[-1])["add"]
    forged.write_text(json.dumps({"remove": {"path": added["path"], "dataChange": True}}) + "\n")
    assert forged.name in lake.run("verify", "t", status=1)
    assert "5" in lake.run("show", "t")
    assert forged.name in lake.run("sql", "-c", "INSERT INTO t VALUES (6)", status=1)
    forged.unlink()
    assert lake.sql("FROM t") == rows


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM fluvial_log_files WHERE version = 4",
        "UPDATE fluvial_log_files SET bytes = (SELECT bytes FROM fluvial_log_files "
        "WHERE version = 7) WHERE version = 4",
        "UPDATE fluvial_log_files SET (bytes, digest, size) = (SELECT bytes, digest, size "
        "FROM fluvial_log_files WHERE version = 7) WHERE version = 4",
    ],
    ids=["deleted", "edited", "rehashed"],
)
def test_damage_to_the_catalogs_copy_is_found_and_not_spread(lake, statement):
    log = make_history(lake)
    files = digests(log)
    lake.tamper(statement)
    assert "from a backup" in lake.run("verify", "t", status=1)
    assert "from a backup" in lake.run("rebuild-log", "t", status=1)
    assert digests(log) == files


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_backup_restores_into_either_database_with_the_commits_since(lake, postgres, kind):
    make_history(lake)
    lake.sql("CREATE SCHEMA s; CREATE VIEW s.v AS SELECT max(id) FROM t")
    lake.create(child="id BIGINT REFERENCES t")
    rows, version = versions_of(lake.catalog), lake.catalog.snapshot().version()
    lake.run("backup-catalog", "monday")
    assert "replaces no file" in lake.run("backup-catalog", "monday", status=1)
    assert "replaces nothing" in lake.run("restore-catalog", "monday", status=1)
    with pytest.raises(DeltaError, match="is a backup"):
        Catalog(lake.folder / "monday")
    lake.sql("BEGIN; INSERT INTO t VALUES (99); INSERT INTO child VALUES (99); COMMIT")

    uri = postgres.new_database() if kind == "postgres" else str(lake.folder / "new.db")
    restored = Lake(uri, lake.folder)
    assert "default.t was at version 8" in restored.run("restore-catalog", "monday")
    assert restored.sql("FROM s.v, child") == [(99, 99)]
    assert tuples(restored.catalog.snapshot(version).sql("FROM s.v")) == [(20,)]
    assert versions_of(restored.catalog) == rows
    with pytest.raises(DeltaError, match="cannot go"):
        restored.sql("DELETE FROM t")
    restored.run("verify", "t")


def test_a_backup_stands_in_for_both_the_catalog_and_the_log(lake):
    log = make_history(lake)
    commits = commits_in(log)
    lake.catalog.backup(lake.folder / "backup")
    shutil.rmtree(log)
    restored = Catalog(lake.folder / "new.db")
    with pytest.warns(DeltaWarning, match="lacks the log"):
        restored.restore(lake.folder / "backup")
    restored.table("t").rebuild_log()
    assert commits_in(log) == commits


def test_a_catalog_that_is_behind_storage_writes_nothing_until_it_is_told(lake):
    make_history(lake)
    tuples(taken_over(lake).sql("INSERT INTO t VALUES (6)"))
    assert "--adopt-newer" in lake.run("sql", "-c", "INSERT INTO t VALUES (7)", status=1)
    assert "--adopt-newer" in lake.run("vacuum", "t", "--execute", status=1)
    assert "--adopt-newer" in lake.run("sql", "-c", "DROP TABLE t PURGE", status=1)
    with pytest.warns(DeltaWarning, match="may be stale"):
        lake.catalog.table("t")
    lake.run("rebuild-log", "t", "--adopt-newer")
    lake.sql("INSERT INTO t VALUES (7)")
    assert lake.sql("FROM t WHERE id BETWEEN 6 AND 7") == [(6,), (7,)]


def displace(lake, table):
    """Puts another table at as high a version in its folder."""
    path = lake.path(table)
    shutil.rmtree(path)
    lake.sql(f"CREATE TABLE delta.`{path}` (other INT)")
    lake.sql(f"INSERT INTO delta.`{path}` VALUES (100);" * NEWEST)
    return path


def test_another_table_in_its_folder_is_never_harmed(lake):
    make_history(lake)
    lake.catalog.backup(lake.folder / "backup")
    files = digests(path := displace(lake, "t"))
    for command in (["verify", "t"], ["rebuild-log", "t", "--adopt-newer"], ["register", path]):
        assert "another table than default.t" in lake.run(*command, status=1)
    with pytest.raises(DeltaError, match="another table"):
        lake.sql("DROP TABLE t PURGE")
    restored = Lake(str(lake.folder / "new.db"), lake.folder)
    assert "default.t is left out" in restored.run("restore-catalog", "backup")
    assert restored.catalog.register(path)["names"] == ["default.t"]
    assert digests(path) == files


def test_an_earlier_lake_version_gives_no_other_tables_rows(lake):
    make_history(lake)
    snapshot = lake.catalog.snapshot()
    lake.sql("ALTER TABLE t DROP FEATURE catalogManaged")
    displace(lake, "t")
    with pytest.raises(DeltaError, match="has since taken the place"):
        snapshot.table("t")


def test_a_table_that_another_catalog_has_gone_on_with_is_not_purged(lake):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id")
    other = taken_over(lake)
    other.sql(f"ALTER TABLE t SET TBLPROPERTIES ({MANAGED})")
    with pytest.raises(DeltaError, match="only its catalog"):
        lake.sql("DROP TABLE t PURGE")
    assert tuples(other.sql("FROM t")) == [(1,)]


def test_a_dropped_table_comes_back_with_what_happened_to_it_since(lake):
    lake.create(t="id INT")
    path, other = lake.path("t"), taken_over(lake)
    lake.sql("DROP TABLE t")
    other.sql("INSERT INTO t VALUES (1)")
    with pytest.raises(DeltaError, match="only its catalog"):
        lake.sql(f"CREATE TABLE t LOCATION '{path}'")
    other.sql("ALTER TABLE t DROP FEATURE catalogManaged; INSERT INTO t VALUES (2)")
    lake.sql(f"CREATE TABLE t LOCATION '{path}'; INSERT INTO t VALUES (3)")
    assert lake.sql("FROM t") == tuples(DeltaTable(path).scan()) == [(1,), (2,), (3,)]


def test_a_new_catalog_tells_of_half_a_transaction_and_of_orphans(lake):
    lake.create(a="id INT PRIMARY KEY", b="id INT REFERENCES a")
    lake.catalog.backup(lake.folder / "backup")
    lake.sql("BEGIN; INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); COMMIT")
    for file in lake.path("a").glob(f"_delta_log/{1:020}.*"):
        file.unlink()
    half = "version 1 of default.b is part of a transaction whose version 1 of default.a is lost"
    restored, fresh = (Lake(str(lake.folder / name), lake.folder) for name in ("x.db", "y.db"))
    assert half in restored.run("restore-catalog", "backup")
    printed = fresh.run("register", "lake-tables", "--take-over", status=1)
    assert half in printed
    assert "id = 1 breaks" in printed


def test_a_take_over_gives_a_name_that_two_tables_have_had_to_neither(lake):
    lake.create(t="id INT")
    lake.sql("DROP TABLE t")
    lake.create(t="id INT")
    found = Catalog(lake.folder / "new.db").register(lake.folder / "lake-tables", take_over=True)
    assert found["names"] == ["default.t-1", "default.t-2"]


def test_a_table_that_has_left_is_plain_delta(lake):
    path = make_history(lake).parent
    rows = versions_of(lake.catalog)
    with pytest.raises(deltalake.exceptions.DeltaError):
        deltalake.DeltaTable(path).to_pyarrow_table()
    lake.sql("ALTER TABLE t DROP FEATURE catalogManaged")
    assert tuples(deltalake.DeltaTable(path).to_pyarrow_table()) == rows[-1]
    assert [tuples(DeltaTable(path, version).scan()) for version in range(NEWEST + 1)] == rows
    deltalake.DeltaTable(path).delete("id = 0")
    assert lake.sql("FROM t") == rows[-1][1:]
    lake.run("verify", path)
