"""One Spark session with the connector, and without any Delta jar, for the whole suite."""

import os
import subprocess
import threading
from pathlib import Path

import pytest
from sessions import start_session

from stores.processes import isolate_environment
from stores.servers import start_minio

isolate_environment()


@pytest.fixture(scope="session")
def spark(tmp_path_factory, helpers_jar):
    session = start_session(tmp_path_factory.mktemp("spark"), helpers_jar)
    yield session
    session.stop()


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with start_minio(tmp_path_factory.mktemp("minio")) as server:
        server.create_bucket("lake")
        yield server


@pytest.fixture(scope="session")
def helpers_jar(tmp_path_factory):
    """Probe and Rendezvous, which need nothing but Java."""
    folder = tmp_path_factory.mktemp("helpers")
    tools = Path(os.environ["JAVA_HOME"], "bin")
    sources = [Path(__file__).parent / f"java/{name}.java" for name in ("Probe", "Rendezvous")]
    subprocess.run([tools / "javac", "-d", "classes", *sources], cwd=folder, check=True)
    subprocess.run(
        [tools / "jar", "cf", "helpers.jar", "-C", "classes", "."], cwd=folder, check=True
    )
    return folder / "helpers.jar"


@pytest.fixture
def table(tmp_path):
    """A path for a table."""
    return str(tmp_path / "table")


@pytest.fixture
def fail_last(spark, tmp_path_factory):
    """SQL that raises "no good" in one task, once the job's others have ended.

    A task that ends just as its job fails leaves its files to VACUUM.
    """
    held = tmp_path_factory.mktemp("gate") / "held"
    tracker = spark.sparkContext.statusTracker()
    is_over = threading.Event()

    def is_last():
        stages = [tracker.getStageInfo(id) for id in tracker.getActiveStageIds()]
        return stages and all(stage.numCompletedTasks == stage.numTasks - 1 for stage in stages)

    def release():
        while not is_over.wait(0.02) and not (held.is_symlink() and is_last()):
            pass
        held.with_name("released").touch()

    watcher = threading.Thread(target=release)
    watcher.start()
    yield f"raise_error(concat('no good, ', reflect('Rendezvous', 'hold', '{held}')))"
    is_over.set()
    watcher.join()


@pytest.fixture
def configure(spark):
    """Sets session settings for one test."""
    before = {}

    def set_all(settings):
        for name, value in settings.items():
            before.setdefault(name, spark.conf.get(name, None))
            spark.conf.set(name, value)

    yield set_all
    for name, value in before.items():
        if value is None:
            spark.conf.unset(name)
        else:
            spark.conf.set(name, value)
