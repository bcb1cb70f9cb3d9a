"""Fluvial and `deltalake` share tables, given the same URI and options."""

import deltalake
import pyarrow as pa
import pytest
from places import OBJECT_STORES, on, rows

import fluvial

pytestmark = on(*OBJECT_STORES)
VALUES = ["a b", "100%", "a+b", "a?b#c", "a&b=c", "a:b", "a/b", "日本語", None]


def read(library, store):
    table = library.DeltaTable(store.uri, storage_options=store.options)
    return sorted(pa.table(table.scan()).to_pylist(), key=lambda row: row["id"])


@pytest.mark.parametrize("name", ["lake/table", "a lake/é=1"], ids=["plain", "awkward"])
@pytest.mark.parametrize(
    ("first", "second"), [(fluvial, deltalake), (deltalake, fluvial)], ids=["ours", "theirs"]
)
def test_each_goes_on_with_the_others_table(store, name, first, second):
    store = store.named(name)
    data = rows(range(len(VALUES)), part=VALUES)
    first.write_deltalake(store.uri, data, partition_by="part", storage_options=store.options)
    first.DeltaTable(store.uri, storage_options=store.options).create_checkpoint()
    assert read(second, store) == data.to_pylist()

    table = second.DeltaTable(store.uri, storage_options=store.options)
    merge = table.merge(rows([0, 20], part=["new", "a b"]), "s.id = t.id", "s", "t")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()
    table.delete("id = 1")
    table.create_checkpoint()
    expected = [{"id": 0, "part": "new"}, *data.to_pylist()[2:], {"id": 20, "part": "a b"}]
    assert read(first, store) == expected

    table = first.DeltaTable(store.uri, storage_options=store.options)
    table.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
    assert len(store.data_files()) == len(expected)
    assert read(first, store) == read(second, store) == expected


def test_deltalake_reads_our_deletion_vectors(store):
    store.write(
        rows([1, 2], part=["a", "a"]), configuration={"delta.enableDeletionVectors": "true"}
    )
    store.open().delete("id = 1")
    assert store.files(".bin")
    assert read(deltalake, store) == [{"id": 2, "part": "a"}]
