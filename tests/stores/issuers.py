"""Stand-ins on loopback for the services that hand out credentials, and a user to ask them."""

import json
import multiprocessing
import os
import re
import ssl
import threading
import traceback
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from fluvial.exceptions import DeltaError

NOT_AUTHENTICATED = 66
# Every secret of these tests has it in it.
HUSH = "hush"


@dataclass
class Request:
    method: str
    url: str
    service: str
    path: str  # After the service's name.
    headers: dict[str, str]
    body: str

    @property
    def fields(self):
        return dict(parse_qsl(urlsplit(self.url).query) + parse_qsl(self.body))


class Services:
    """Serves `url(name)` by the method of that name, which returns a status and a body."""

    def __init__(self):
        self.origin = ""
        # A process keeps credentials by address, and a later test may get the same port.
        self.prefix = uuid.uuid4().hex
        self.requests = []
        self.planned = {}
        self.life_seconds = 3600

    def url(self, service):
        return f"{self.origin}/{self.prefix}/{service}"

    def asked(self, service):
        return [request for request in self.requests if request.service == service]

    def plan(self, service, *answers):
        """Its next answers. A function makes one of the request; None is the usual one."""
        self.planned[service] = list(answers)

    def answer(self, request):
        self.requests.append(request)
        answer = (self.planned.get(request.service) or [None]).pop(0)
        if callable(answer):
            answer = answer(request)
        return answer or getattr(self, request.service)(request)


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        service, path = re.match(r"/\w+/(\w+)([^?]*)", self.path).groups()
        headers = {name.lower(): value for name, value in self.headers.items()}
        services = self.server.services
        request = Request(self.command, services.origin + self.path, service, path, headers, body)
        status, answer = services.answer(request)
        content = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_HEAD = serve

    def log_message(self, *_):
        pass


@contextmanager
def serving(services, tls=None):
    """Yields the origin."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls.certificate, tls.key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.services = services
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class User:
    """Has a home folder and variables of their own."""

    def __init__(self, home, monkeypatch):
        self.home = home
        self._monkeypatch = monkeypatch
        self.export(HOME=home)

    def export(self, **variables):
        """None takes a variable away."""
        for name, value in variables.items():
            if value is None:
                self._monkeypatch.delenv(name, raising=False)
            else:
                self._monkeypatch.setenv(name, str(value))

    def write(self, path, text):
        file = self.home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return str(file)

    def install(self, name, script):
        """A shell script, first on the path."""
        file = self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n")
        os.chmod(file, 0o700)
        self.export(PATH=f"{self.home}/bin:{os.environ['PATH']}")


def time_in(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def refusal(work, code=NOT_AUTHENTICATED):
    with pytest.raises(DeltaError) as raised:
        work()
    assert raised.value.code == code, raised.value
    assert HUSH not in "".join(traceback.format_exception_only(raised.value))
    return str(raised.value)


def assert_a_child_forked_during_a_fetch_goes_on(services, service, work):
    is_fetching, may_answer = threading.Event(), threading.Event()

    def hold(_):
        is_fetching.set()
        may_answer.wait()

    services.plan(service, hold)
    parent = threading.Thread(target=work)
    parent.start()
    try:
        assert is_fetching.wait(60)
        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join(60)
        status = child.exitcode
        child.kill()
    finally:
        may_answer.set()
        parent.join()
    assert (status, len(services.asked(service))) == (0, 2)
