"""What depends on listing a store: finding the log's end, and vacuum."""

import json

import pytest
from places import OBJECT_STORES, REMOTE, on, rows

MORE_THAN_A_PAGE = 1050


def vacuum(store, **arguments):
    return store.open().vacuum(0, enforce_retention_duration=False, full=True, **arguments)


@on(*REMOTE)
def test_small_pages_hide_no_commit_and_no_file(store):
    store = store.with_options(list_page_size=2)
    for number in range(13):
        store.write(rows([number], part=[f"a&b <{number % 4}>+%"]), partition_by="part")
    assert store.ids() == list(range(13))
    assert store.ids(version=4) == list(range(5))
    store.open().delete("id < 7")
    assert len(vacuum(store, dry_run=False)) == 7
    assert len(store.data_files()) == 6
    assert store.ids() == list(range(7, 13))


@on(*OBJECT_STORES)
def test_the_page_size_reaches_the_store(proxied):
    for number in range(3):
        proxied.write(rows([number]))
    counts = []
    for size in (1000, 1):
        proxied.proxy.plan()
        proxied.with_options(list_page_size=size).open()
        counts.append(len(proxied.proxy.requests()))
    assert counts[1] >= counts[0] + 5


def test_a_log_of_over_a_thousand_commits_is_read_to_its_end(store):
    store.write(rows([0]), configuration={"delta.checkpointInterval": "5000"})
    store.plant(
        {
            f"_delta_log/{version:020}.json": json.dumps(
                {"txn": {"appId": f"app {version}", "version": version}}
            ).encode()
            for version in range(1, MORE_THAN_A_PAGE)
        }
    )
    store.write(rows([1]))
    table = store.open()
    assert table.version() == MORE_THAN_A_PAGE
    assert all(table.transaction_version(f"app {n}") == n for n in range(1, MORE_THAN_A_PAGE))
    assert store.ids() == [0, 1]


def test_vacuum_deletes_over_a_thousand_files(store):
    store.write(rows([1]))
    live = store.data_files()
    leftovers = [f"left-{number:04}.parquet" for number in range(MORE_THAN_A_PAGE)]
    store.plant(dict.fromkeys(leftovers, b""))
    assert store.open().vacuum(full=True) == []
    assert sorted(vacuum(store, dry_run=False)) == leftovers
    assert store.data_files() == live
    assert store.ids() == [1]


@pytest.mark.filterwarnings("ignore:.notes.txt. is no file")
def test_vacuum_spares_neighbours_inner_tables_and_other_files(store):
    others = [store.named(store.name + suffix) for suffix in ("2", "-old", ".bak", "/inner")]
    for other in others:
        other.write(rows([7]))
    store.write(rows([1], part=["a"]), partition_by="part")
    (old,) = (add["path"] for add in store.actions(0, "add"))
    store.write(rows([2], part=["b"]), mode="overwrite")
    spared = {"notes.txt": b"x", "_own/file.parquet": b"x", "part=a/.hidden.parquet": b"x"}
    store.plant(spared)
    before = store.files()
    assert vacuum(store) == [old]
    assert store.files() == before
    assert vacuum(store, dry_run=False) == [old]
    assert set(before) - set(store.files()) == {old}
    assert [place.ids() for place in (store, *others)] == [[2], [7], [7], [7], [7]]


def test_markers_of_folders_are_not_files(store):
    markers = ["", "_delta_log/", "part=a/", "part=empty/", "looks.parquet/"]
    store.plant(dict.fromkeys(markers, b""))
    store.write(rows([1], part=["a"]), partition_by="part")
    store.write(rows([2], part=["a"]), mode="overwrite")
    assert vacuum(store, dry_run=False) == [store.actions(0, "add")[0]["path"]]
    assert store.ids() == [2]
    assert store.open().verify()["problems"] == []
