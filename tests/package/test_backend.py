"""The build backend, short of the long build that test_from_source.py makes."""

import email
import os
import sys
import tarfile

import pytest
from installs import ROOT, run, wheel_of

VERSION = wheel_of("cp311").name.split("-")[1]


def call_backend(code, folder, *, root=ROOT, setup="", check=True, **variables):
    env = {**os.environ, "PYTHONPATH": str(root / "tools"), "FLUVIAL_CACHE": str(folder / "cache")}
    script = f"import platform, sys, sysconfig\n{setup}\nfrom wheels import backend\n{code}"
    return run(sys.executable, "-c", script, cwd=folder, env=env | variables, check=check)


@pytest.fixture
def unpacked(tmp_path):
    name = call_backend("print(backend.build_sdist('.'))", tmp_path).stdout.strip()
    assert name == f"fluvial-{VERSION}.tar.gz"
    with tarfile.open(tmp_path / name) as archive:
        archive.extractall(tmp_path, filter="data")
    return (tmp_path / name.removesuffix(".tar.gz")).rename(tmp_path / "my sources")


def test_the_source_distribution_configures_without_tests_or_werror(unpacked):
    metadata = email.message_from_bytes((unpacked / "PKG-INFO").read_bytes())
    assert metadata["Version"] == VERSION
    run(unpacked / "run", "build", "build.ninja")
    rules = (unpacked / "build/build.ninja").read_text()
    assert "build fluvial_python_311:" in rules
    assert "-Werror" not in rules
    assert "gtest" not in rules


def test_the_copy_that_is_built_follows_the_sources(unpacked, tmp_path):
    copy = tmp_path / "copy"
    code = "import pathlib; backend.copy_sources(pathlib.Path('copy'))"
    call_backend(code, tmp_path, root=unpacked)
    for name in ("run", "LICENSE"):
        os.utime(copy / name, (0, 0))
    (unpacked / "LICENSE").write_text("changed")
    (unpacked / "cli/main.cc").unlink()
    call_backend(code, tmp_path, root=unpacked)
    assert (copy / "run").stat().st_mtime == 0
    assert (copy / "LICENSE").read_text() == "changed"
    assert not (copy / "cli/main.cc").exists()


def test_rattler_is_asked_for_only_without_a_conda_client(tmp_path):
    code = "print(*backend.get_requires_for_build_wheel())"
    assert call_backend(code, tmp_path, PATH=str(tmp_path)).stdout.startswith("py-rattler==")
    (tmp_path / "conda").touch(0o755)
    assert call_backend(code, tmp_path, PATH=str(tmp_path)).stdout == "\n"


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ("platform.system = lambda: 'Darwin'", "and this is Darwin on x86_64."),
        ("platform.machine = lambda: 'aarch64'", "and this is Linux on aarch64."),
        ("platform.libc_ver = lambda: ('musl', '1')", "needs a Linux with glibc"),
        ("sys.implementation.name = 'pypy'", "needs CPython, and this is pypy."),
        ("sys.version_info = (3, 10, 0)", "needs Python 3.11 or later"),
        ("sysconfig.get_config_vars()['Py_GIL_DISABLED'] = 1", "free-threaded Python"),
    ],
)
def test_another_platform_is_refused_before_any_work(setup, message, tmp_path):
    done = call_backend("backend.build_wheel('.')", tmp_path, setup=setup, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert message in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_cache_that_cannot_be_used_is_refused(tmp_path):
    (tmp_path / "file").touch()
    for cache in (tmp_path / "my cache", tmp_path / "file/cache"):
        code = "backend.build_wheel('.')"
        done = call_backend(code, tmp_path, check=False, FLUVIAL_CACHE=str(cache))
        assert done.returncode == 1
        assert "Set FLUVIAL_CACHE to" in done.stderr


def test_pip_is_told_that_there_is_no_editable_install(unpacked, tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    done = run(*pip, "--no-deps", "--prefix", tmp_path / "to", "-e", unpacked, check=False)
    assert done.returncode == 1
    assert "Fluvial has no editable install" in done.stderr
