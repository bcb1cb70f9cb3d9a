"""Where a test's table lies, and how Fluvial and its witnesses get there."""

import itertools
import json
import os
import re
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pytest

import fluvial
from stores.proxy import Proxy

REMOTE = ("s3", "azure", "hdfs")
OBJECT_STORES = ("s3", "azure")
_numbers = itertools.count()


def on(*kinds):
    """Runs a test's `store` on these kinds only."""
    return pytest.mark.parametrize("kind", kinds)


def unique(stem):
    return f"{stem}-{next(_numbers)}"


def rows(ids, **columns):
    return pa.table({"id": pa.array(ids, pa.int64()), **columns})


def ids_of(table):
    return sorted(table.to_pyarrow_table(columns=["id"])["id"].to_pylist())


@dataclass(frozen=True)
class Place:
    kind: str
    bucket: Any
    name: str  # The table's folder in the bucket; empty at its root.
    options: dict[str, str]
    new_bucket: Callable[[], Any]
    proxy: Proxy | None = None

    @property
    def uri(self):
        """With no more escaped than must be."""
        escaped = re.sub(r"[%?#\0-\x1f]| $", lambda found: f"%{ord(found[0]):02X}", self.name)
        name = self.name if self.kind == "local" else escaped
        return f"{self.bucket.uri}/{name}" if name else self.bucket.uri

    @property
    def environment(self):
        return {key.upper(): value for key, value in self.options.items()}

    def named(self, name):
        return replace(self, name=name)

    def in_new_bucket(self):
        return replace(self, bucket=self.new_bucket())

    def with_options(self, options=(), /, **more):
        """None takes an option away."""
        merged = {**self.options, **dict(options), **more}
        return replace(self, options={k: str(v) for k, v in merged.items() if v is not None})

    # Through Fluvial.

    def write(self, data, mode="append", **arguments):
        fluvial.write_deltalake(
            self.uri, data, mode=mode, storage_options=self.options, **arguments
        )

    def open(self, **arguments):
        return fluvial.DeltaTable(self.uri, storage_options=self.options, **arguments)

    def ids(self, **arguments):
        return ids_of(self.open(**arguments))

    def command(self, *arguments, input="", check=True, environment=None):
        """Runs the command line, with the options as variables unless others are given."""
        done = subprocess.run(
            ["fluvial", *map(str, arguments)],
            input=input,
            env={**os.environ, **(self.environment if environment is None else environment)},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == 0 or (not check and done.returncode > 0), done.stderr
        return done

    # Around it.

    def key(self, path):
        return f"{self.name}/{path}" if self.name else path

    def files(self, suffix=""):
        prefix = self.key("")
        keys = self.bucket.keys(prefix)
        return sorted(key.removeprefix(prefix) for key in keys if key.endswith(suffix))

    def data_files(self):
        return [path for path in self.files(".parquet") if not path.startswith("_")]

    def read(self, path):
        return self.bucket.read(self.key(path))

    def contents(self):
        return {path: self.read(path) for path in self.files()}

    def plant(self, files):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda path: self.bucket.write(self.key(path), files[path]), files))

    def remove(self, path):
        self.bucket.delete(self.key(path))

    def actions(self, version, kind):
        lines = self.read(f"_delta_log/{version:020}.json").splitlines()
        return [action[kind] for action in map(json.loads, lines) if kind in action]
