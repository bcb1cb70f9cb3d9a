"""The build backend (PEP 517) that pip and uv call. It runs `./run package`.

The sources are copied to the user's cache and built there. So the checkout, which may be temporary
or a developer's own, is left as it is, and a second install compiles only what has changed.
"""

import io
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from wheels import project

CONDA_CLIENTS = ("micromamba", "mamba", "conda")
# These describe pip's isolated Python, or another compiler and its libraries.
FOREIGN_VARIABLES = (
    *("PYTHON", "_PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX", "CMAKE_", "PKG_CONFIG_"),
    *("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"),
)


def require_supported() -> None:
    system = f"{platform.system()} on {platform.machine()}"
    if system != "Linux on x86_64" or sys.maxsize < 2**32:
        sys.exit(f"Fluvial needs a 64-bit Python for Linux on x86_64, and this is {system}.")
    if platform.libc_ver()[0] != "glibc":
        sys.exit("Fluvial needs a Linux with glibc, such as Debian. Alpine's musl will not do.")
    if sys.implementation.name != "cpython":
        sys.exit(f"Fluvial needs CPython, and this is {sys.implementation.name}.")
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        sys.exit("Fluvial does not support free-threaded Python. Use a Python with the GIL.")


def cache_folder() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("FLUVIAL_CACHE") or caches / "fluvial").resolve()


def copy_sources(copy: Path) -> None:
    """Leaves alone the files that are already there, because the build goes by their times."""
    wanted = {copy / name: file.read_bytes() for name, file in project.source_files().items()}
    for stale in project.files_under(*(copy / name for name in project.SOURCES)):
        if stale not in wanted:
            stale.unlink()
    for file, content in wanted.items():
        if not file.exists() or file.read_bytes() != content:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)


def build_variables(cache: Path) -> dict[str, str]:
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(FOREIGN_VARIABLES)
    }
    kept["FLUVIAL_CACHE"] = str(cache)
    rattler = find_spec("rattler")
    if rattler is not None and rattler.origin is not None and not has_conda_client():
        kept["FLUVIAL_RATTLER_PYTHON"] = sys.executable
        kept["FLUVIAL_RATTLER_PATH"] = str(Path(rattler.origin).parents[1])
    return kept


def has_conda_client() -> bool:
    return any(map(shutil.which, CONDA_CLIENTS))


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    require_supported()
    if has_conda_client():
        return []
    lines = (project.ROOT / "tools/requirements-rattler.txt").read_text("utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: object = None
) -> str:
    """Lets pip resolve the dependencies, and perhaps fail, before the long build."""
    info = Path(metadata_directory, f"{project.release()}.dist-info")
    info.mkdir()
    (info / "METADATA").write_text(project.core_metadata(), "utf-8")
    (info / "entry_points.txt").write_text(project.entry_points(), "utf-8")
    return info.name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    require_supported()
    import fcntl  # Windows lacks it, and must get the refusal above.

    cache = cache_folder()
    copy = cache / "source"
    try:
        copy.mkdir(parents=True, exist_ok=True)
        lock = (cache / "source.lock").open("w")
    except OSError as error:
        sys.exit(f"Cannot build in {cache}: {error.strerror}. Set FLUVIAL_CACHE to another folder.")
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        copy_sources(copy)
        shutil.rmtree(copy / "dist", ignore_errors=True)
        name = "cp311" if sys.version_info < (3, 12) else "cp312-abi3"
        command = ["bash", str(copy / "run"), "package", name]
        if subprocess.call(command, cwd=copy, env=build_variables(cache)) != 0:
            sys.exit(f"Fluvial could not be built in {copy}. The messages above say why.")
        [wheel] = (copy / "dist").iterdir()
        shutil.move(wheel, Path(wheel_directory, wheel.name))
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    contents = {name: file.read_bytes() for name, file in project.source_files().items()}
    contents["PKG-INFO"] = project.core_metadata(["LICENSE"]).encode()
    path = Path(sdist_directory, f"{project.release()}.tar.gz")
    with tarfile.open(path, "w:gz") as archive:
        for name, content in contents.items():
            entry = tarfile.TarInfo(f"{project.release()}/{name}")
            entry.size = len(content)
            entry.mode = 0o755 if name == "run" else 0o644
            archive.addfile(entry, io.BytesIO(content))
    return path.name


def build_editable(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> NoReturn:
    sys.exit(
        "Fluvial has no editable install. Leave out -e, or run `./run build` and then "
        "`./run exec python`, which imports the package from the checkout."
    )
