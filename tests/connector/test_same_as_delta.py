"""The same scripts and jobs under Fluvial and under Delta Spark, and each on the other's tables."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import twin_jobs
import twins

from spark_process import SparkProcess

SCRIPTS = sorted(Path(__file__).with_name("scripts").glob("*.sql"))
SOURCE = [
    """CREATE TABLE source USING delta
       TBLPROPERTIES (delta.enableChangeDataFeed = true, delta.enableDeletionVectors = true)
       AS SELECT id, 'old' AS state FROM range(3)""",
    "UPDATE source SET state = 'changed' WHERE id = 1",
    "INSERT INTO source VALUES (3, 'new')",
]


class Engines:
    def __init__(self, spark, delta):
        self.spark, self.delta = spark, delta

    def call(self, function, ours, theirs):
        """Calls it in both sessions at once, with each one's arguments."""
        with ThreadPoolExecutor(1) as pool:
            their_result = pool.submit(self.delta.call, function, *theirs)
            return function(self.spark, *ours), their_result.result()

    def run(self, statements, database, ours, theirs):
        answers = self.call(twins.run, (statements, database, ours), (statements, database, theirs))
        if differences := twins.differences(statements, *answers):
            pytest.fail("\n\n".join(differences), pytrace=False)

    def read_each_others(self, ours, theirs):
        by_us, by_them = self.call(twins.read_tables, [theirs], [ours])
        assert by_us
        assert by_us == by_them

    def compare_versions(self, ours, theirs):
        every_version = [twins.read_tables(self.spark, folder, True) for folder in (ours, theirs)]
        assert every_version[0] == every_version[1]


@pytest.fixture(scope="module")
def delta(tmp_path_factory):
    (jar,) = Path(os.environ["DELTA_SPARK_JARS"]).glob("delta-spark_*.jar")
    settings = twins.SESSION | twins.QUICK_DELTA | {"spark.submit.pyFiles": str(jar)}
    with SparkProcess("delta", tmp_path_factory.mktemp("delta"), settings) as process:
        yield process


@pytest.fixture
def engines(delta, spark, configure):
    configure(twins.SESSION)
    return Engines(spark, delta)


@pytest.fixture
def folders(tmp_path):
    return str(tmp_path / "by_fluvial"), str(tmp_path / "by_delta")


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_script_gives_the_same_answers_and_each_engine_goes_on_with_the_others_tables(
    engines, folders, script
):
    ours, theirs = folders
    for statements in twins.parse(script.read_text()):
        engines.run(statements, f"twin_{script.stem}", ours, theirs)
        engines.read_each_others(ours, theirs)
        ours, theirs = theirs, ours
    # A vacuum has deleted the files of older versions.
    if "VACUUM" not in script.read_text():
        engines.compare_versions(ours, theirs)


def test_a_dataframe_job_needs_only_another_format_and_import(engines, folders):
    ours, theirs = folders
    our_results, their_results = engines.call(twin_jobs.batch, ("fluvial", ours), ("delta", theirs))
    assert our_results == their_results
    engines.read_each_others(ours, theirs)
    engines.compare_versions(ours, theirs)


def tail(table, *flags):
    command = ["fluvial", "tail", table, "--from-version", "0", "--format", "jsonl", *flags]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return [json.loads(line) for line in lines]


def test_streams_follow_the_other_engines_table_alike(engines, folders):
    ours, theirs = folders
    engines.run(SOURCE, "twin_streams", theirs, ours)
    our_batches, their_batches = engines.call(
        twin_jobs.streams, ("fluvial", ours), ("delta", theirs)
    )
    assert our_batches == their_batches == [[3, 1], [3]]
    engines.read_each_others(ours, theirs)

    written_by_delta = f"{ours}/source"
    assert [row["id"] for row in tail(written_by_delta, "--skip-change-commits")] == [0, 1, 2, 3]
    changes = tail(written_by_delta, "--change-feed")
    assert sorted(
        (c["_commit_version"], c["_change_type"], c["id"], c["state"]) for c in changes
    ) == [
        *[(0, "insert", id, "old") for id in range(3)],
        (1, "update_postimage", 1, "changed"),
        (1, "update_preimage", 1, "old"),
        (2, "insert", 3, "new"),
    ]
