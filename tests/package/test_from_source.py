"""pip builds Fluvial where there is no conda client. The first run makes a toolchain of its own."""

import os
import shutil

import pytest
from installs import CACHE, PEERS, PYTHONS, ROOT, Venv, run

BUILD_SECONDS = 3600
SET_BY_RUN = ("PYTHON", "CCACHE_", "CMAKE_", "CXX")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository of the checkout as it is now, committed or not."""
    folder = tmp_path_factory.mktemp("source") / "a clone"
    names = run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).stdout.split("\0")
    for name in names:
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "All"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.mark.parametrize(("python", "by_url"), [("cp312-abi3", True), ("cp311", False)])
def test_pip_installs_from_a_url_and_from_a_folder(python, by_url, repository, tmp_path):
    venv = Venv(PYTHONS[python], tmp_path)
    # The user's own settings say how the registries are reached.
    env = {name: value for name, value in os.environ.items() if not name.startswith(SET_BY_RUN)}
    env |= {"PATH": venv.variables["PATH"], "FLUVIAL_CACHE": str(CACHE / "install")}
    source = f"git+{repository.as_uri()}" if by_url else "."
    run("pip", "install", source, cwd=repository, env=env, timeout=BUILD_SECONDS)
    assert run("git", "status", "--short", cwd=repository).stdout == ""
    assert not (repository / "build").exists()

    venv.install(*PEERS)
    for name in ("readme", "command", "workload"):
        (tmp_path / name).mkdir()
    venv.check_command(tmp_path / "command", "fluvial")
    venv.check_readme(tmp_path / "readme")
    venv.check_workload(tmp_path / "workload", *PEERS, "fluvial")
