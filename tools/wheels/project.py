"""What the project says of itself, in the forms that packages need."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
SETTINGS: dict[str, Any] = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
# All that a user's build reads.
SOURCES = (
    *("CMakeLists.txt", "LICENSE", "README.md", "environment.yml", "pyproject.toml", "run"),
    *("cli", "cmake", "include", "python", "src", "tools"),
)


def version() -> str:
    text = (ROOT / "CMakeLists.txt").read_text("utf-8")
    [found] = re.findall(r"^project\(Fluvial VERSION (\S+)", text, re.MULTILINE)
    return str(found)


def release() -> str:
    return f"{SETTINGS['name']}-{version()}"


def files_under(*paths: Path) -> list[Path]:
    """The files that are named or lie in the folders named, without caches and hidden files."""
    found = [path for path in paths if path.is_file()]
    for folder in filter(Path.is_dir, paths):
        inner = (each for each in folder.iterdir() if not each.name.startswith((".", "__pycache")))
        found += files_under(*inner)
    return sorted(found)


def source_files() -> dict[str, Path]:
    files = files_under(*(ROOT / name for name in SOURCES))
    return {file.relative_to(ROOT).as_posix(): file for file in files}


def core_metadata(licence_files: Iterable[str] = ()) -> str:
    fields = [
        ("Metadata-Version", "2.4"),
        ("Name", SETTINGS["name"]),
        ("Version", version()),
        ("Summary", SETTINGS["description"]),
        ("License-Expression", SETTINGS["license"]),
        *(("License-File", name) for name in licence_files),
        *(("Classifier", each) for each in SETTINGS["classifiers"]),
        ("Requires-Python", SETTINGS["requires-python"]),
        *(("Requires-Dist", each) for each in SETTINGS["dependencies"]),
    ]
    for extra, needs in SETTINGS["optional-dependencies"].items():
        fields.append(("Provides-Extra", extra))
        fields += [("Requires-Dist", f'{each}; extra == "{extra}"') for each in needs]
    fields.append(("Description-Content-Type", "text/markdown"))
    head = "".join(f"{name}: {value}\n" for name, value in fields)
    return f"{head}\n{(ROOT / SETTINGS['readme']).read_text('utf-8')}"


def entry_points() -> str:
    scripts = "".join(f"{name} = {target}\n" for name, target in SETTINGS["scripts"].items())
    return f"[console_scripts]\n{scripts}"
