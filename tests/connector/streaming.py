"""What the tests of Structured Streaming share."""

import contextlib
from pathlib import Path

import pyarrow as pa
import pytest
from pyspark.errors import StreamingQueryException
from reading import append


def add(table, *ids, flags=()):
    """One commit, by the command line, with a file for each row."""
    rows = pa.table({"id": pa.array(ids, pa.int64()), "p": pa.array(ids, pa.int64())})
    append(table, rows, "--partition-by=p", *flags)


def source(spark, table, **options):
    return spark.readStream.format("fluvial").options(**options).load(table)


def finish(query):
    try:
        assert query.awaitTermination(120)
    finally:
        query.stop()
    return query


class Query:
    """The runs of one query, which share a checkpoint."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.batches = []
        self.last = None

    def writer(self, frame, **options):
        writer = frame.writeStream.options(checkpointLocation=str(self.folder), **options)
        return writer.format("fluvial").trigger(availableNow=True)

    def start(self, frame, after_batch=lambda: None, **trigger):
        """Gathers each batch in `batches`. A row of one column is its value."""

        def gather(batch, _epoch):
            rows = [row[0] if len(row) == 1 else tuple(row) for row in batch.collect()]
            self.batches.append(sorted(rows, key=repr))
            after_batch()

        self.batches = []
        writer = self.writer(frame).foreachBatch(gather)
        self.last = (writer.trigger(**trigger) if trigger else writer).start()
        return self.last

    def read(self, frame, **trigger):
        finish(self.start(frame, **trigger))
        return self.batches

    def write(self, frame, table, mode="append", **options):
        return finish(self.writer(frame, **options).outputMode(mode).start(table))

    def forget_last_commit(self):
        """As if the driver had died just after the sink's commit."""
        last = max((self.folder / "commits").glob("[0-9]*"), key=lambda file: int(file.name))
        last.unlink()
        last.with_name(f".{last.name}.crc").unlink(missing_ok=True)


@contextlib.contextmanager
def stops(java_class, match):
    """The query must end with this exception as the cause of Spark's."""
    with pytest.raises(StreamingQueryException, match=match) as caught:
        yield
    assert f"io.fluvial.exceptions.{java_class}: " in caught.value._stackTrace


@pytest.fixture
def query(spark, tmp_path):
    yield Query(tmp_path / "checkpoint")
    for active in spark.streams.active:
        active.stop()
