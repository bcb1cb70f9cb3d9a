"""Lazy results."""

from collections.abc import Iterator
from typing import Self

from arro3.core import RecordBatch, Schema, Table

from fluvial import _native
from fluvial._capsules import BatchCapsules, SchemaCapsule


def batches_of(rows: _native.Rows) -> Iterator[BatchCapsules]:
    return map(BatchCapsules, iter(rows.next, None))


class RecordBatchReader:
    """Rows that are computed as they are read, once and by one thread at a time.

    Iterate over it for batches, or hand it to any Arrow library: `pyarrow.table(reader)`,
    `polars.DataFrame(reader)`, `duckdb.sql("FROM reader")`.
    """

    def __init__(self, rows: _native.Rows) -> None:
        self._rows = rows
        self._schema = Schema.from_arrow(SchemaCapsule(rows.schema()))
        self._closed = False

    @property
    def schema(self) -> Schema:
        """The columns."""
        return self._schema

    @property
    def closed(self) -> bool:
        """Whether `read_all` or `close` has been called."""
        return self._closed

    def read_next_batch(self) -> RecordBatch:
        """The next batch. Raises StopIteration at the end."""
        return RecordBatch.from_arrow(next(batches_of(self._rows)))

    def read_all(self) -> Table:
        """The rows that are left, in memory."""
        batches = list(self)
        self.close()
        return Table.from_batches(batches, schema=self._schema)

    def close(self) -> None:
        """Stops the reading ahead and frees its memory, as dropping the reader does."""
        self._closed = True
        self._rows.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> RecordBatch:
        return self.read_next_batch()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.export()

    def __repr__(self) -> str:
        return f"<fluvial.RecordBatchReader of {self._schema.names}: see its rows with read_all()>"
