"""A proxy on loopback that records, delays and breaks the requests to a store."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stores.faults import Plan, Request, Rule, Service


class Proxy:
    """Controls the process of relay.py, which shares neither a GIL nor a fork with its clients."""

    def __init__(self, process: subprocess.Popen[bytes], upstream: str) -> None:
        self._process = process
        self.origin: str = self._call("front_of", upstream)

    def _call(self, name: str, *arguments: object) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        pickle.dump((name, arguments), self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def plan(
        self,
        *rules: Rule,
        latency_seconds: float = 0,
        strip_headers: tuple[str, ...] = (),
        seed: int = 0,
    ) -> None:
        """Replaces the plan, and forgets the requests so far. With no arguments, all passes."""
        self._call("follow", Plan(rules, latency_seconds, strip_headers, seed))

    def requests(self) -> list[Request]:
        """Those since the last plan, as they arrived."""
        return list(self._call("recorded"))

    def deliver_late(self) -> None:
        """Returns when the store has answered the requests that Fault.LATE kept back."""
        self._call("deliver_late")


@contextmanager
def start_proxy(upstream: str, service: Service) -> Iterator[Proxy]:
    """`upstream` is the store's origin, such as `http://127.0.0.1:9000`."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "stores.relay", service],
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parent.parent)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        try:
            yield Proxy(process, upstream)
        finally:
            process.kill()
