"""Tables on a loopback server, behind a proxy that delays each request."""

from __future__ import annotations

import itertools
import json
import subprocess
import sys
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import deltalake
from remote_workloads import rows

from stores.processes import isolate_environment
from stores.proxy import Proxy, start_proxy
from stores.servers import Azurite, Minio, start_azurite, start_minio

LATENCY_SECONDS = 0.02
BUCKET = "bench"


def write_local(folder: Path, files: int, rows_each: int) -> None:
    """By `deltalake`, a commit for each file, with a checkpoint five commits before the end."""
    for index in range(files):
        ids = range(index * rows_each, (index + 1) * rows_each)
        deltalake.write_deltalake(folder, rows(ids), mode="append")
        if index == files - 6:
            deltalake.DeltaTable(folder).create_checkpoint()


class SlowStore:
    def __init__(self, server: Minio | Azurite, proxy: Proxy) -> None:
        server.create_bucket(BUCKET)
        self._server = server
        self._proxy = proxy
        self._numbers = itertools.count()

    def _put(self, key: str, content: bytes) -> None:
        if isinstance(self._server, Minio):
            self._server.client.put_object(Bucket=BUCKET, Key=key, Body=content)
        else:
            self._server.client.get_blob_client(BUCKET, key).upload_blob(content)

    def copy_of(self, folder: Path) -> str:
        """Uploads a local table to a new place, and returns its URI."""
        name = f"table-{next(self._numbers)}"

        def upload(path: Path) -> None:
            self._put(f"{name}/{path.relative_to(folder)}", path.read_bytes())

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(upload, filter(Path.is_file, folder.rglob("*"))))
        return f"{'s3' if isinstance(self._server, Minio) else 'az'}://{BUCKET}/{name}"

    def run(self, package: str, workload: str, uri: str) -> bytes:
        self._proxy.plan(latency_seconds=LATENCY_SECONDS)
        script = str(Path(__file__).with_name("remote_workloads.py"))
        options = json.dumps(self._server.options(self._proxy.origin))
        return subprocess.check_output([sys.executable, script, package, workload, uri, options])


def slow_stores(scratch: Path) -> Generator[tuple[str, SlowStore]]:
    """Each runs until the next is asked for."""
    isolate_environment()
    with start_minio(scratch / "minio") as minio, start_proxy(minio.origin, "s3") as proxy:
        yield "MinIO", SlowStore(minio, proxy)
    with start_azurite(scratch / "azurite") as blobs, start_proxy(blobs.origin, "azure") as proxy:
        yield "Azurite", SlowStore(blobs, proxy)
