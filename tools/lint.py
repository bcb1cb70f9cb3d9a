"""Checks the formatting, lint and types of all code. Run it as `./run lint`."""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CPP_FOLDERS = ("include", "src", "cli", "python", "spark/native", "tests", "bench", "examples")
# Java that is compiled against Spark. The rest, in tools, is checked as it is installed.
JAVA_FOLDERS = ("spark/src", "tests", "examples")
INCLUDE_FOLDERS = (ROOT / "include", ROOT / "src", ROOT / "tests")
PROJECT_INCLUDE = re.compile(r'^#include ["<]([^">]+)[">]', re.MULTILINE)


def cpp_files(*suffixes: str) -> list[Path]:
    files = (path for folder in CPP_FOLDERS for path in (ROOT / folder).rglob("*"))
    return sorted(path for path in files if path.suffix in suffixes)


def java_files(*folders: str) -> list[Path]:
    return sorted(path for folder in folders for path in (ROOT / folder).rglob("*.java"))


@cache
def included_by(file: Path) -> list[Path]:
    names = PROJECT_INCLUDE.findall(file.read_text(encoding="utf-8"))
    candidates = (folder / name for name in names for folder in (file.parent, *INCLUDE_FOLDERS))
    return [path for path in candidates if path.is_file()]


def with_headers(file: Path) -> list[Path]:
    found = [file]
    for each in found:
        found.extend(header for header in included_by(each) if header not in found)
    return found


def clang_flags(command: str) -> list[str]:
    """The flags of a GCC command that say what the code means, without its precompiled header."""
    words = shlex.split(command)
    flags = [word for word in words if word.startswith(("-I", "-D", "-std="))]
    flags += [f"-isystem{words[i + 1]}" for i, word in enumerate(words) if word == "-isystem"]
    environment = Path(words[0]).parent.parent
    target = "x86_64-conda-linux-gnu"
    return [
        *flags,
        f"--target={target}",
        f"--gcc-toolchain={environment}",
        f"--sysroot={environment / target / 'sysroot'}",
    ]


class Tidy:
    """Runs clang-tidy on the build's units, remembering by content those that passed."""

    def __init__(self, tools: Path, build: Path, passed: Path) -> None:
        entries = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
        self.commands = {
            Path(entry["file"]): entry["command"]
            for entry in entries
            if "cmake_pch" not in Path(entry["file"]).name
        }
        # The examples are projects of their own, and need no more than the benchmarks do.
        for_examples = next(each for each in self.commands.values() if "fluvial_bench" in each)
        self.commands |= dict.fromkeys((ROOT / "examples").rglob("*.cc"), for_examples)
        self.program = tools / "clang-tidy"
        self.passed = passed
        passed.mkdir(parents=True, exist_ok=True)

    def missed(self) -> set[Path]:
        return set(cpp_files(".cc")).difference(*map(with_headers, self.commands))

    def check(self, unit: Path) -> bool:
        flags = clang_flags(self.commands[unit])
        arguments = [str(self.program), "--quiet", str(unit), "--", *flags]
        sources = (ROOT / ".clang-tidy", *with_headers(unit))
        content = [*arguments, *(source.read_text(encoding="utf-8") for source in sources)]
        digest = hashlib.sha256("\n".join(content).replace(str(ROOT), "").encode())
        stamp = self.passed / digest.hexdigest()
        if stamp.exists():
            return True
        done = subprocess.run(arguments, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            print(done.stdout or done.stderr, flush=True)
            return False
        stamp.touch()
        return True


def succeeds(*command: str | Path) -> bool:
    return subprocess.call(command, cwd=ROOT) == 0


def java_compiles() -> bool:
    pyspark = find_spec("pyspark")
    if pyspark is None or pyspark.origin is None:
        sys.exit("pyspark is missing. Run this as ./run lint.")
    jars = Path(pyspark.origin).with_name("jars") / "*"
    javac = Path(os.environ["JAVA_HOME"], "bin/javac")
    # These two are about Spark's jars, which name files and annotations that are not shipped.
    flags = ("-Xlint:all,-path,-classfile", "-Werror", "-proc:none", "-encoding", "UTF-8")
    with tempfile.TemporaryDirectory() as classes:
        return succeeds(javac, *flags, "-cp", jars, "-d", classes, *java_files(*JAVA_FOLDERS))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run lint", description=__doc__)
    for option in ("--tools", "--build", "--cache"):
        parser.add_argument(option, type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--fix", action="store_true", help="reformat before checking")
    options = parser.parse_args()

    formatter = options.tools / "clang-format"
    formatted = [*cpp_files(".h", ".cc"), *java_files(*JAVA_FOLDERS, "tools")]
    if options.fix:
        succeeds(formatter, "-i", *formatted)
        succeeds(options.tools / "biome", "check", "--write")
        succeeds("ruff", "check", "--quiet", "--no-cache", "--fix-only")
        succeeds("ruff", "format", "--quiet", "--no-cache")
    results = {
        "clang-format": succeeds(formatter, "--dry-run", "--Werror", *formatted),
        "javac": java_compiles(),
        "biome": succeeds(options.tools / "biome", "check", "--error-on-warnings"),
        "ruff format": succeeds("ruff", "format", "--quiet", "--no-cache", "--check"),
        "ruff check": succeeds("ruff", "check", "--quiet", "--no-cache"),
        "mypy": succeeds("mypy", "--cache-dir", options.cache / "mypy"),
    }
    tidy = Tidy(options.tools, options.build, options.cache / "clang-tidy")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(tidy.check, tidy.commands))
    for file in tidy.missed():
        print(f"{file} is in no target, so it cannot be checked.")
    results["clang-tidy"] = all(outcomes) and not tidy.missed()

    failed = [name for name, passed in results.items() if not passed]
    print(f"Lint failed: {', '.join(failed)}." if failed else "Lint is clean.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
