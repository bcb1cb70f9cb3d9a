"""Finds the licences of the conda packages whose code is in a wheel or the jar."""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wheels.project import files_under

Record = dict[str, Any]

# libstdcxx holds only its exception to the GPL, and this package holds the GPL.
GPL_SOURCE = ("ld_impl_linux-64", "COPYING3")
# SQLite's name for that. It asks for no notice.
PUBLIC_DOMAIN = "blessing"
DOWNLOAD_TIMEOUT_SECONDS = 300


def unpack_info(record: Record, folder: Path) -> None:
    with urllib.request.urlopen(record["url"], timeout=DOWNLOAD_TIMEOUT_SECONDS) as reply:
        content = reply.read()
    if hashlib.sha256(content).hexdigest() != record["sha256"]:
        sys.exit(f"{record['fn']} was damaged as it was downloaded. Try again.")
    (folder / record["fn"]).write_bytes(content)
    subprocess.run(["cmake", "-E", "tar", "xf", record["fn"]], cwd=folder, check=True)
    # A .conda file is an archive of two archives, and either may hold the licences.
    for inner in folder.glob("*.tar.zst"):
        subprocess.run(["cmake", "-E", "tar", "xf", inner], cwd=folder, check=True)


def licence_folder(record: Record, environment: Path) -> Path:
    """conda keeps licences in its own cache, which may be emptied, so the toolchain gets a copy."""
    kept: Path = environment / ".licences" / record["name"]
    if kept.exists():
        return kept
    kept.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kept.parent) as name:
        scratch = Path(name)
        unpacked = Path(record.get("extracted_package_dir") or scratch)
        if not (unpacked / "info").is_dir():
            unpack_info(record, scratch)
            unpacked = scratch
        copy = scratch / "copy"
        copy.mkdir()
        if (unpacked / "info/licenses").is_dir():
            shutil.copytree(unpacked / "info/licenses", copy, dirs_exist_ok=True)
        for file in record["files"]:
            if file.startswith("share/licenses/"):
                shutil.copy(environment / file, copy)
        copy.rename(kept)
    return kept


def collect(
    libraries: Iterable[Path], environment: Path, kind: str, header_packages: set[str]
) -> dict[str, bytes]:
    """The licences by their names in an archive of this kind, with a list of the packages.

    `header_packages` are compiled into our own files, so that no library tells of them.
    """
    listed = (json.loads(file.read_bytes()) for file in environment.glob("conda-meta/*.json"))
    records: dict[str, Record] = {record["name"]: record for record in listed}
    owners = {file: name for name, record in records.items() for file in record["files"]}
    prefix = environment.resolve()
    foreign = [path.relative_to(prefix) for path in libraries if path.is_relative_to(prefix)]

    texts: dict[str, bytes] = {}
    lines = [
        f"This {kind} holds code of these conda-forge packages, whose recipes name its source."
    ]
    for name in sorted(header_packages | {owners[path.as_posix()] for path in foreign}):
        record = records[name]
        folder = licence_folder(record, environment)
        files = files_under(folder)
        if not files and record["license"] != PUBLIC_DOMAIN:
            sys.exit(f"The package {name} comes without a licence, so a {kind} cannot hold it.")
        texts |= {f"{name}/{file.relative_to(folder)}": file.read_bytes() for file in files}
        lines.append(f"{name} {record['version']} {record['build']}: {record['license']}")
    gpl = licence_folder(records[GPL_SOURCE[0]], environment) / GPL_SOURCE[1]
    texts[f"libstdcxx/{gpl.name}"] = gpl.read_bytes()
    return {"BUNDLED": "\n".join([*lines, ""]).encode(), **texts}
