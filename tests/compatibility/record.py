"""Adds what is new to the recorded surface, and with --tables keeps this version's tables."""

import json
import shutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from surface import SURFACES

import fluvial

HERE = Path(__file__).resolve().parent


def record_surface():
    for name, lines in SURFACES.items():
        file = HERE / "surface" / f"{name}.txt"
        known = file.read_text().splitlines() if file.exists() else []
        file.write_text("".join(line + "\n" for line in sorted({*known, *lines()})))


def record_tables():
    sys.path.append(str(HERE.parents[1] / "tools"))
    stored = import_module("stored")
    archive = HERE / "tables" / f"{fluvial.__version__}.tar.gz"
    if archive.exists():
        sys.exit(f"{archive} exists, and must stay as it is. Raise the version first.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "kept")
        folder.mkdir()
        stored.make(folder)
        readings = stored.readings(shutil.copytree(folder, Path(scratch, "read")))
        (folder / "readings.json").write_text(json.dumps(readings, indent=1))
        shutil.make_archive(str(archive).removesuffix(".tar.gz"), "gztar", folder)


if __name__ == "__main__":
    record_surface()
    if "--tables" in sys.argv:
        record_tables()
