"""A Spark session with Fluvial or with Delta Spark, in a process of its own.

A Python process can hold only one JVM, and the two connectors cannot share one. `./run` sets
$JAVA_HOME and $DELTA_SPARK_JARS, and puts pyspark on the path.
"""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal, TypeVar

import pyspark
from pyspark import cloudpickle
from pyspark.sql import SparkSession

from wheels.jar import JAR

T = TypeVar("T")
Kind = Literal["fluvial", "delta"]

SPARK_HOME = Path(pyspark.__file__).parent
PATIENCE_SECONDS = 600
SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
}
PLUGINS = {
    "fluvial": {
        "spark.sql.extensions": "io.fluvial.spark.FluvialExtensions",
        "spark.sql.catalog.spark_catalog": "io.fluvial.spark.FluvialCatalog",
    },
    "delta": {
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    },
}


class SparkError(Exception):
    """What was sent to the session failed. The session goes on."""


@dataclass(frozen=True)
class Result:
    # Each column's name and type.
    columns: list[tuple[str, str]]
    rows: list[tuple[Any, ...]]
    seconds: float


def clean_environment(home: Path) -> dict[str, str]:
    """No toolchain, no other Spark, and no cloud identity of this machine."""
    return {
        "PATH": "/usr/bin:/bin",
        "HOME": str(home),
        "TZ": "UTC",
        "LC_ALL": "C.UTF-8",
        "JAVA_HOME": os.environ["JAVA_HOME"],
        "SPARK_HOME": str(SPARK_HOME),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
    }


def _run_sql(spark: SparkSession, text: str) -> tuple[Any, ...]:
    start = time.monotonic()
    frame = spark.sql(text)
    rows = frame.collect()
    return frame.dtypes, [tuple(row) for row in rows], time.monotonic() - start


class SparkProcess:
    """Runs spark-submit in `folder`. The first call waits for the session, so two start at once."""

    def __init__(
        self,
        kind: Kind,
        folder: Path,
        settings: Mapping[str, str] | None = None,
        *,
        master: str = "local[2]",
        more_jars: Sequence[Path] = (),
    ) -> None:
        self.kind = kind
        self.log = folder / "driver.log"
        folder.mkdir(parents=True, exist_ok=True)
        # A socket's path must be short.
        self._meeting = tempfile.TemporaryDirectory(prefix="fluvial-spark-")
        address = f"{self._meeting.name}/pipe"
        self._listener = socket.create_server(address, family=socket.AF_UNIX)
        self._pipe: Connection[Any, Any] | None = None

        jars = [JAR] if kind == "fluvial" else Path(os.environ["DELTA_SPARK_JARS"]).glob("*.jar")
        command = [str(SPARK_HOME / "bin/spark-submit"), "--master", master]
        command += ["--jars", ",".join(map(str, [*jars, *more_jars]))]
        chosen = SETTINGS | PLUGINS[kind] | {"spark.local.dir": str(folder)} | dict(settings or {})
        for name, value in chosen.items():
            command += ["--conf", f"{name}={value}"]
        with self.log.open("wb") as output:
            self._process = subprocess.Popen(
                [*command, Path(__file__).with_name("driver.py"), address],
                cwd=folder,
                env=clean_environment(folder),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def __enter__(self) -> SparkProcess:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def sql(self, text: str) -> Result:
        """Raises SparkError with Spark's message."""
        return Result(*self.call(_run_sql, text))

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Runs `function(spark, *arguments)` there. What it uses of its module is sent along."""
        module = sys.modules[function.__module__]
        pickler: Any = cloudpickle
        pickler.register_pickle_by_value(module)
        try:
            request = pickler.dumps((function, arguments))
        finally:
            pickler.unregister_pickle_by_value(module)
        pipe = self._connect()
        try:
            pipe.send_bytes(request)
            if not pipe.poll(PATIENCE_SECONDS):
                raise TimeoutError
            value: T
            failure, value = pipe.recv()
        except (EOFError, OSError):
            raise self._lost() from None
        if failure is not None:
            raise SparkError(failure)
        return value

    def close(self) -> None:
        # Its own group: the JVM, its Python and their children.
        with suppress(ProcessLookupError):
            if self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        if self._pipe is not None:
            self._pipe.close()
        self._listener.close()
        self._meeting.cleanup()

    def _connect(self) -> Connection[Any, Any]:
        self._listener.settimeout(1)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._pipe is None:
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise self._lost()
            with suppress(TimeoutError):
                self._pipe = Connection(self._listener.accept()[0].detach())
        return self._pipe

    def _lost(self) -> RuntimeError:
        log = self.log.read_text(errors="replace")[-6000:]
        return RuntimeError(f"Spark with {self.kind} does not answer. Its log ends:\n{log}")
