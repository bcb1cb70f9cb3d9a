"""Every operation on a table gives the same on each store."""

import io
import json
import random
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from places import ids_of, rows

import fluvial
from fluvial.exceptions import CommitFailedError, DeltaError, TableNotFoundError

VECTORS = {"delta.enableDeletionVectors": "true"}


def pairs(table):
    return sorted((row["id"], row["value"]) for row in table.to_pyarrow_table().to_pylist())


def parquet(table):
    sink = io.BytesIO()
    pq.write_table(table, sink)
    return sink.getvalue()


def test_a_table_is_absent_until_it_is_written(store):
    assert not fluvial.DeltaTable.is_deltatable(store.uri, store.options)
    with pytest.raises(TableNotFoundError):
        store.open()
    assert store.files() == []
    store.write(rows([1]), mode="error")
    assert fluvial.DeltaTable.is_deltatable(store.uri, store.options)
    with pytest.raises(DeltaError, match="already"):
        store.write(rows([2]), mode="error")
    assert store.ids() == [1]


def test_appends_and_overwrites_leave_what_the_log_says(store):
    store.write(rows([1, 2], part=["a", "b"]), partition_by="part")
    store.write(rows([3], part=["a"]))
    store.write(rows([4], part=["b"]), mode="overwrite", predicate="part = 'b'")
    assert store.ids() == [1, 3, 4]
    added = [add for version in range(3) for add in store.actions(version, "add")]
    stored = {path: len(store.read(path)) for path in store.data_files()}
    assert stored == {add["path"]: add["size"] for add in added}
    assert all(path.endswith((".parquet", ".json", ".crc")) for path in store.files())
    assert pq.read_table(io.BytesIO(store.read(added[-1]["path"])))["id"].to_pylist() == [4]


@pytest.mark.filterwarnings("ignore:the table.s protocol is now")
def test_a_refused_write_leaves_no_file(store):
    store.write(rows([1]))
    store.open().alter.add_constraint({"positive": "id > 0"})
    before = store.files()
    with pytest.raises(DeltaError, match="positive"):
        store.write([rows(range(1, 200_000)), rows([-1])], target_file_size=10_000)
    assert store.files() == before


@pytest.mark.parametrize("properties", [{}, VECTORS], ids=["rewriting", "vectors"])
def test_rows_are_deleted_updated_and_merged(store, properties):
    store.write(rows(range(6), value=list("abcdef")), configuration=properties)
    table = store.open()
    table.delete("id = 0")
    table.update(new_values={"value": "B"}, predicate="id = 1")
    merge = table.merge(rows([2, 3, 6], value=["C", None, "g"]), "source.id = target.id")
    merge = merge.when_matched_delete("source.value IS NULL").when_matched_update_all()
    merge.when_not_matched_insert_all().execute()
    assert pairs(store.open()) == [(1, "B"), (2, "C"), (4, "e"), (5, "f"), (6, "g")]
    assert bool(store.files(".bin")) == bool(properties)
    assert table.verify()["problems"] == []


def test_the_change_feed_tells_each_change(store):
    store.write(rows([1, 2]), configuration={"delta.enableChangeDataFeed": "true"})
    table = store.open()
    table.update({"id": "3"}, predicate="id = 2")
    table.delete("id = 1")
    changes = pa.table(store.open().load_cdf(1)).to_pylist()
    assert sorted((row["_commit_version"], row["_change_type"], row["id"]) for row in changes) == [
        (1, "update_postimage", 3),
        (1, "update_preimage", 2),
        (2, "delete", 1),
    ]


@pytest.mark.parametrize("policy", ["classic", "v2"])
def test_a_checkpoint_stands_for_the_commits_before_it(store, policy):
    properties = {"delta.checkpointInterval": "3", "delta.checkpointPolicy": policy}
    store.write(rows([0]), configuration=properties)
    for number in range(1, 8):
        store.write(rows([number]))
    assert json.loads(store.read("_delta_log/_last_checkpoint"))["version"] == 6
    for version in range(6):
        store.remove(f"_delta_log/{version:020}.json")
    assert store.ids() == list(range(8))
    store.remove("_delta_log/_last_checkpoint")
    assert store.ids() == list(range(8))


def test_log_cleanup_deletes_only_what_has_expired(store):
    store.write(rows([0]), configuration={"delta.enableInCommitTimestamps": "true"})
    # A store's own times cannot be set back, so these commits say themselves that they are old.
    first = [json.loads(line) for line in store.read(f"_delta_log/{0:020}.json").splitlines()]
    store.remove(f"_delta_log/{0:020}.crc")
    for version in range(4):
        info = {"commitInfo": {"inCommitTimestamp": 1_600_000_000_000 + version}}
        lines = map(json.dumps, [info, *(first[1:] if version == 0 else [])])
        store.plant({f"_delta_log/{version:020}.json": "\n".join(lines).encode()})
    store.write(rows([4]))
    store.open(version=2).create_checkpoint()
    store.open().cleanup_metadata()
    assert store.files(".json") == [f"_delta_log/{version:020}.json" for version in (2, 3, 4)]
    assert store.ids() == [0, 4]


def test_old_versions_are_read_by_number_and_by_time(store):
    for number in range(3):
        store.write(rows([number]), mode="overwrite")
    table = store.open()
    history = list(table.history())
    assert [commit["version"] for commit in history] == [2, 1, 0]
    for commit in history:
        assert store.ids(version=commit["version"]) == [commit["version"]]
        table.load_as_version(datetime.fromtimestamp(commit["timestamp"] / 1000, UTC))
        assert ids_of(table) == [commit["version"]]
    with pytest.raises(DeltaError, match="version 3"):
        store.open(version=3)


def test_an_open_table_follows_other_writers_and_meets_their_conflicts(store):
    store.write(rows([1, 2]))
    table = store.open()
    store.open().delete("id = 1")
    before = store.files()
    with pytest.raises(CommitFailedError):
        table.delete("id = 2")
    assert store.files() == before
    fluvial.write_deltalake(table, rows([3]), mode="append")
    assert (table.version(), ids_of(table)) == (2, [2, 3])


def test_a_table_that_was_made_anew_is_not_taken_for_the_old_one(store):
    store.write(rows([1]))
    table = store.open()
    for path in store.files():
        store.remove(path)
    store.write(rows([2]))
    with pytest.raises(CommitFailedError):
        table.delete("id = 1")
    table.update_incremental()
    assert ids_of(table) == [2]


def test_optimize_and_restore_keep_the_rows(store):
    for number in range(4):
        store.write(rows([number, number + 10]))
    table = store.open()
    table.optimize.compact()
    assert len(table.file_uris()) == 1
    table.optimize.z_order(["id"])
    assert store.ids() == [0, 1, 2, 3, 10, 11, 12, 13]
    table.restore(1)
    assert store.ids() == [0, 1, 10, 11]


def test_a_folder_of_parquet_files_is_converted(store):
    files = {"year=2024/a b.parquet": [1, 2], "year=2025/100%.parquet": [3]}
    store.plant({path: parquet(rows(ids)) for path, ids in files.items()} | {"_SUCCESS": b""})
    store.plant({"year=2026/": b""})
    store.command("convert", store.uri)
    table = store.open()
    assert ids_of(table) == [1, 2, 3]
    assert table.to_pyarrow_table(filters="year = 2025").to_pylist() == [{"id": 3, "year": 2025}]


def test_a_missing_file_is_reported_and_repaired(store):
    for number in range(3):
        store.write(rows([number]))
    lost = store.actions(1, "add")[0]["path"]
    store.remove(lost)
    table = store.open()
    with pytest.raises(FileNotFoundError, match=lost):
        ids_of(table)
    assert [each["location"] for each in table.verify()["problems"]] == [f"{store.uri}/{lost}"]
    assert table.repair()["files_removed"] == [lost]
    assert store.ids() == [0, 2]
    assert store.open().verify()["problems"] == []


@pytest.mark.parametrize("length", [0, 100, 100_000], ids=["empty", "shorter", "longer"])
def test_a_file_of_another_size_than_the_logs_gives_no_rows(store, length):
    store.write(rows([1]))
    (path,) = store.data_files()
    store.plant({path: store.read(path).ljust(length, b"\0")[:length]})
    with pytest.raises(DeltaError, match=path):
        store.ids()
    assert len(store.open().verify(read_data=False)["problems"]) == 1


@pytest.mark.parametrize("where", ["same bucket", "other bucket", "local disk"])
def test_a_clone_shares_files_and_changes_apart(store, where, tmp_path):
    store = store.named("a source 100%")
    data = rows([1, 2, 3], part=["a b", "a b", "c%"])
    store.write(data, partition_by="part", configuration=VECTORS)
    source = store.open()
    source.delete("id = 1")
    before = store.contents()
    target = {
        "same bucket": store.named("clone").uri,
        "other bucket": store.in_new_bucket().uri,
        "local disk": tmp_path,
    }[where]
    clone = source.clone(target, storage_options=store.options)
    assert ids_of(clone) == [2, 3]
    clone.delete("id = 2")
    clone.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
    assert ids_of(fluvial.DeltaTable(target, storage_options=store.options)) == [3]
    assert store.contents() == before


def test_a_large_file_is_written_in_parts_and_read_in_ranges(store):
    bits = random.Random(1)
    data = rows(range(30_000), noise=[bits.randbytes(1000) for _ in range(30_000)])
    store.write(data)
    (path,) = store.data_files()
    content = store.read(path)
    assert len(content) > 30_000_000
    assert pq.read_table(io.BytesIO(content)).equals(data)
    assert store.open().to_pyarrow_table().equals(data)
    assert store.ids() == list(range(30_000))


def test_a_table_can_fill_its_bucket(store):
    store = store.named("")
    store.write(rows([1, 2], part=["a", "b"]), partition_by="part")
    table = store.open()
    table.delete("id = 1")
    table.create_checkpoint()
    assert len(table.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)) == 1
    assert [path.partition("/")[0] for path in store.data_files()] == ["part=b"]
    assert ids_of(fluvial.DeltaTable(f"{store.uri}/", storage_options=store.options)) == [2]


def test_manifests_name_the_live_files(store):
    store.write(rows([1]))
    store.write(rows([2]), mode="overwrite")
    table = store.open()
    table.generate()
    (line,) = store.read("_symlink_format_manifest/manifest").decode().splitlines()
    assert line.removeprefix("file:") == table.file_uris()[0]
