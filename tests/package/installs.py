"""Virtual environments as a user has them: outside the checkout, with no toolchain in reach."""

import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLCHAIN = Path(os.environ["CMAKE_PREFIX_PATH"])
CACHE = Path(os.environ["FLUVIAL_CACHE"])
# The prefixes of the Pythons that test each wheel. Their `wheels` folders hold the peers.
PYTHONS = {
    "cp311": Path(os.environ["OLDEST_PYTHON"]),
    "cp312-abi3": Path(os.environ["NEWEST_PYTHON"]),
}
PEERS = ("pyarrow", "pandas", "polars", "duckdb")
WORKLOAD = (Path(__file__).parent / "workload.py").read_text()
PATIENCE_SECONDS = 300


def wheel_of(name):
    [wheel] = (ROOT / "dist").glob(f"fluvial-*-{name}-*.whl")
    return wheel


def run(*command, check=True, timeout=PATIENCE_SECONDS, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=timeout, check=False, **options
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


class Venv:
    def __init__(self, prefix, folder):
        self.path = folder / "a venv"
        self.peers = prefix / "wheels"
        self.variables = {"PATH": f"{self.path}/bin:/usr/bin:/bin", "HOME": str(folder)}
        run(prefix / "bin/python", "-m", "venv", self.path, env=self.variables)

    def run(self, *command, env=None, **options):
        return run(*command, env=self.variables | (env or {}), **options)

    def install(self, *arguments):
        pip = ["python", "-m", "pip", "install", "--no-compile", "--disable-pip-version-check"]
        self.run(*pip, "--no-index", "--find-links", self.peers, *arguments)

    def check_workload(self, folder, *steps, env=None):
        """Returns the versions of the peers, having checked where the libraries came from."""
        done = self.run("python", "-c", WORKLOAD, *steps, cwd=folder, env=env)
        assert done.stderr == ""
        report = json.loads(done.stdout)
        files = [Path(name) for name in report["mapped"]]
        bundled = {file.name for file in files if file.is_relative_to(self.path)}
        assert {"libfluvial-engine.so", "libfluvial-duckdb.so"} <= bundled
        builds = (TOOLCHAIN, ROOT / "build", CACHE / "install")
        assert [file for file in files if any(map(file.is_relative_to, builds))] == []
        assert len([file for file in files if "gcc_s" in file.name]) == 1
        return report["versions"]

    def check_readme(self, folder):
        text = (ROOT / "README.md").read_text()
        blocks = re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        assert blocks
        assert self.run("python", "-c", "\n".join(blocks), cwd=folder).stderr == ""
        assert list(folder.rglob("_delta_log/*.json"))

    def check_command(self, folder, *command):
        def output_of(*arguments):
            return self.run(*command, *arguments, cwd=folder).stdout

        rows = "city,at\n東京,2025-03-01T12:00:00Z\n"
        (folder / "my rain.csv").write_text(rows, "shift_jis")
        output_of("import", "my table", "my rain.csv", "--encoding", "SHIFT_JIS")
        assert output_of("show", "my table", "--format", "csv") == rows
        query = "SELECT hour(timezone('Asia/Tokyo', \"at\")) AS hour FROM delta.`my table`"
        assert output_of("sql", "--format", "csv", "-c", query) == "hour\n21\n"
