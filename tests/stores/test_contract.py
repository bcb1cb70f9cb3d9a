"""The C++ suite that every Store must pass."""

import json
import os
import subprocess
from pathlib import Path

PROGRAM = Path(__file__).parents[2] / "build/tests/storage_test"


def test_the_store_keeps_its_contract(store, tmp_path):
    report = tmp_path / "report.json"
    done = subprocess.run(
        [PROGRAM, "--gtest_filter=StoreContract.*", f"--gtest_output=json:{report}"],
        env={**os.environ, **store.environment, "FLUVIAL_TEST_LOCATION": store.uri},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    suites = json.loads(report.read_text())["testsuites"]
    assert {test["result"] for suite in suites for test in suite["testsuite"]} == {"COMPLETED"}
    assert store.files(), "the suite ran somewhere else"
