"""Users' text stays text on its way through URLs, signatures and listings."""

import pickle
from urllib.parse import unquote

import pytest
from places import REMOTE, ids_of, on, rows

import fluvial
from fluvial.exceptions import DeltaError

VALUES = [
    *("a b", "100%", "%41", "%2F", "a+b", "a?b=c", "a#b", "a&b", "a=b", "a;b,c", "a:b", "a/b"),
    *("a\\b", ".", "..", "../up", "dot.", "space ", " space", "<a>\"'&amp;", "*~!$()@[]{}^`|"),
    *(
        "é",
        "e\u0301",
        "日本語",
        "🦆",
        "\u2028",
        "tab\t",
        "line\nfeed",
        "return\r",
        "\x01\x7f",
    ),
    *("Case", "case", "_hidden", None),
]
NAMES = [
    *("a b", "100%", "%41%2F", "a+b", "a?b=c#d", "a&b;c,d", "<a>\"'&amp;", "*~!$()@[]{}^`|"),
    *("é日本語🦆", "a..b", "space ", "tab\treturn\rline\nfeed", "_table/.table"),
]


def live_and_vacuumed(store):
    """Takes the table of rows 1 and 2 through each kind of request."""
    table = store.open()
    table.delete("id = 1")
    table.create_checkpoint()
    gone = table.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
    return store.ids(), len(gone)


def test_awkward_partition_values_come_back_and_are_vacuumed(store):
    store = store if store.kind == "local" else store.with_options(list_page_size=5)
    data = rows(range(len(VALUES)), part=VALUES)
    store.write(data, partition_by="part")
    assert store.open().to_pyarrow_table().sort_by("id").equals(data)
    assert store.data_files() == sorted(unquote(add["path"]) for add in store.actions(0, "add"))
    # The emulator keeps what Azure would drop.
    assert [path for path in store.data_files() if "./" in path] == []

    store.write(data, mode="overwrite")
    table = store.open()
    gone = table.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
    assert len(gone) == len(VALUES)
    assert store.data_files() == sorted(unquote(add["path"]) for add in store.actions(1, "add"))
    assert store.open().to_pyarrow_table().sort_by("id").equals(data)


@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_a_table_lies_under_exactly_its_name(store, name):
    store = store.named(name)
    store.write(rows([1, 2], part=["a", "b"]), partition_by="part")
    assert live_and_vacuumed(store) == ([2], 1)
    assert len(store.data_files()) == 1
    assert store.named("").files() == [store.key(path) for path in store.files()]


@pytest.mark.parametrize("name", ["a:b", "a\\b", "dot."], ids=ascii)
def test_a_name_that_some_stores_lack_works_or_leaves_nothing(store, name):
    store = store.named(name)
    try:
        store.write(rows([1, 2], part=["a", "b"]), partition_by="part")
    except DeltaError:
        assert store.kind != "local"
        assert store.named("").files() == []
    else:
        assert store.kind != "azure" or name == "a:b"
        assert live_and_vacuumed(store) == ([2], 1)
        assert len(store.named("").files(".parquet")) == 2


# Azurite cannot list such a name.
@on("local", "s3", "hdfs")
def test_a_name_that_xml_cannot_hold_is_listed_and_deleted(store):
    store = store.named("control\x01\ufffe")
    store.write(rows([1, 2, 3], part=["a", "b", "c"]), partition_by="part")
    store.open().delete("id = 3")
    assert live_and_vacuumed(store) == ([2], 2)
    assert len(store.data_files()) == 1


@pytest.mark.parametrize("name", ["a/c/../b", "a/./b", "a//b"])
def test_dots_and_doubled_slashes_mean_what_they_do_in_a_path(store, name):
    store.named(name).write(rows([1]))
    assert store.named("a/b").ids() == [1]
    assert all(path.startswith("a/b/") for path in store.named("").files())


@on(*REMOTE)
@pytest.mark.parametrize("name", ["100%", "%41", "a?b", "a b"])
def test_the_uri_that_a_table_reports_leads_back_to_it(store, name):
    store = store.named(name)
    store.write(rows([1]))
    table = store.open()
    assert ids_of(pickle.loads(pickle.dumps(table))) == [1]
    assert ids_of(fluvial.DeltaTable(table.table_uri, storage_options=store.options)) == [1]


SPELLINGS = {
    "local": ["file://{uri}", "file:{uri}", "{uri}/"],
    "s3": ["s3a://{path}", "S3://{path}", "{uri}/"],
    "azure": [
        "azure://{path}",
        "abfs://{path}",
        "abfs://{bucket}@devstoreaccount1.dfs.core.windows.net/{name}",
        "abfss://{bucket}@devstoreaccount1.dfs.core.windows.net/{name}",
        "wasb://{bucket}@devstoreaccount1.blob.core.windows.net/{name}",
        "wasbs://{bucket}@devstoreaccount1.blob.core.windows.net/{name}",
        "{uri}/",
    ],
    "hdfs": ["hdfs://{address}/{name}", "{uri}/"],
}


@pytest.mark.parametrize(
    ("kind", "spelling"), [(kind, each) for kind in SPELLINGS for each in SPELLINGS[kind]]
)
def test_each_spelling_reaches_the_same_table(store, spelling):
    bucket, name = store.bucket.name, store.name
    parts = {"path": f"{bucket}/{name}", "address": store.bucket.uri.partition("://")[2]}
    uri = spelling.format(uri=store.uri, bucket=bucket, name=name, **parts)
    store.write(rows([1]))
    fluvial.write_deltalake(uri, rows([2]), mode="append", storage_options=store.options)
    table = fluvial.DeltaTable(uri, storage_options=store.options)
    assert table.vacuum(0, enforce_retention_duration=False, full=True) == []
    assert ids_of(table) == store.ids() == [1, 2]
