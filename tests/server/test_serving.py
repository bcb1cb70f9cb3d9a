"""The server as a process."""

import signal
import socket
import subprocess
from pathlib import Path

import pytest
from shops import API, Shop, send

from stores.certificates import make_certificates
from stores.lake_server import start_lake_server


def failure_of(*flags):
    done = subprocess.run(
        ["fluvial", "serve", *map(str, flags)],
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def test_the_token_is_printed_once_and_lasts(own_server):
    assert own_server.stop(signal.SIGINT) == 0
    assert own_server.start() == f"Serving at {own_server.url}\n"
    assert send(own_server, "GET", f"{API}/me", own_server.token)["is_administrator"]


def test_it_listens_on_loopback_alone(own_server):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [
        row[1] for row in sockets if row[3] == "0A" and row[1].endswith(f":{own_server.port:04X}")
    ]
    assert listening == [f"0100007F:{own_server.port:04X}"]


def test_it_refuses_to_start_unsafely_or_twice(own_server, tmp_path):
    catalog = f"--catalog={tmp_path}/other.db"
    assert "--tls-cert" in failure_of(catalog, "--host=0.0.0.0")
    assert "in use" in failure_of(catalog, f"--port={own_server.port}")
    assert "cannot serve TLS" in failure_of(catalog, "--tls-cert=absent", "--tls-key=absent")
    assert "not another server" in failure_of(f"--catalog={own_server.url}")
    assert not (tmp_path / "other.db").exists()


def test_it_serves_tls(tmp_path):
    made = make_certificates(tmp_path)
    flags = ("--tls-cert", made.certificate, "--tls-key", made.key)
    with start_lake_server(str(tmp_path / "lake.db"), tmp_path, *flags) as server:
        assert server.url.startswith("https://")
        with pytest.raises(OSError, match="not trusted"):
            server.connect()
        catalog = server.connect(ca_bundle=str(made.authority))
        catalog.sql("CREATE TABLE t AS SELECT 1 AS id")
        assert catalog.table("t").to_pyarrow_table().num_rows == 1


def test_guessing_is_stopped_and_locks_no_known_user_out(own_server):
    def status(token, **more):
        return send(own_server, "GET", f"{API}/me", token, **more).status

    [(_, unused)] = Shop(own_server).sql("CREATE TOKEN FOR admin")
    assert {status("stale") for _ in range(30)} == {401}
    assert [status(f"guess{n}") for n in range(11)] == [401] * 9 + [429] * 2
    assert status(unused) == 429
    assert status(own_server.token) == 200
    assert status(unused, source="127.0.0.2") == 200


def started_request(shop, head, body=b""):
    connection = socket.create_connection(("127.0.0.1", shop.server.port), timeout=60)
    connection.sendall(f"{head}\r\nAuthorization: Bearer {shop.token}\r\n\r\n".encode() + body)
    return connection


def test_a_body_that_is_too_large_is_refused_before_it_comes(shop):
    shop.sql("CREATE TABLE t (id INT)")
    upload = f"PUT {API}/tables/{shop.id_of('t')}/file?path=a.parquet"
    for target, size in [
        (f"POST {API}/grants", 1 << 20),
        (f"POST {API}/commits", 128 << 20),
        (upload, 16 << 30),
    ]:
        with started_request(
            shop, f"{target} HTTP/1.1\r\nContent-Length: {size + 1}"
        ) as connection:
            assert connection.recv(12) == b"HTTP/1.1 413"
    chunked = f"POST {API}/grants HTTP/1.1\r\nTransfer-Encoding: chunked"
    with started_request(
        shop, chunked, (b"10000\r\n" + b" " * 0x10000 + b"\r\n") * 17
    ) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize("sent", [5, 9 << 20])
def test_an_upload_that_breaks_off_leaves_no_file(shop, sent):
    shop.sql("CREATE TABLE t (id INT)")
    target = f"{API}/tables/{shop.id_of('t')}/file?path=a.parquet"
    with started_request(
        shop, f"PUT {target} HTTP/1.1\r\nContent-Length: {sent + 1}", bytes(sent)
    ) as cut:
        cut.shutdown(socket.SHUT_WR)
        cut.recv(12)
    assert [file.name for file in shop.folder_of("t").iterdir()] == ["_delta_log"]


def test_a_shutdown_lets_a_request_finish(own_server):
    shop = Shop(own_server)
    shop.sql("CREATE TABLE t (id INT)")
    folder, target = shop.folder_of("t"), f"{API}/tables/{shop.id_of('t')}/file?path=a.parquet"
    head = f"PUT {target} HTTP/1.1\r\nContent-Length: 4\r\nExpect: 100-continue"
    with started_request(shop, head) as connection, connection.makefile("rb") as answer:
        assert b" 100 " in answer.readline() + answer.readline()
        own_server.process.terminate()
        with pytest.raises(ConnectionError):  # noqa: PT012
            while True:
                send(own_server, "GET", "/health")
        connection.sendall(b"rows")
        assert b" 200 " in answer.readline()
    assert own_server.process.wait(timeout=60) == 0
    assert (folder / "a.parquet").read_bytes() == b"rows"


def test_health_follows_the_database(postgres, tmp_path):
    with start_lake_server(postgres.new_database(), tmp_path) as server:
        postgres.crash()
        try:
            answer = send(server, "GET", "/health")
        finally:
            postgres.start()
        assert (answer.status, answer["status"]) == (503, "the database does not answer")
        assert send(server, "GET", "/health").status == 200
