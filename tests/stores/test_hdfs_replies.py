"""Answers that no sound cluster gives, from a stand-in for a name node."""

import json
import socket
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import fluvial
from fluvial.exceptions import DeltaError

FAILURE, UNREACHABLE = 63, 67
TOKEN = "HAADYWRhA2FkYQCKAZ-sEcReT_tOkEn"
COMMIT = {"pathSuffix": f"{0:020}.json", "type": "FILE", "length": 9, "modificationTime": 1}


def listing(remaining):
    statuses = {"FileStatuses": {"FileStatus": [COMMIT]}}
    return {"DirectoryListing": {"partialListing": statuses, "remainingEntries": remaining}}


def exception(name, message):
    return {"RemoteException": {"exception": name, "message": message}}


@contextmanager
def answering(answer, certificates=None):
    """`answer` gives a target's status, headers and body. Yields HOST:PORT and the targets."""
    targets = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            targets.append(self.path)
            status, headers, body = answer(self.path)
            content = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates.certificate, certificates.key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}", targets
        finally:
            server.shutdown()


def redirecting_to(origin):
    def answer(target):
        if "op=OPEN" in target:
            return 307, {"Location": f"{origin}{target}&delegation={TOKEN}"}, ""
        return 200, {}, listing(0) if "op=LIST" in target else {"FileStatus": COMMIT}

    return answer


def refusal(uri, code, **options):
    options = {"max_retries": "1", "backoff_config.max_backoff": "1ms", **options}
    with pytest.raises(DeltaError) as raised:
        fluvial.DeltaTable(uri, storage_options=options)
    assert raised.value.code == code, raised.value
    assert TOKEN[-12:] not in str(raised.value)
    return str(raised.value)


def test_a_redirect_from_https_to_http_is_not_followed(certificates):
    with (
        answering(lambda _: (200, {}, "")) as (plain, reached),
        answering(redirecting_to(f"http://{plain}"), certificates) as (node, _),
    ):
        authority = str(certificates.authority)
        assert "not https" in refusal(f"swebhdfs://{node}/t", UNREACHABLE, ca_bundle=authority)
    assert reached == []


@pytest.mark.parametrize("words", ["{target}", f"bad {TOKEN}", "x" * 380 + TOKEN])
@pytest.mark.parametrize("is_ours", [True, False], ids=["given", "issued"])
def test_an_exception_that_quotes_a_token_is_shown_without_it(words, is_ours):
    def quoting(target):
        return 400, {}, exception("IllegalArgumentException", "oh " + words.format(target=target))

    with (
        answering(quoting) as (quoter, _),
        answering(redirecting_to(f"http://{quoter}")) as (node, _),
    ):
        if is_ours:
            message = refusal(f"webhdfs://{quoter}/t", FAILURE, hdfs_delegation_token=TOKEN)
        else:
            message = refusal(f"webhdfs://{node}/t", FAILURE)
    assert ": oh " in message
    assert TOKEN[:12] not in message


@pytest.mark.parametrize(("status", "code"), [(404, UNREACHABLE), (200, FAILURE)])
def test_another_web_server_is_not_taken_for_an_empty_cluster(status, code):
    with answering(lambda target: (status, {}, f"<html>{target}</html>")) as (node, _):
        assert "web port" in refusal(f"webhdfs://{node}/t", code, hdfs_delegation_token=TOKEN)


def test_pages_that_do_not_advance_end_the_listing():
    def answer(target):
        if "op=LIST" in target:
            return 200, {}, listing(5)
        return 404, {}, exception("FileNotFoundException", "no")

    with answering(answer) as (node, _):
        assert "do not advance" in refusal(f"webhdfs://{node}/t", FAILURE)


def test_data_nodes_out_of_reach_are_named_after_few_tries():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        origin = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with answering(redirecting_to(origin)) as (node, targets):
            message = refusal(f"webhdfs://{node}/t", UNREACHABLE, max_retries="100")
    assert origin in message
    assert "HttpFS" in message
    assert len(targets) < 30
    assert any("excludedatanodes=127.0.0.1" in target for target in targets)
