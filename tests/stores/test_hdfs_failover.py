"""A name service of two name nodes, of which at most one is active."""

import random
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from hdfs_cluster import NAME_SERVICE, HdfsCluster
from places import Place, ids_of, rows, unique

import fluvial
from stores.faults import Fault, Rule
from stores.proxy import start_proxy

COMMIT = r"op=RENAME&destination=[^&]*\d{20}\.json&"
AT_DATA_NODE = r"op=APPEND.*namenoderpcaddress"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with HdfsCluster(tmp_path_factory.mktemp("two-name-nodes"), standby=True) as started:
        yield started


@pytest.fixture
def place(cluster):
    """Named as `deltalake` users name a service, but for the web addresses."""
    options = {f"dfs.ha.namenodes.{NAME_SERVICE}": "nn0,nn1", "max_retries": "200"}
    options["backoff_config.max_backoff"] = "200ms"
    for node, (rpc, web) in enumerate(zip(cluster.rpc_ports, cluster.web_ports, strict=True)):
        options[f"dfs.namenode.rpc-address.{NAME_SERVICE}.nn{node}"] = f"127.0.0.1:{rpc}"
        options[f"dfs.namenode.http-address.{NAME_SERVICE}.nn{node}"] = f"0.0.0.0:{web}"
    root = SimpleNamespace(uri=f"hdfs://{NAME_SERVICE}")
    return Place("hdfs", root, unique("table"), options, None)


def origin_of(cluster, node):
    return f"http://127.0.0.1:{cluster.web_ports[node]}"


def append(table, data):
    fluvial.write_deltalake(table, data, mode="append")


def assert_tidy(cluster, place):
    assert [path for path in cluster.files(f"/{place.name}") if ".tmp" in path] == []


def test_an_open_table_follows_the_active_node(cluster, place):
    place.write(rows([0]))
    table = place.open()
    for number in (1, 2):
        cluster.fail_over()
        append(table, rows([number]))
    assert ids_of(table) == place.ids() == [0, 1, 2]


def test_the_standby_is_asked_only_until_the_active_node_is_found(cluster, place):
    place.write(rows([0]))
    with start_proxy(origin_of(cluster, 1 - cluster.active), "hdfs") as standby:
        endpoints = f"{standby.origin},{origin_of(cluster, cluster.active)}"
        table = place.with_options(hdfs_endpoint=endpoints).open()
        assert standby.requests()
        standby.plan()
        append(table, rows([1]))
        assert ids_of(table) == [0, 1]
        assert standby.requests() == []


def test_a_standby_alone_is_said_to_be_one(cluster, place):
    place.write(rows([0]))
    alone = place.with_options(hdfs_endpoint=origin_of(cluster, 1 - cluster.active), max_retries=1)
    with pytest.raises(OSError, match=r"state standby.*Name all the name nodes"):
        alone.open()


def test_a_dead_node_is_passed_over(cluster, place):
    place.write(rows([0]))
    table, dead = place.open(), cluster.active
    cluster.command("stop", dead)
    cluster.active = 1 - dead
    cluster.command("activate", cluster.active)
    try:
        append(table, rows([1]))
        assert ids_of(table) == place.ids() == [0, 1]
    finally:
        cluster.command("restart", dead)


@pytest.mark.parametrize(
    ("fault", "request_", "count"),
    [
        (Fault.RESET, COMMIT, 1),
        (Fault.DROP_REPLY, COMMIT, 1),
        (Fault.DROP_REPLY, AT_DATA_NODE, 20_000),
    ],
    ids=["before the rename", "after the rename", "in an upload"],
)
def test_a_write_that_a_failover_cuts_in_two_counts_once(cluster, place, fault, request_, count):
    bits = random.Random(1)
    data = rows(range(count), noise=[bits.randbytes(1000) for _ in range(count)])
    place.write(data.slice(0, 0))
    with start_proxy(origin_of(cluster, cluster.active), "hdfs") as first:
        endpoints = f"{first.origin},{origin_of(cluster, 1 - cluster.active)}"
        table = place.with_options(hdfs_endpoint=endpoints).open()
        # The write cannot get past this request until the other node is active.
        first.plan(Rule(fault, request_, times=None))
        with ThreadPoolExecutor(1) as pool:
            write = pool.submit(append, table, data)
            while not any(each.fault for each in first.requests()):
                assert not write.done(), write.result()
            cluster.fail_over()
            write.result()
    assert place.open().version() == 1
    assert place.open().to_pyarrow_table().equals(data)
    assert_tidy(cluster, place)


def test_racing_writers_lose_and_double_nothing_through_failovers(cluster, place):
    place.write(rows([-1]))
    with ThreadPoolExecutor(4) as pool:
        writes = [pool.submit(place.write, rows([number])) for number in range(32)]
        for write in writes[:24:6]:
            write.result()
            cluster.fail_over()
        for write in writes:
            write.result()
    assert (place.open().version(), place.ids()) == (32, list(range(-1, 32)))
    assert_tidy(cluster, place)
