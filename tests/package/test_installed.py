"""Each wheel in a new virtual environment, alone and beside other libraries."""

import json
import os
import select
import signal
import subprocess
import sys

import pytest
from installs import (
    PATIENCE_SECONDS,
    PEERS,
    PYTHONS,
    ROOT,
    WORKLOAD,
    Venv,
    run,
    wheel_of,
)

OTHER_PYARROWS = (ROOT / "tools/python/other-pyarrows.txt").read_text().splitlines()[1:]
ORDERS = {
    "first": ["fluvial", *PEERS],
    "last": [*PEERS, "fluvial"],
    # As torch does, with a libstdc++ that may be too old for us.
    "after a global libstdc++": ["libstdc++.so.6", "fluvial", *PEERS],
    "first and global": ["global", "fluvial", *PEERS],
    "last and global": ["global", *PEERS, "fluvial"],
}
COMMANDS = [["fluvial"], ["python", "-m", "fluvial"]]


@pytest.fixture(scope="module")
def venvs(tmp_path_factory):
    made = {name: Venv(prefix, tmp_path_factory.mktemp(name)) for name, prefix in PYTHONS.items()}
    for name, venv in made.items():
        venv.install(f"{wheel_of(name)}[pyarrow,pandas,polars]", "duckdb")
    return made


@pytest.fixture(params=PYTHONS)
def venv(request, venvs):
    return venvs[request.param]


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """The wheel with only what it depends on."""
    venv = Venv(PYTHONS["cp312-abi3"], tmp_path_factory.mktemp("bare"))
    venv.install(wheel_of("cp312-abi3"))
    return venv


def test_the_readme_runs(venv, tmp_path):
    venv.check_readme(tmp_path)


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_the_command_imports_shows_and_queries(venv, command, tmp_path):
    venv.check_command(tmp_path, *command)


@pytest.mark.parametrize("order", ORDERS)
def test_it_shares_a_process_with_the_newest_peers(venv, order, tmp_path):
    venv.check_workload(tmp_path, *ORDERS[order])


@pytest.mark.parametrize("order", ["first", "last"])
def test_the_development_build_does_too(order, tmp_path):
    report = json.loads(run(sys.executable, "-c", WORKLOAD, *ORDERS[order], cwd=tmp_path).stdout)
    assert any(name.startswith(f"{ROOT}/build/lib/") for name in report["mapped"])


@pytest.mark.parametrize("pyarrow", OTHER_PYARROWS)
def test_it_shares_a_process_with_another_pyarrow(venvs, pyarrow, tmp_path):
    venv = venvs["cp311"]
    venv.install("--no-deps", "--target", tmp_path / "other", pyarrow)
    for mode in ([], ["global"]):
        for order in (["fluvial", "pyarrow"], ["pyarrow", "fluvial"]):
            folder = tmp_path / " ".join(mode + order)
            folder.mkdir()
            env = {"PYTHONPATH": str(tmp_path / "other")}
            versions = venv.check_workload(folder, *mode, *order, env=env)
            assert f"pyarrow=={versions['pyarrow']}" == pyarrow


def test_it_needs_only_arro3(bare, tmp_path):
    listed = json.loads(bare.run("python", "-m", "pip", "list", "--format=json").stdout)
    installed = {each["name"].replace("_", "-"): each["version"] for each in listed}
    assert set(installed) == {"arro3-core", "fluvial", "pip"}
    # Binding every symbol at once finds any that the renaming has left without a definition.
    versions = bare.check_workload(tmp_path, "fluvial", env={"LD_BIND_NOW": "1"})
    assert versions == {"fluvial": installed["fluvial"]}
    assert installed["fluvial"] in bare.run("fluvial", "--version").stdout


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_the_command_has_the_native_statuses_pipes_and_signals(bare, command, tmp_path):
    def start(*arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([*command, *arguments], cwd=tmp_path, env=bare.variables, **pipes)

    assert bare.run(*command, "show", tmp_path / "missing", check=False).returncode == 1
    assert bare.run(*command, "show", "--wrong", check=False).returncode == 2
    # More than a pipe holds, so that the command is under way once they are written.
    rows = "id\n" + "".join(f"{number}\n" for number in range(200_000))
    with start("import", "table", "-") as process:
        process.stdin.write(rows.encode())
        process.stdin.flush()
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE_SECONDS) == 130
    assert not list(tmp_path.iterdir())

    bare.run(*command, "import", "table", "-", input=rows, cwd=tmp_path)
    with start("export", "table", "-") as process:
        assert process.stdout.readline() == b"id\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait(PATIENCE_SECONDS)) == (b"", 0)


def test_the_shell_finds_its_editor_and_the_systems_terminals(bare):
    terminal, device = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
    shown = b""

    def read_until(wanted):
        nonlocal shown
        while wanted not in shown:
            assert select.select([terminal], [], [], PATIENCE_SECONDS)[0], shown
            shown += os.read(terminal, 1 << 16)

    env = bare.variables | {"TERM": "xterm"}
    with subprocess.Popen(["fluvial", "sql"], env=env, **streams) as process:
        os.close(device)
        try:
            read_until(b"fluvial> ")
            # Ctrl-A goes to the start of the line.
            os.write(terminal, b"6 * 7007;\x01SELECT \n")
            read_until(b"42042")
        finally:
            process.kill()
            os.close(terminal)
    assert b"dumb terminal" not in shown
