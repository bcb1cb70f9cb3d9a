"""`fluvial serve`, on loopback."""

from __future__ import annotations

import re
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from fluvial import Catalog
from stores.processes import free_port


class LakeServer:
    def __init__(self, catalog: str, log: Path, flags: Sequence[str | Path] = ()) -> None:
        self.catalog = catalog
        self.log = log
        self.port = free_port()
        self.url = self.token = ""
        self._command = ["fluvial", "serve", "--catalog", catalog, f"--port={self.port}", *flags]
        self.start()

    def start(self) -> str:
        """Again, on the same port. Returns what it printed."""
        with self.log.open("ab") as errors:
            self.process = subprocess.Popen(
                self._command, stdout=subprocess.PIPE, stderr=errors, text=True
            )
        assert self.process.stdout
        printed = ""
        with self.process.stdout as lines:
            for line in lines:
                printed += line
                if token := re.search(r"flv_\w+", line):
                    self.token = token[0]
                if line.startswith("Serving at "):
                    self.url = line.split()[-1]
                    return printed
        raise RuntimeError(f"the server did not start:\n{self.log.read_text()}")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        return self.process.wait(timeout=120)

    def connect(self, token: str | None = None, **options: str) -> Catalog:
        """By default as the administrator."""
        return Catalog(self.url, {"fluvial_token": token or self.token, **options})


@contextmanager
def start_lake_server(
    catalog: str, folder: Path, *flags: str | Path, storage: Mapping[str, str] | None = None
) -> Iterator[LakeServer]:
    options = [f"--storage-option={key}={value}" for key, value in (storage or {}).items()]
    server = LakeServer(catalog, folder / "server.log", [*flags, *options])
    try:
        yield server
    finally:
        server.stop(signal.SIGKILL)
