"""Copies the native libraries under names of their own, so that they meet no other copy.

A process may hold another Arrow, DuckDB, OpenSSL or libstdc++. Renaming the files is not enough:
the loader prefers any symbol that was loaded with RTLD_GLOBAL, and unifies STB_GNU_UNIQUE symbols
whatever the flags. So every symbol that the bundle defines is renamed too.
"""

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from wheels import elf

FOLDER = "fluvial.libs"
# Debuggers still demangle a name with this suffix. The calls of dlsym add it as well.
SYMBOL_SUFFIX = ".fluvial"
# What Python and Java look up in a module.
ENTRY_PREFIXES = ("PyInit_", "Java_")
# libgcc_s must be the system's, because glibc loads that one to unwind a thread that exits.
SYSTEM_LIBRARIES = {
    *("ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0"),
    *("libresolv.so.2", "librt.so.1", "libutil.so.1", "libgcc_s.so.1"),
}
# Every system with this glibc or a later one has this libgcc.
OLDEST_GLIBC = (2, 28)
NEWEST_LIBGCC = (7, 0, 0)
# Where systems keep what the libraries would look for in the toolchain, by its path there.
SYSTEM_PATHS = {
    b"/share/terminfo": b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo",
    b"": b"/usr",
}
# conda's ncurses looks for a terminal in 78/xterm, and systems have it in x/xterm.
TERMINAL_FILE_FORMATS = (b"%s/./%02x/%s\0", b"%s/%c/%s\0\0\0\0\0")


def private_name(library: str) -> str:
    if library.startswith("libfluvial."):
        return "libfluvial-engine.so"
    return "libfluvial-" + library.removeprefix("lib")


def platform_tag(binaries: Iterable[elf.Binary]) -> str:
    glibc: tuple[int, ...] = OLDEST_GLIBC
    for binary in binaries:
        for version in binary.system_versions:
            owner, _, digits = version.partition("_")
            numbered = re.fullmatch(r"[\d.]+", digits)
            number = tuple(map(int, digits.split("."))) if numbered else ()
            if not number or (owner == "GCC" and number > NEWEST_LIBGCC):
                sys.exit(f"{binary.path} needs {version}, which no manylinux tag promises.")
            if owner == "GLIBC":
                glibc = max(glibc, number)
    return f"manylinux_{glibc[0]}_{glibc[1]}_x86_64"


def without_prefix(content: bytes, prefix: bytes) -> bytes:
    """Points the C strings that name the toolchain at the system, keeping all offsets."""

    def replace(found: re.Match[bytes]) -> bytes:
        text = found[0].rstrip(b"\0")
        for inner, system_path in SYSTEM_PATHS.items():
            text = text.replace(prefix + inner, system_path)
        # conda leaves zeros behind a prefix, up to 255 bytes in all.
        if len(text) >= len(found[0]):
            sys.exit(f"There is no room to replace {found[0]!r} in a library.")
        return text.ljust(len(found[0]), b"\0")

    return re.sub(re.escape(prefix) + rb"[^\0]*\0+", replace, content)


class Bundle:
    """All that some programs and modules load, found in the build and in the toolchain."""

    def __init__(
        self,
        users: Iterable[elf.Binary],
        build: Path,
        environment: Path,
        opened_on_use: Iterable[str] = (),
        redirected: Mapping[str, str] | None = None,
    ) -> None:
        """`redirected` maps functions of the system to those that are called in their place."""
        self.environment = environment
        self.redirected = redirected or {}
        self.libraries: dict[str, elf.Binary] = {}
        wanted = [*opened_on_use, *(name for user in users for name in user.libraries)]
        for name in wanted:
            if name in SYSTEM_LIBRARIES or name in self.libraries:
                continue
            places = [folder / "lib" / name for folder in (build, environment)]
            path = next(filter(Path.exists, places), None)
            if path is None:
                sys.exit(f"{name} is needed, but is neither in {build} nor in {environment}.")
            self.libraries[name] = elf.read(path.resolve())
            wanted += self.libraries[name].libraries
        self.symbols = set[str]().union(*(each.defined for each in self.libraries.values()))

    def copy_libraries(self, root: Path) -> None:
        def copy_one(name: str) -> None:
            target = root / FOLDER / private_name(name)
            self.copy(self.libraries[name], target, root)
            elf.output_of("patchelf", "--set-soname", target.name, target)

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(copy_one, self.libraries))

    def copy(self, binary: elf.Binary, target: Path, root: Path) -> None:
        """Writes a binary so that it uses only the system and the bundle under `root`."""
        target.parent.mkdir(parents=True, exist_ok=True)
        elf.output_of(elf.TOOL_PREFIX + "strip", "--strip-unneeded", "-o", target, binary.path)
        target.chmod(0o755)
        own = {name for name in binary.defined if not name.startswith(ENTRY_PREFIXES)}
        renamed = sorted(own | (binary.undefined & self.symbols))
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as names:
            names.writelines(f"{name} {name}{SYMBOL_SUFFIX}\n" for name in renamed)
            names.writelines(f"{name} {other}\n" for name, other in self.redirected.items())
            names.flush()
            elf.output_of("patchelf", "--rename-dynamic-symbols", names.name, target)
        changes = ["--set-rpath", f"$ORIGIN/{os.path.relpath(root / FOLDER, target.parent)}"]
        for name in binary.libraries:
            if name in self.libraries:
                changes += ["--replace-needed", name, private_name(name)]
        elf.output_of("patchelf", *changes, target)
        content = target.read_bytes()
        # One conda client follows links in the prefix, and another does not.
        for prefix in (self.environment.resolve(), self.environment):
            content = without_prefix(content, bytes(prefix))
        if binary.path.name.startswith("libtinfo"):
            content = content.replace(*TERMINAL_FILE_FORMATS)
        target.write_bytes(content)
