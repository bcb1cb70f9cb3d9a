"""What is special to HDFS, on a cluster without Kerberos."""

import getpass
import json
import os
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from buckets import HDFS_USER, HdfsBucket
from hdfs_cluster import LIST_PAGE, SUPERUSER, UNLIMITED, HdfsCluster, write_site
from places import Place, ids_of, on, rows, unique

import fluvial
from fluvial.exceptions import DeltaError
from stores.faults import Fault, Rule
from stores.proxy import start_proxy

pytestmark = on("hdfs")

ROOT = Path(__file__).parents[2]
INVALID_ARGUMENT, PERMISSION_DENIED, FULL, FAILURE, UNREACHABLE = 1, 61, 62, 63, 67
APPEND_AT_DATA_NODE = r"op=APPEND.*(namenoderpcaddress|data=true)"


def refusal(code, work, *arguments):
    with pytest.raises(DeltaError) as raised:
        work(*arguments)
    assert raised.value.code == code, raised.value
    return str(raised.value)


def path_of(place):
    return place.bucket.path(place.name)


def first_commit(place):
    return place.bucket.cluster.entries(f"{path_of(place)}/_delta_log")[f"{0:020}.json"]


def noise():
    """Three of an upload's pieces."""
    bits = random.Random(1)
    return rows(range(20_000), noise=[bits.randbytes(1000) for _ in range(20_000)])


def temporary_files(place):
    return [path for path in place.files() if ".tmp" in path]


def assert_holds_only(place, data):
    assert place.open().to_pyarrow_table().sort_by("id").equals(data)
    assert place.open().verify()["problems"] == []
    assert temporary_files(place) == []


@pytest.fixture(scope="module")
def httpfs(hdfs):
    return f"http://127.0.0.1:{hdfs.start_httpfs()}"


# Finding the cluster. tests/storage/name_nodes_test.cc has the rules.


@pytest.mark.parametrize(
    "way", ["location", "endpoint", "option", "HADOOP_CONF_DIR", "HADOOP_HOME"]
)
def test_the_web_address_is_found(store, hdfs, way, tmp_path, monkeypatch):
    rpc, web = f"hdfs://127.0.0.1:{hdfs.rpc_ports[0]}", f"127.0.0.1:{hdfs.port}"
    write_site(tmp_path / "etc/hadoop/core-site.xml", {"fs.defaultFS": rpc})
    address = {"dfs.namenode.http-address": f"0.0.0.0:{hdfs.port}"}
    write_site(tmp_path / "etc/hadoop/hdfs-site.xml", address)
    root, options, folder = {
        "location": (f"webhdfs://{web}", {}, None),
        "endpoint": (rpc, {"hdfs_endpoint": f"http://{web}/webhdfs/v1/"}, None),
        "option": (rpc, address, None),
        "HADOOP_CONF_DIR": ("hdfs://", {}, tmp_path / "etc/hadoop"),
        "HADOOP_HOME": (rpc, {}, tmp_path),
    }[way]
    if folder:
        monkeypatch.setenv(way, str(folder))
    monkeypatch.setenv("HADOOP_USER_NAME", HDFS_USER)
    uri = root + path_of(store)
    fluvial.write_deltalake(uri, rows([1]), storage_options=options)
    assert ids_of(fluvial.DeltaTable(uri, storage_options=options)) == store.ids() == [1]


def test_an_address_that_cannot_be_known_is_not_guessed(store, hdfs):
    uri = f"hdfs://127.0.0.1:{hdfs.rpc_ports[0]}{path_of(store)}"
    assert "HADOOP_CONF_DIR" in refusal(INVALID_ARGUMENT, fluvial.write_deltalake, uri, rows([1]))


def test_the_rpc_port_is_not_taken_for_an_empty_cluster(store, hdfs):
    place = store.with_options(hdfs_endpoint=f"http://127.0.0.1:{hdfs.rpc_ports[0]}")
    assert "not the RPC port" in refusal(UNREACHABLE, place.open)


def test_the_docs_examples_run(store, hdfs, tmp_path):
    page = (ROOT / "docs/hdfs.md").read_text().replace("namenode:9870", f"127.0.0.1:{hdfs.port}")
    blocks = re.findall(r"^```(console|pycon)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert len(blocks) == 2
    (tmp_path / "rain.csv").write_text("city,rain_mm\nOslo,4.5\n")
    for language, block in blocks:
        lines = re.findall(r"^(?:\$|>>>|\.\.\.) (.*)", block, re.MULTILINE)
        program = ["bash", "-e"] if language == "console" else [sys.executable]
        shown = subprocess.check_output([*program, "-c", "\n".join(lines)], cwd=tmp_path, text=True)
        assert "Oslo" in shown


# Users, permissions and limits.


def test_the_user_is_the_options_or_hadoops_or_the_systems(store, hdfs, monkeypatch):
    hdfs.call("PUT", store.bucket.path(""), "SETPERMISSION", permission="777")

    def owner(**options):
        place = store.named(unique("table")).with_options(options)
        place.write(rows([1]))
        return first_commit(place)["owner"]

    assert owner(hdfs_user=None) == getpass.getuser()
    monkeypatch.setenv("HADOOP_USER_NAME", "grace")
    assert owner(hdfs_user=None) == "grace"
    assert owner(hdfs_user="ada") == "ada"
    assert owner(hdfs_user=SUPERUSER, hdfs_proxy_user="ada") == "ada"


@pytest.mark.parametrize(("umask", "mode"), [(None, "644"), ("077", "600"), ("u=rwx,g=rx", "640")])
def test_files_get_hadoops_umask(store, umask, mode):
    store.with_options({"fs.permissions.umask-mode": umask}).write(rows([1]))
    assert first_commit(store)["permission"] == mode


@pytest.mark.parametrize("data", [lambda: rows([9], noise=[b""]), noise], ids=["small", "large"])
def test_a_reader_reads_and_is_told_that_it_may_not_write(store, hdfs, data):
    store.write(rows([1], noise=[b""]))
    store.write(rows([2], noise=[b""]), mode="overwrite")
    before, reader = store.contents(), store.with_options(hdfs_user="guest")
    assert reader.ids() == [2]
    assert "user=guest" in refusal(PERMISSION_DENIED, reader.write, data())
    refusal(PERMISSION_DENIED, reader.open().vacuum, 0, False, False)
    assert store.contents() == before


def test_a_table_that_may_not_be_read_is_not_said_to_be_missing(store, hdfs):
    store.write(rows([1]))
    hdfs.call("PUT", path_of(store), "SETPERMISSION", permission="700")
    refusal(PERMISSION_DENIED, store.with_options(hdfs_user="guest").open)


@pytest.mark.parametrize(
    "limit", ["names", "names for the commit", "bytes", "bytes of a large file"]
)
def test_a_full_quota_is_named_and_leaves_nothing(store, hdfs, limit):
    store.write(rows([1], noise=[b""]))
    before = store.contents()
    # The table's folder and the log's count too.
    names = {"names": len(before) + 2, "names for the commit": len(before) + 3}.get(
        limit, UNLIMITED
    )
    hdfs.command("quota", path_of(store), names, 100_000 if "bytes" in limit else UNLIMITED)
    data = noise() if "large" in limit else rows([2], noise=[b""])
    assert "quota" in refusal(FULL, store.write, data)
    assert store.contents() == before


def test_safe_mode_is_waited_out_or_named(store, proxied, hdfs):
    store.write(rows([1]))
    hdfs.command("safe-mode", "ENTER")
    with ThreadPoolExecutor(1) as pool:
        try:
            assert store.ids() == [1]
            hasty = store.with_options(max_retries=1)
            assert "safe mode" in refusal(FAILURE, hasty.write, rows([2]))
            write = pool.submit(proxied.write, rows([3]))
            # The data node is asked for the second time.
            while sum("createparent" in each.target for each in proxied.proxy.requests()) < 2:
                assert not write.done(), write.result()
        finally:
            hdfs.command("safe-mode", "LEAVE")
        write.result()
    assert store.ids() == [1, 3]


# Names and folders.


def test_accents_are_not_composed_on_the_way_to_a_data_node(store, hdfs):
    place = store.named("cafe\u0301 + caf\u00e9")
    place.write(rows([1]))
    assert list(hdfs.entries(store.bucket.path(""))) == [place.name]
    assert place.ids() == [1]


def test_a_name_that_hdfs_forbids_is_refused(store):
    assert "colon" in refusal(INVALID_ARGUMENT, store.named("a:b").write, rows([1]))


def test_vacuum_removes_the_folders_that_it_empties_and_what_an_outage_left(store, proxied, hdfs):
    store.write(rows([1, 2, 3], a=[1, 1, 2], b=[1, 2, 1]), partition_by=["a", "b"])
    proxied.proxy.plan(Rule(Fault.RESET, "op=(RENAME|DELETE)", times=None))
    refusal(FAILURE, proxied.with_options(max_retries=0).write, rows([4], a=[3], b=[1]))
    assert temporary_files(store)
    store.open().delete("id > 1")
    store.open().vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
    assert list(hdfs.entries(path_of(store))) == ["_delta_log", "a=1"]
    assert list(hdfs.entries(f"{path_of(store)}/a=1")) == ["b=1"]


def test_a_failed_write_removes_only_the_folders_that_it_made(store, proxied, hdfs):
    store.write(rows([1], a=[1]), partition_by="a")
    store.bucket.write(store.key("a=2/"), b"")
    proxied.proxy.plan(Rule(Fault.INSTEAD_500, r"\.json\..*op=CREATE", times=None))
    refusal(FAILURE, proxied.with_options(max_retries=0).write, rows([2, 3], a=[2, 3]))
    assert list(hdfs.entries(path_of(store))) == ["_delta_log", "a=1", "a=2"]


def test_an_interrupted_cleanup_leaves_no_gap_in_a_log_of_several_pages(store, proxied, hdfs):
    count = LIST_PAGE + 10
    store.write(rows([0]), configuration={"delta.enableExpiredLogCleanup": "false"})
    empty = b'{"commitInfo":{"timestamp":1}}\n'
    store.plant({f"_delta_log/{version:020}.json": empty for version in range(1, count)})
    store.open().create_checkpoint()
    for path in store.files(".json"):
        hdfs.call("PUT", f"{path_of(store)}/{path}", "SETTIMES", modificationtime=1000)
    table = proxied.with_options(max_retries=0).open()
    proxied.proxy.plan(Rule(Fault.INSTEAD_500, rf"^DELETE .*{7:020}\.json"))
    refusal(FAILURE, table.cleanup_metadata)
    assert any("startAfter" in each.target for each in proxied.proxy.requests())
    assert store.files(".json") == [f"_delta_log/{version:020}.json" for version in range(7, count)]


# Uploads.


def test_a_large_file_goes_up_in_pieces_and_only_once(store, proxied):
    proxied.write(noise())
    sizes = [each.sent_bytes for each in proxied.proxy.requests()]
    assert max(sizes) == 8 << 20
    assert sum(sizes) < 21_000_000
    assert_holds_only(store, noise())


@pytest.mark.parametrize(
    ("fault", "sound"),
    [(Fault.DROP_REPLY, 0), (Fault.AFTER_500, 1), (Fault.RESET_MID_UPLOAD, 1), (Fault.LATE, 0)],
)
def test_a_broken_append_doubles_and_loses_no_byte(store, proxied, fault, sound):
    proxied.proxy.plan(Rule(fault, APPEND_AT_DATA_NODE, skip=sound))
    proxied.write(noise())
    proxied.proxy.deliver_late()
    assert any(each.fault for each in proxied.proxy.requests())
    assert_holds_only(store, noise())


def test_a_small_append_takes_few_requests(store, proxied):
    store.write(rows([0]))
    table = proxied.open()
    proxied.proxy.plan()
    fluvial.write_deltalake(table, rows([1]), mode="append")
    # Three for the data, four each for the commit and its checksum, and four to look at the log.
    assert len(proxied.proxy.requests()) <= 15, "\n".join(map(str, proxied.proxy.requests()))


def test_a_large_file_is_written_where_erasure_coding_forbids_appends(kind, tmp_path):
    with HdfsCluster(tmp_path, data_nodes=3) as cluster:
        place = Place(kind, HdfsBucket(cluster, "coded"), "table", {"hdfs_user": HDFS_USER}, None)
        cluster.call("PUT", "/", "ENABLEECPOLICY", ecpolicy="XOR-2-1-1024k")
        cluster.call("PUT", "/coded", "SETECPOLICY", ecpolicy="XOR-2-1-1024k")
        place.write(noise())
        (name,) = place.data_files()
        assert cluster.entries(path_of(place))[name]["ecPolicy"] == "XOR-2-1-1024k"
        assert_holds_only(place, noise())


# HttpFS.


def test_httpfs_keeps_the_stores_contract(store, httpfs):
    place = store.with_options(hdfs_endpoint=httpfs)
    slowest = "*.ListsAndDeletesMoreFiles*"
    done = subprocess.run(
        [ROOT / "build/tests/storage_test", f"--gtest_filter=StoreContract.*-{slowest}"],
        env={**os.environ, **place.environment, "FLUVIAL_TEST_LOCATION": place.uri},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert store.files()


def test_httpfs_outlasts_lost_replies(store, httpfs):
    with start_proxy(httpfs, "hdfs") as proxy:
        place = store.with_options(hdfs_endpoint=proxy.origin)
        place.write(rows([0]))
        table = place.open()
        for step in range(6):
            proxy.plan(Rule(Fault.DROP_REPLY, "op=RENAME", skip=step))
            fluvial.write_deltalake(table, rows([step + 1]), mode="append")
            table.create_checkpoint()
            assert any(each.fault for each in proxy.requests())
            assert json.loads(store.read("_delta_log/_last_checkpoint"))["version"] == step + 1
    assert_holds_only(store, rows(range(7)))


def test_httpfs_takes_a_large_file_with_fewer_data_nodes_than_replicas(store, hdfs, httpfs):
    store.with_options(hdfs_endpoint=httpfs).write(noise())
    assert hdfs.entries(path_of(store))[store.data_files()[0]]["replication"] == 3
    assert_holds_only(store, noise())


def test_httpfs_lists_in_pages(store, httpfs):
    store.write(rows([0]))
    empty = b'{"commitInfo":{"timestamp":1}}\n'
    store.plant({f"_delta_log/{version:020}.json": empty for version in range(1, LIST_PAGE + 5)})
    assert store.with_options(hdfs_endpoint=httpfs).open().version() == LIST_PAGE + 4


def test_httpfs_names_its_refusals(store, hdfs, httpfs):
    place = store.with_options(hdfs_endpoint=httpfs)
    place.write(rows([1]))
    refusal(PERMISSION_DENIED, place.with_options(hdfs_user="guest").write, rows([2]))
    hdfs.command("quota", path_of(store), UNLIMITED, 100_000)
    refusal(FULL, place.write, rows([2]))
    assert temporary_files(store) == []
