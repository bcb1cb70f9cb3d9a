"""Reads what an ELF file needs and offers, with the toolchain's binutils."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

TOOL_PREFIX = "x86_64-conda-linux-gnu-"
# Lines such as `U memcpy@GLIBC_2.14`. An absolute symbol, of kind A, only names a version.
SYMBOL = re.compile(r"^[0-9a-f ]{16} ([^A]) ([^@\n]+)@*(.*)$", re.MULTILINE)
UNDEFINED_KINDS = "Uwv"
SYSTEM_VERSIONS = ("GLIBC_", "GCC_")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@dataclass(frozen=True)
class Binary:
    path: Path
    libraries: list[str]
    # Neither of these two holds the symbols of glibc and libgcc.
    defined: set[str]
    undefined: set[str]
    # The versions of glibc and libgcc that it needs, such as GLIBC_2.17.
    system_versions: set[str]


def read(path: Path) -> Binary:
    headers = output_of(TOOL_PREFIX + "objdump", "--private-headers", path)
    symbols = [
        (kind, name)
        for kind, name, version in SYMBOL.findall(output_of(TOOL_PREFIX + "nm", "-Dp", path))
        if not version.startswith(SYSTEM_VERSIONS)
    ]
    versions = headers.partition("Version References:")[2].split()
    return Binary(
        path=path,
        libraries=re.findall(r"^ +NEEDED +(\S+)", headers, re.MULTILINE),
        defined={name for kind, name in symbols if kind not in UNDEFINED_KINDS},
        undefined={name for kind, name in symbols if kind in UNDEFINED_KINDS},
        system_versions={word for word in versions if word.startswith(SYSTEM_VERSIONS)},
    )
