"""Makes the tables on which the workloads start."""

from __future__ import annotations

import importlib
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import pyarrow as pa

MAX_KEPT_BYTES = 100 * 10**6
WITH_VECTORS = {"delta.enableDeletionVectors": "true"}


def write_in_parts(
    package: str, table: Path, rows: pa.Table, parts: int, properties: dict[str, str] | None = None
) -> None:
    size = -(-rows.num_rows // parts)
    for first in range(0, rows.num_rows, size):
        importlib.import_module(package).write_deltalake(
            table, rows.slice(first, size), mode="append", configuration=properties
        )


def write_log(table: Path, files: int) -> None:
    """100 commits, with 1,000 partitions, of files that do not exist."""
    command = ["fluvial_bench", "make-log", str(table), str(files), "1", "1"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def link_and_cache(file: str, link: str) -> None:
    """A virtual machine may drop idle files from its page cache, however much memory is free."""
    os.link(file, link)
    with Path(link).open("rb") as content:
        while content.read(1 << 20):
            pass


def discard(table: Path) -> None:
    """Sets a small table aside: for a minute, each deleted file slows ext4's making of new ones."""
    if bytes_in(table) > MAX_KEPT_BYTES:
        shutil.rmtree(table)
    elif table.exists():
        table.rename(table.with_name(f"discarded-{uuid.uuid4()}"))


def copy(table: Path, target: Path) -> None:
    """By links: neither package changes a file that it has written."""
    discard(target)
    if table.exists():
        shutil.copytree(table, target, copy_function=link_and_cache)


def delete_old_commits(table: Path) -> None:
    """So that it opens only from its checkpoint."""
    for commit in sorted(table.glob("_delta_log/*.json"))[:-1]:
        commit.unlink()


def bytes_in(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
