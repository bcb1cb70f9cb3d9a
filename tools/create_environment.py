"""Creates a conda environment with py-rattler, for machines that have no conda client."""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


def listed_under(key: str, environment_file: Path) -> list[str]:
    """The items of a top-level list in an environment file, whose YAML is kept flat."""
    items: list[str] = []
    section = ""
    for line in environment_file.read_text(encoding="utf-8").splitlines():
        if line.startswith("  - ") and section == key:
            items.append(line[4:].strip())
        elif line.endswith(":") and not line.startswith(("#", " ")):
            section = line[:-1]
    return items


async def create(environment_file: Path, prefix: Path) -> None:
    records = await solve(
        listed_under("channels", environment_file),
        listed_under("dependencies", environment_file),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, target_prefix=prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
