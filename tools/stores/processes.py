"""Starts and stops servers, and keeps the machine's own cloud settings away from their clients."""

from __future__ import annotations

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

LOOPBACK = "127.0.0.1"
START_SECONDS = 180
_CLOUD_PREFIXES = ("AWS_", "AZURE_", "AZURITE_", "HADOOP_", "HDFS_", "MINIO_", "IDENTITY_", "MSI_")


def isolate_environment() -> None:
    """After this, no client in this process or its children finds a real account or a proxy."""
    for name in list(os.environ):
        if name.upper().startswith(_CLOUD_PREFIXES) or name.upper().endswith("_PROXY"):
            del os.environ[name]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    os.environ["AZURE_TOKEN_CREDENTIALS"] = "EnvironmentCredential"
    os.environ["AWS_CONFIG_FILE"] = os.environ["AWS_SHARED_CREDENTIALS_FILE"] = os.devnull


def installed(path: str) -> Path:
    """A file of the environment that holds the servers."""
    file = Path(os.environ.get("FLUVIAL_SERVERS", ""), path)
    if not file.is_absolute() or not file.exists():
        raise RuntimeError(
            f"{path} is missing. Run `./run servers`, and this through `./run exec`."
        )
    return file


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def running(
    command: Sequence[str | Path],
    variables: Mapping[str, str],
    log: Path,
    is_ready: Callable[[], bool],
) -> Iterator[None]:
    """Runs a server in the folder of `log`, from when it is ready until the block ends."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            cwd=log.parent,
            env={"HOME": str(log.parent), "PATH": os.environ["PATH"], **variables},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.05)
        try:
            yield
        except Exception as error:
            if process.poll() is not None:
                error.add_note(f"{command[0]} ended with {process.returncode}:\n{log.read_text()}")
            raise
    finally:
        process.kill()
        process.wait()
