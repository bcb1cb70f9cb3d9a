"""The packaged jar, through --jars alone, on a master with two executor processes."""

import io
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable as Peer
from standalone import HOSTS, QUICK_START, start_cluster, wait_until

from spark_process import SparkProcess

SETTINGS = {
    "spark.driver.extraJavaOptions": QUICK_START,
    "spark.executor.extraJavaOptions": QUICK_START,
    "spark.executor.memory": "600m",
    "spark.sql.shuffle.partitions": "2",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
    "spark.cores.max": "2",
    "spark.locality.wait": "0",
    # The last task of a stage gets a twin once it is slow.
    "spark.speculation": "true",
    "spark.speculation.quantile": "0.9",
    "spark.speculation.efficiency.enabled": "false",
}
TASK_ROWS = 60_000
FILE_ROWS = 10_000


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, minio, helpers_jar):
    folder = tmp_path_factory.mktemp("cluster")
    s3a = {
        "endpoint": minio.origin,
        "access.key": minio.key_id,
        "secret.key": minio.secret,
        "path.style.access": "true",
    }
    settings = SETTINGS | {f"spark.hadoop.fs.s3a.{name}": value for name, value in s3a.items()}
    (folder / "unpacked").mkdir()
    settings["spark.fluvial.nativeDirectory"] = str(folder / "unpacked")
    with (
        start_cluster(folder) as master,
        SparkProcess(
            "fluvial", folder / "driver", settings, master=master, more_jars=[helpers_jar]
        ) as driver,
    ):
        yield driver


@dataclass
class Place:
    """A table's path, as Spark and as other readers know it."""

    path: str
    minio: Any = None

    def rows(self):
        options = self.minio.options() if self.minio else None
        table = Peer(self.path, storage_options=options).to_pyarrow_table()
        return table.sort_by("id")

    def data_files(self):
        if not self.minio:
            return [file.read_bytes() for file in Path(self.path).glob("*.parquet")]
        client, prefix = self.minio.client, self.path.removeprefix("s3a://lake/") + "/part"
        listed = client.list_objects_v2(Bucket="lake", Prefix=prefix).get("Contents", [])
        return [client.get_object(Bucket="lake", Key=each["Key"])["Body"].read() for each in listed]

    def stored_ids(self):
        """Of all finished files, whether a commit names them or not."""
        ids = []
        for content in self.data_files():
            with suppress(pa.ArrowInvalid):
                ids += pq.read_table(io.BytesIO(content))["id"].to_pylist()
        return ids


@pytest.fixture(params=["disk", "minio"])
def place(request, tmp_path, minio):
    if request.param == "disk":
        return Place(str(tmp_path / "table"))
    return Place(f"s3a://lake/{tmp_path.name}", minio)


@pytest.fixture
def gates(tmp_path):
    """The folder of Rendezvous. No task stays held after a test."""
    folder = tmp_path / "gates"
    folder.mkdir()
    yield folder
    (folder / "released").touch()


def write(spark, query, path):
    spark.sql(query).write.format("fluvial").option("maxRecordsPerFile", FILE_ROWS).save(path)


def copy_stream(spark, source, target, checkpoint):
    rows = spark.readStream.format("fluvial").load(source)
    writer = rows.writeStream.format("fluvial").option("checkpointLocation", checkpoint)
    writer.trigger(availableNow=True).start(target).awaitTermination()


def held_at_the_end(tasks, gates, *held):
    """A query whose tasks of these numbers each wait before their last row, once."""
    cases = " ".join(
        f"WHEN {(task + 1) * TASK_ROWS - 1} THEN reflect('Rendezvous', 'hold', '{gates}/{task}')"
        for task in held
    )
    return f"SELECT id, CASE id {cases} END AS gate FROM range(0, {tasks * TASK_ROWS}, 1, {tasks})"


def holder_of(gate):
    return int(os.readlink(gate))


def test_a_table_is_written_read_and_merged(cluster, place):
    cluster.call(write, "SELECT id, 'old' AS note FROM range(0, 1000, 1, 4)", place.path)
    name = f"fluvial.`{place.path}`"
    assert cluster.sql(f"SELECT count(*), sum(id) FROM {name} WHERE id >= 10").rows == [
        (990, sum(range(10, 1000)))
    ]
    cluster.sql(
        f"""MERGE INTO {name} t USING (SELECT id, 'new' AS note FROM range(0, 2000, 100, 2)) s
        ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""
    )
    expected = dict.fromkeys(range(1000), "old") | dict.fromkeys(range(0, 2000, 100), "new")
    assert cluster.sql(f"SELECT * FROM {name} ORDER BY id").rows == list(expected.items())
    assert place.rows().to_pydict() == {"id": list(expected), "note": list(expected.values())}


def test_a_stream_copies_each_row_once(cluster, place, tmp_path):
    source = f"{place.path}-source"
    cluster.call(write, "SELECT id FROM range(0, 100, 1, 2)", source)
    cluster.call(copy_stream, source, place.path, str(tmp_path / "checkpoint"))
    cluster.sql(f"INSERT INTO fluvial.`{source}` SELECT id FROM range(100, 150, 1, 2)")
    cluster.call(copy_stream, source, place.path, str(tmp_path / "checkpoint"))
    assert place.rows()["id"].to_pylist() == list(range(150))


def test_a_speculative_twin_doubles_nothing(cluster, table, gates):
    # The first attempt is still held when the write returns, so its twin did the work.
    cluster.call(write, held_at_the_end(2, gates, 1), table)
    place = Place(table)
    assert Path(f"/proc/{holder_of(gates / '1')}").exists()
    wait_until(lambda: place.stored_ids().count(TASK_ROWS) == 2)
    assert place.rows()["id"].to_pylist() == list(range(2 * TASK_ROWS))

    (gates / "released").touch()
    wait_until(lambda: len(place.stored_ids()) == 2 * TASK_ROWS)
    assert place.rows()["id"].to_pylist() == list(range(2 * TASK_ROWS))


def test_a_write_survives_an_executor_that_is_killed_after_writing_files(cluster, place, gates):
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(cluster.call, write, held_at_the_end(4, gates, 2, 3), place.path)
        try:
            wait_until(lambda: (gates / "2").is_symlink() and (gates / "3").is_symlink(), writing)
            wait_until(lambda: 2 * TASK_ROWS in place.stored_ids(), writing)
            executors = [holder_of(gates / task) for task in "23"]
            check_executors(executors)
            os.kill(executors[0], signal.SIGKILL)
        finally:
            (gates / "released").touch()
        writing.result()
    assert place.rows()["id"].to_pylist() == list(range(4 * TASK_ROWS))
    # The dead task's file is still there, and in no version.
    assert place.stored_ids().count(2 * TASK_ROWS) >= 2


def check_executors(process_ids):
    """They are two workers' own, and each has loaded the jar's engine once and nothing built."""
    hosts = set()
    for process_id in process_ids:
        words = Path(f"/proc/{process_id}/cmdline").read_text().split("\0")
        assert "org.apache.spark.executor.CoarseGrainedExecutorBackend" in words
        hosts.add(words[words.index("--hostname") + 1])
        maps = Path(f"/proc/{process_id}/maps").read_text().splitlines()
        mapped = {line.split(maxsplit=5)[-1] for line in maps}
        [engine] = [file for file in mapped if "libfluvial_jni" in file]
        assert "/unpacked/fluvial-native-" in engine
        assert [file for file in mapped if file.startswith(os.environ["CMAKE_PREFIX_PATH"])] == []
    assert hosts == set(HOSTS)
