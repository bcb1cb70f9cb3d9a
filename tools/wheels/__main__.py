"""Makes wheels of what has been built. Run it as `./run package`."""

import argparse
import shutil
import tempfile
from pathlib import Path

from wheels import bundle, elf, licences, project
from wheels.archive import Archive

BUILD = project.ROOT / "build"
DIST = project.ROOT / "dist"
# The tags of interpreter and ABI, and the module, by the names that ./run gives the wheels.
WHEELS = {
    "cp311": ("cp311-cp311", BUILD / "python/cp311/_native.cpython-311-x86_64-linux-gnu.so"),
    "cp312-abi3": ("cp312-abi3", BUILD / "python/package/fluvial/_native.abi3.so"),
}
OPENED_ON_USE = ("libduckdb.so", "libedit.so.0", "libpq.so.5")
HEADER_PACKAGES = {"cli11", "cpp-httplib", "nanobind", "nlohmann_json"}


def make_wheels(names: list[str], environment: Path, scratch: Path) -> None:
    program = elf.read(BUILD / "bin/fluvial")
    modules = {WHEELS[name][0]: elf.read(WHEELS[name][1]) for name in names}
    needed = bundle.Bundle([program, *modules.values()], BUILD, environment, OPENED_ON_USE)
    libraries = list(needed.libraries.values())
    texts = {"LICENSE": (project.ROOT / "LICENSE").read_bytes()}
    paths = (library.path for library in libraries)
    texts |= licences.collect(paths, environment, "wheel", HEADER_PACKAGES)

    root = scratch / "common"
    needed.copy_libraries(root)
    needed.copy(program, root / "fluvial/bin/fluvial", root)
    common = Archive(scratch / "common.zip")
    common.add_files(root, root)
    python = project.ROOT / "python"
    common.add_files(python, python / "fluvial", *python.glob("*.py"))

    DIST.mkdir(exist_ok=True)
    for python_tag, module in modules.items():
        tag = f"{python_tag}-{bundle.platform_tag([program, module, *libraries])}"
        wheel = common.copy(scratch / f"{project.release()}-{tag}.whl")
        copied = root / "fluvial" / module.path.name
        needed.copy(module, copied, root)
        wheel.add_files(root, copied)
        wheel.finish(tag, texts)
        for earlier in DIST.glob(f"fluvial-*-{python_tag}-*.whl"):
            earlier.unlink()
        print(shutil.move(wheel.path, DIST))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run package", description=__doc__)
    parser.add_argument("--environment", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="+", choices=WHEELS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        make_wheels(options.names, options.environment, Path(scratch))


if __name__ == "__main__":
    main()
