"""A PostgreSQL server for catalogs."""

from __future__ import annotations

import itertools
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stores.processes import LOOPBACK, free_port

NOBODY = 65534
USER = "lake"
PASSWORD = "pass-of-the-tests"


class Postgres:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._programs = Path(os.environ["FLUVIAL_POSTGRES"])
        self._owner: int | None = None
        self._numbers = itertools.count()
        self.port = free_port()
        (folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:
            # It refuses to run as root.
            self._owner = NOBODY
            os.chown(folder, NOBODY, NOBODY)
        options = ["--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-locale"]
        self._run("initdb", "--pgdata=data", f"--username={USER}", "--no-sync", *options)

    def uri(self, database: str = "postgres", port: int | None = None) -> str:
        return f"postgresql://{USER}:{PASSWORD}@{LOOPBACK}:{port or self.port}/{database}"

    def new_database(self) -> str:
        """Its URI."""
        name = f"lake{next(self._numbers)}"
        self.execute(self.uri(), f"CREATE DATABASE {name}")
        return self.uri(name)

    def execute(self, uri: str, sql: str) -> str:
        return self._run("psql", "--no-psqlrc", "--tuples-only", "--no-align", "-c", sql, uri)

    def start(self) -> None:
        options = f"-h {LOOPBACK} -p {self.port} -k ''"
        self._run("pg_ctl", "start", "--pgdata=data", "--log=log", "--options", options)

    def crash(self) -> None:
        """It writes nothing more, and has to recover at its next start."""
        self._run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate")

    def _run(self, program: str, *arguments: str) -> str:
        done = subprocess.run(
            [self._programs / "bin" / program, *arguments],
            cwd=self._folder,
            env={"PATH": os.defpath},
            user=self._owner,
            group=self._owner,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            raise RuntimeError(f"{program} failed:\n{done.stdout}{done.stderr}")
        return done.stdout


@contextmanager
def start_postgres() -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory(prefix="fluvial-postgres-") as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.crash()
