import json
import os
import signal
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def hear_ctrl_c():
    """A job that a shell starts in the background ignores it, and so would its children."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def fluvial():
    """Runs the command. `env` adds to the environment; with `check` a failure fails the test."""

    def run(*args, input=None, check=True, cwd=None, env=None):
        done = subprocess.run(
            ["fluvial", *map(str, args)],
            input=input.encode() if isinstance(input, str) else input or b"",
            capture_output=True,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            timeout=300,
            check=False,
        )
        done.stdout = done.stdout.decode(errors="surrogateescape")
        done.stderr = done.stderr.decode(errors="surrogateescape")
        assert done.returncode >= 0, f"killed by signal {-done.returncode}: {done.stderr}"
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


class Importer:
    """Imports files into one table, and reads it back."""

    def __init__(self, run, folder: Path) -> None:
        self.run = run
        self.folder = folder
        self.table = folder / "table"

    def put(self, content: str | bytes, name: str = "in.csv") -> Path:
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def load(self, content: str | bytes, *flags: str, name: str = "in.csv") -> str:
        """Returns the notices."""
        return self.run("import", self.table, self.put(content, name), *flags).stderr

    def refusal(self, content: str | bytes, *flags: str, name: str = "in.csv") -> str:
        """Returns the message, having checked that nothing was committed."""
        before = sorted(self.table.glob("_delta_log/*.json"))
        result = self.run("import", self.table, self.put(content, name), *flags, check=False)
        assert result.returncode == 1, result.stdout + result.stderr
        assert sorted(self.table.glob("_delta_log/*.json")) == before
        return result.stderr

    def rows(self, *flags: str):
        """Numbers with a point come as Decimal, so that every digit is compared."""
        text = self.run("show", self.table, "--format", "json", *flags).stdout
        return [json.loads(line, parse_float=Decimal) for line in text.split("\n") if line]

    def column(self, name: str):
        return [row[name] for row in self.rows()]

    def types(self) -> dict[str, str]:
        detail = json.loads(self.run("describe", self.table, "--format", "json").stdout)
        return {column["name"]: column["type"] for column in detail["columns"]}


@pytest.fixture
def importer(fluvial, tmp_path):
    return Importer(fluvial, tmp_path)
