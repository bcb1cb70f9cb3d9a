"""Writes a lazy stream with the package named, for the benchmark `stream`."""

import importlib
import sys
from collections.abc import Iterator

import numpy
import pyarrow

BATCH_ROWS = 100_000


def batch_from(first_id: int, chance: numpy.random.Generator) -> pyarrow.RecordBatch:
    """Its memory is new, so whatever holds on to batches shows in the peak."""
    ids = numpy.arange(first_id, first_id + BATCH_ROWS)
    codes = pyarrow.array(chance.integers(10**11, 10**12, BATCH_ROWS)).cast(pyarrow.string())
    return pyarrow.record_batch(
        {
            "id": ids,
            "shard": ids % 100,
            "time": (ids * 1000).astype("datetime64[us]"),
            "code": codes,
            "price": chance.random(BATCH_ROWS),
            **{f"count_{n}": chance.integers(0, 10**n, BATCH_ROWS) for n in range(1, 6)},
        }
    )


def main(package: str, folder: str, total_bytes: str, *partition_by: str) -> None:
    chance = numpy.random.default_rng(0)
    sample = batch_from(0, chance)
    rows = -(-int(total_bytes) // sample.nbytes) * BATCH_ROWS

    def batches() -> Iterator[pyarrow.RecordBatch]:
        return (batch_from(first_id, chance) for first_id in range(0, rows, BATCH_ROWS))

    module = importlib.import_module(package)
    stream = pyarrow.RecordBatchReader.from_batches(sample.schema, batches())
    module.write_deltalake(folder, stream, partition_by=list(partition_by) or None)
    print(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
