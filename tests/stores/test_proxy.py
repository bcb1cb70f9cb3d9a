"""The other tests prove nothing unless the proxy does what it is told."""

import http.client
import json
import urllib.request
from urllib.parse import urlsplit

import deltalake
import pytest
from places import OBJECT_STORES, ids_of, on, rows

from stores.faults import Fault, Rule


@on(*OBJECT_STORES)
def test_signed_requests_pass_and_are_recorded(proxied):
    deltalake.write_deltalake(proxied.uri, rows([1, 2]), storage_options=proxied.options)
    assert ids_of(deltalake.DeltaTable(proxied.uri, storage_options=proxied.options)) == [1, 2]
    (commit,) = (each for each in proxied.proxy.requests() if "if-none-match" in each.headers)
    assert commit.sent_bytes == len(proxied.read(f"_delta_log/{0:020}.json"))


@on("hdfs")
def test_data_nodes_are_reached_through_it_too(proxied):
    proxied.plant({"file": b"content"})
    path = f"{proxied.bucket.name}/{proxied.key('file')}"
    url = f"{proxied.proxy.origin}/webhdfs/v1/{path}?op=OPEN&user.name=anyone"
    with urllib.request.urlopen(f"{url}&noredirect=true") as reply:
        named = json.load(reply)["Location"]
    for each in (url, named):
        with urllib.request.urlopen(each) as reply:
            assert reply.read() == b"content"
    assert [request.status for request in proxied.proxy.requests()] == [200, 307, 200, 200]


@on("s3")
@pytest.mark.parametrize("fault", Fault, ids=lambda fault: fault.name)
def test_a_fault_hides_the_reply_and_lands_as_its_name_says(proxied, minio, fault):
    minio.open_to_all(proxied.bucket.name, "s3:PutObject")
    proxied.proxy.plan(Rule(fault, "^PUT"))
    stalls = fault in (Fault.STALL, Fault.STALL_REPLY)
    address = urlsplit(proxied.proxy.origin).netloc
    connection = http.client.HTTPConnection(address, timeout=2 if stalls else 60)
    connection.request("PUT", f"/{proxied.bucket.name}/{proxied.key('file')}", b"content")
    if fault.name[-3:].isdigit():
        assert connection.getresponse().status == int(fault.name[-3:])
    elif fault in (Fault.CUT_BODY, Fault.STALL_REPLY):
        assert not b"".join(iter(lambda: receive(connection), b"")).endswith(b"\r\n\r\n")
    else:
        with pytest.raises(TimeoutError if stalls else ConnectionError):
            connection.getresponse()
    connection.close()
    lands = fault.name.startswith("AFTER") or fault.name.endswith(("REPLY", "BODY"))
    assert proxied.contents() == ({"file": b"content"} if lands else {})
    proxied.proxy.deliver_late()
    assert bool(proxied.files()) == (lands or fault is Fault.LATE)


def receive(connection):
    try:
        return connection.sock.recv(4096)
    except TimeoutError:
        return b""
