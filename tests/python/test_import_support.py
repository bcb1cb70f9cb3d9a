"""What the tests of importing share."""

import json
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

import pytest

Run = Callable[..., CompletedProcess[str]]


class Importer:
    """Imports files into one table, and reads it back."""

    def __init__(self, run: Run, folder: Path) -> None:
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

    def rows(self, *flags: str) -> list[dict[str, Any]]:
        """Numbers with a point come as Decimal, so that every digit is compared."""
        text = self.run("show", self.table, "--format", "json", *flags).stdout
        return [json.loads(line, parse_float=Decimal) for line in text.split("\n") if line]

    def column(self, name: str) -> list[Any]:
        return [row[name] for row in self.rows()]

    def types(self) -> dict[str, str]:
        detail = json.loads(self.run("describe", self.table, "--format", "json").stdout)
        return {column["name"]: column["type"] for column in detail["columns"]}


@pytest.fixture(name="importer")
def importer_fixture(fluvial: Run, tmp_path: Path) -> Importer:
    return Importer(fluvial, tmp_path)
