"""The cases of tests/sql/catalog, which the unit tests run on SQLite."""

import os
import re
import subprocess
from pathlib import Path

PROGRAM = Path(__file__).parents[2] / "build/tests/sql_test"


def test_the_scripts_pass_on_postgres(postgres):
    done = subprocess.run(
        [PROGRAM, "--gtest_brief=1", "--gtest_filter=catalog/*"],
        env=os.environ | {"FLUVIAL_TEST_POSTGRES": (uri := postgres.new_database())},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    assert int(re.search(r"PASSED  \] (\d+)", done.stdout)[1]) > 30
    assert postgres.execute(uri, "SELECT count(*) > 1 FROM script.fluvial_lake_versions") == "t\n"
