"""Nobody gets out of a table's folder, or at its log."""

import json
from urllib.parse import quote

import pytest
from shops import API, MANAGED, parquet_of, removal_of, send

from fluvial.exceptions import DeltaError

OUTSIDE = [
    "../secret/{file}",
    "a/../../secret/{file}",
    "./../secret/{file}",
    "..//secret/{file}",
    "..\\secret\\{file}",
    "a\\..\\..\\secret\\{file}",
    ".. /secret/{file}",
    ".../secret/{file}",
    "x=1/../../secret/{file}",
    "_change_data/../../secret/{file}",
    "../open/../secret/{file}",
    "{secret}/{file}",
    "/{secret}/{file}",
    "file://{secret}/{file}",
    "..\t/secret/{file}",
    "a.parquet\0/../../secret/{file}",
    "\udcc0\udcae\udcc0\udcae/secret/{file}",
]
IN_LOG = [
    "_delta_log/00000000000000000002.json",
    "_delta_log/00000000000000000001.checkpoint.parquet",
    "_DELTA_LOG/00000000000000000001.checkpoint.parquet",
    "_delta_log./00000000000000000001.checkpoint.parquet",
    "_delta_log/_sidecars/a.parquet",
    "_change_data/../_delta_log/a.parquet",
    "./_delta_log/a.parquet",
    "x=1/_delta_log/00000000000000000000.checkpoint.parquet",
    "_symlink_format_manifest/a.parquet",
    "notes.txt",
    "",
]


@pytest.fixture
def tables(any_shop):
    any_shop.sql(
        f"""CREATE TABLE secret AS SELECT 42::BIGINT AS id;
        CREATE TABLE open (id BIGINT) {MANAGED}; INSERT INTO open VALUES (1)"""
    )
    [add] = any_shop.actions_of("secret", 0, "add")
    return any_shop, any_shop.user("SELECT, MODIFY ON open"), any_shop.id_of("open"), add


def files_of(shop, table):
    return shop.send("GET", f"/tables/{shop.id_of(table)}/files", deep="true")["files"]


def escapings(path):
    raw = path.encode(errors="surrogateescape")
    return {quote(raw), quote(raw, safe=""), "".join(f"%{byte:02x}" for byte in raw)}


def test_a_path_outside_is_refused_however_it_is_spelled(tables):
    shop, writer, table, add = tables
    before = files_of(shop, "open"), files_of(shop, "secret")
    for pattern in OUTSIDE:
        path = pattern.format(file=add["path"], secret=shop.location_of("secret"))
        for escaped in escapings(path):
            for method, route, body in [
                ("GET", "file?path=", None),
                ("GET", "file-info?path=", None),
                ("GET", "files?deep=true&folder=", None),
                ("PUT", "file?path=", b"x"),
            ]:
                target = f"{API}/tables/{table}/{route}{escaped}"
                assert send(shop.server, method, target, writer.token, body).status == 403, target
            for kind in ("add", "cdc"):
                assert writer.commit(table, {kind: add | {"path": escaped}}).status == 403, escaped
    # Escaped twice, it is a name like any other.
    twice = quote(quote(f"../secret/{add['path']}", safe="").replace("..", "%2e%2e"))
    assert (
        send(shop.server, "GET", f"{API}/tables/{table}/file?path={twice}", writer.token).status
        == 404
    )
    assert (files_of(shop, "open"), files_of(shop, "secret")) == before


def test_a_commit_cannot_name_what_other_readers_would_look_for_elsewhere(tables):
    shop, writer, table, secret = tables
    content = parquet_of(id=[2])
    for folder in ("file:", "s3:b/", "..?x=1/", "..#x=1/"):
        assert writer.commit(table, {"add": writer.upload(table, content, folder)}).status == 403
    add = writer.upload(table, content)
    vector = {"offset": 1, "sizeInBytes": 34, "cardinality": 1}
    for kind, place in [
        ("p", shop.location_of("secret") + "/v.bin"),
        ("u", "../secret" + "0" * 20),
    ]:
        vector |= {"storageType": kind, "pathOrInlineDv": place}
        assert writer.commit(table, {"add": add | {"deletionVector": vector}}).status == 403
    removal = secret | {"path": f"../secret/{secret['path']}"}
    assert "not in the table" in writer.commit(table, removal_of(removal))["message"]
    disguised = json.dumps({"add": removal}, separators=(",", ":"))
    assert writer.commit(table, disguised.replace('"add"', r'"\u0061dd"')).status == 400
    assert writer.commit(table, disguised.replace('"path"', r'"p\u0061th"')).status == 403
    assert shop.sql("FROM open") == [(1,)]


def test_a_writer_cannot_touch_the_log_or_replace_a_file(tables):
    shop, writer, table, _ = tables
    before = files_of(shop, "open")
    for path in IN_LOG:
        assert writer.send("PUT", f"/tables/{table}/file", b"x", path=path).status == 403, path
    [add] = shop.actions_of("open", 1, "add")
    for content in (b"x", bytes(9 << 20)):
        assert writer.send("PUT", f"/tables/{table}/file", content, path=add["path"]).status == 409
    log = next(file for file in before if file["name"].endswith("1.json"))
    assert (
        writer.commit(table, {"add": add | {"path": log["name"], "size": log["size"]}}).status
        == 403
    )
    assert files_of(shop, "open") == before


def test_a_link_leads_nowhere(shop):
    shop.sql("CREATE TABLE secret AS SELECT 42 AS id; CREATE TABLE open AS SELECT 1 AS id")
    [add] = shop.actions_of("secret", 0, "add")
    folder, table = shop.folder_of("open"), shop.id_of("open")
    (folder / "out").symlink_to(shop.folder_of("secret"))
    (folder / "out.parquet").symlink_to(shop.folder_of("secret") / add["path"])
    (folder / "log").symlink_to(folder / "_delta_log")
    writer = shop.user("SELECT, MODIFY ON open")
    for path in (f"out/{add['path']}", "out.parquet"):
        assert writer.send("GET", f"/tables/{table}/file", path=path).status == 403
        assert writer.commit(table, {"add": add | {"path": path}}).status == 403
    for path in ("out/new.parquet", "log/00000000000000000000.checkpoint.parquet"):
        assert writer.send("PUT", f"/tables/{table}/file", b"x", path=path).status == 403
    assert writer.send("GET", f"/tables/{table}/files", folder="out").status == 403


def test_a_registered_log_does_not_open_another_tables_files(shop, tmp_path):
    shop.sql("CREATE TABLE secret AS SELECT 42 AS id")
    shop.sql(
        f"""CREATE TABLE delta.`{tmp_path}/c` SHALLOW CLONE delta.`{shop.folder_of("secret")}`;
        CREATE TABLE clone LOCATION '{tmp_path}/c'"""
    )
    reader = shop.user("SELECT ON clone")
    assert (
        "outside its folder"
        in reader.send("GET", f"/tables/{shop.id_of('clone')}/preview")["message"]
    )
    with pytest.raises(OSError, match="own folder"):
        reader.sql("FROM clone")
    with pytest.raises(DeltaError, match="Copy the rows"):
        shop.sql("CREATE TABLE copy SHALLOW CLONE secret")


def test_a_new_table_gets_an_empty_folder_that_is_its_creators_alone(shop):
    shop.sql("CREATE TABLE first (id INT)")
    taken = shop.folder_of("first").with_name("new")
    taken.mkdir()
    (taken / "left.parquet").write_text("someone's rows")
    one, other = shop.user("CREATE TABLE"), shop.user("CREATE TABLE", "SELECT", "MODIFY")
    staged = one.send("POST", "/targets", {"name": f"{shop.schema}.new"})["id"]
    assert one.send("POST", "/targets", {"name": f"{shop.schema}.new"})["id"] == staged
    assert one.send("GET", f"/tables/{staged}/files", deep="true")["files"] == []
    assert other.send("GET", f"/tables/{staged}/files").status == 403
    shop.sql(f"CREATE TABLE inside (id INT) LOCATION '{taken}-2/inside'")
    assert one.send("GET", f"/tables/{staged}/files", deep="true").status == 409
    shop.sql("DROP TABLE inside")
    assert one.send("GET", f"/tables/{staged}/files", deep="true").status == 409
