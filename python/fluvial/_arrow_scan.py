"""Scans with pyarrow's arguments and results."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow

from fluvial import _native
from fluvial._capsules import SchemaCapsule
from fluvial._errors import refuse_if_given
from fluvial._handle import Version
from fluvial._pushdown import UNKNOWN
from fluvial._reader import RecordBatchReader, batches_of
from fluvial.schema import Schema

_FILE_COLUMNS = ("__filename", "__fragment_index", "__batch_index", "__last_in_fragment")


class Source:
    """Files of one version, read in the table's types or in those of `schema`."""

    def __init__(self, version: Version, condition: str | None, schema: Any = None) -> None:
        self.version = version
        self.condition = condition
        self.files = version.snapshot.files(condition)
        self.stored = pyarrow.schema(version.schema)
        self.schema = self.stored if schema is None else pyarrow.schema(schema)

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.version, self.condition, self.schema)

    def uncast_columns(self) -> Schema:
        """Those whose values are the same here as in the table, so that a filter may be too."""
        if self.schema is self.stored:
            return self.version.schema
        large = pyarrow.schema(self.version.schema.to_arrow(as_large_types=True))
        wanted = {field.name: field.type for field in self.schema}
        return Schema(
            [
                field
                for index, field in enumerate(self.version.schema.fields)
                if wanted.get(field.name) in (self.stored.types[index], large.types[index])
            ]
        )

    def conform(self, batch: pyarrow.RecordBatch, schema: pyarrow.Schema) -> pyarrow.RecordBatch:
        if self.schema is self.stored or not schema.names:
            return batch
        columns = [
            batch.column(field.name).cast(field.type)
            if field.name in self.stored.names
            else pyarrow.nulls(batch.num_rows, field.type)
            for field in schema
        ]
        return pyarrow.RecordBatch.from_arrays(columns, schema=schema)


class Scanner:
    """Does what pyarrow's Scanner does, and can be run any number of times.

    The engine reads the columns that are named and applies what it can of the filter. pyarrow does
    the rest, batch by batch.
    """

    def __init__(
        self,
        source: Source,
        columns: Sequence[str] | Mapping[str, Any] | None = None,
        filter: Any = None,
        batch_size: int | None = None,
        batch_readahead: int | None = None,
        fragment_readahead: int | None = None,
        fragment_scan_options: object = None,
        use_threads: bool = True,
        cache_metadata: bool = True,
        memory_pool: object = None,
    ) -> None:
        """Threads, memory and reading ahead are the engine's to manage, and change no result."""
        refuse_if_given("Leave it out.", fragment_scan_options=fragment_scan_options)
        if batch_size is not None and batch_size < 1:
            raise ValueError(f"batch_size is {batch_size}. Give 1 or more.")
        self.dataset_schema = source.schema
        self._source = source
        self._batch_size = batch_size
        self._condition = UNKNOWN
        names = source.schema.names
        # What is left for pyarrow.
        self._rest: dict[str, Any] = {}
        self._read = names if columns is None else list(columns)
        is_plain = columns is None or (isinstance(columns, list) and set(columns) <= set(names))
        if filter is not None or not is_plain:
            self._plan(columns, filter, is_plain)
        self._read_schema = pyarrow.schema([source.schema.field(name) for name in self._read])
        self.projected_schema = self._finish([]).schema if self._rest else self._read_schema

    def _plan(self, columns: Any, filter: Any, is_plain: bool) -> None:
        import pyarrow.dataset

        from fluvial._arrow_filter import analyse

        source = self._source
        # pyarrow's own errors, for what pyarrow would refuse.
        pyarrow.dataset.InMemoryDataset([], schema=source.schema).scanner(
            columns=columns, filter=filter
        )
        needs: list[set[str] | None] = []
        if filter is not None:
            self._condition, filter_columns = analyse(filter, source.uncast_columns())
            self._condition = self._condition.if_readable(source.version.snapshot)
            if not self._condition.is_exact:
                self._rest["filter"] = filter
                needs.append(filter_columns)
        if is_plain and not self._rest:
            return
        self._rest["columns"] = columns
        if isinstance(columns, Mapping):
            needs += [analyse(each, Schema([]))[1] for each in columns.values()]
        else:
            names = set(source.schema.names)
            needs += [{name} if name in names else None for name in self._read]
        if special := set(_FILE_COLUMNS).intersection(self._read).difference(source.schema.names):
            raise NotImplementedError(
                f"a scan has no {min(special)}. Read get_fragments() instead."
            )
        self._read = [
            name for name in source.schema.names if any(n is None or name in n for n in needs)
        ]

    def _finish(self, batches: list[pyarrow.RecordBatch]) -> pyarrow.Table:
        import pyarrow.dataset

        rows = pyarrow.dataset.InMemoryDataset(batches, schema=self._read_schema)
        return rows.to_table(use_threads=False, **self._rest)

    def _open(self, limit: int | None = None) -> _native.Rows:
        stored = set(self._source.stored.names)
        return self._source.files.scan(
            filter=self._condition.as_filter(),
            columns=[name for name in self._read if name in stored],
            limit=None if "filter" in self._rest else limit,
        )

    def _batches(self, rows: _native.Rows) -> Iterator[pyarrow.RecordBatch]:
        for capsules in batches_of(rows):
            read = self._source.conform(pyarrow.record_batch(capsules), self._read_schema)
            for batch in self._finish([read]).to_batches() if self._rest else [read]:
                step = self._batch_size or max(1, batch.num_rows)
                yield from (batch.slice(start, step) for start in range(0, batch.num_rows, step))

    def to_batches(self) -> Iterator[pyarrow.RecordBatch]:
        return self._batches(self._open())

    def to_table(self) -> pyarrow.Table:
        return pyarrow.Table.from_batches(self.to_batches(), self.projected_schema)

    def to_reader(self) -> pyarrow.RecordBatchReader:
        if self._rest or self._batch_size or self._source.schema is not self._source.stored:
            return pyarrow.RecordBatchReader.from_batches(self.projected_schema, self.to_batches())
        return pyarrow.RecordBatchReader.from_stream(RecordBatchReader(self._open()))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_reader().__arrow_c_stream__(requested_schema)

    def count_rows(self) -> int:
        return sum(batch.num_rows for batch in self.to_batches())

    def head(self, num_rows: int) -> pyarrow.Table:
        found = []
        for batch in self._batches(self._open(limit=num_rows)):
            found.append(batch.slice(0, num_rows))
            num_rows -= found[-1].num_rows
            if num_rows == 0:
                break
        return pyarrow.Table.from_batches(found, self.projected_schema)

    def take(self, indices: object) -> pyarrow.Table:
        return self.to_table().take(indices)


def read_table(
    version: Version, files: str | None, columns: list[str] | None, filters: Any, uses_sql: bool
) -> pyarrow.Table:
    is_tuples = isinstance(filters, list | tuple)
    if isinstance(filters, str) or (uses_sql and (is_tuples or filters is None)):
        rows = version.snapshot.files(files).scan(
            columns=columns, filter=version.condition(filters)
        )
        batches = map(pyarrow.record_batch, batches_of(rows))
        stored = pyarrow.schema(version.schema)  # With the fields' metadata.
        names = pyarrow.schema(SchemaCapsule(rows.schema())).names
        return pyarrow.Table.from_batches(batches, pyarrow.schema(map(stored.field, names)))
    if is_tuples:
        from pyarrow.parquet import filters_to_expression

        filters = filters_to_expression(filters)
    return Scanner(Source(version, files), columns, filters).to_table()
