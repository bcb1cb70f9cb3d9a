"""Writing each batch exactly once."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping, Sized
from contextlib import contextmanager
from typing import Any, Literal, SupportsIndex, TypeAlias

from fluvial import _metrics, _native, _sql_text
from fluvial._errors import choose, pass_on
from fluvial._handle import Handle, Version
from fluvial._input import Data, parts_of
from fluvial._merge import TableMerger
from fluvial._naming import Location
from fluvial._settings import SCHEMA_MODES, WRITE_MODES, commit_settings, table_properties
from fluvial._source import StreamBatch, engine_table
from fluvial.exceptions import DeltaError
from fluvial.table import DeltaTable
from fluvial.transaction import CommitProperties, PostCommitHookProperties
from fluvial.writer.properties import WriterProperties

_BatchId: TypeAlias = int | tuple[str, str, int]


class _Delivery:
    """Rows, and which batch they are. It sees to it that no offset is stored with only some."""

    def __init__(self, data: Data, batch: int | StreamBatch | None) -> None:
        named = data if batch is None else batch
        self._batch = named if isinstance(named, StreamBatch) else None
        is_in_memory = isinstance(data, Sized) or hasattr(data, "__arrow_c_array__")
        self._may_be_lazy = data is not named and not is_in_memory
        if isinstance(data, StreamBatch) and data._is_begun:
            raise DeltaError(
                "some of this batch's rows have been read, and would be missing. Open the source "
                "again at the sink's last_offset(), or give the rows that you read, and then the "
                "batch."
            )
        if self._batch is not None and self._batch._is_spoilt:
            raise DeltaError(
                "a write that failed may have used up some of this batch's rows. Open the source "
                "again at the sink's last_offset()."
            )
        self.id: _BatchId
        if self._batch is not None:
            self.id = self._batch._span
        elif isinstance(batch, SupportsIndex) and not isinstance(batch, bool):
            self.id = operator.index(batch)
        else:
            raise TypeError(
                "say which batch these rows are: give its number, or the source's StreamBatch."
            )

    def checked(self, parts: Iterator[object]) -> Iterator[object]:
        yield from parts
        batch = self._batch
        if batch is not None and batch._is_begun and not (batch._is_at_end or batch.closed):
            raise DeltaError(
                "the batch has been read only in part, and the sink takes a batch only once. Give "
                "it all the rows in one call, such as write((f(part) for part in batch), batch), "
                "or close the batch to drop the rest."
            )

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            if self._batch is not None and self._may_be_lazy:
                self._batch._is_spoilt = True
            raise


def _outcome(commit: _native.Commit) -> dict[str, Any]:
    pass_on(commit.notices())
    return {"committed": commit.committed, "version": commit.version}


class _SinkMerger(TableMerger):
    def __init__(
        self,
        sink: _native.Sink,
        delivery: _Delivery,
        loaded: Version,
        source: Data,
        options: Mapping[str, object],
    ) -> None:
        super().__init__(Handle(loaded), loaded, source, {}, options)
        self._sink = sink
        self._delivery = delivery

    def execute(self) -> dict[str, Any]:
        delivery = self._delivery
        parts = delivery.checked(self._take_source())
        with delivery.attempt():
            commit = self._sink.merge(parts, delivery.id, clauses=self._clauses, **self._options)
        return _metrics.of_merge(commit.metrics) | _outcome(commit)


class StreamSink:
    """Commits each batch of an application once, however often it restarts or runs at once.

    Its methods take rows, of any kind that `write_deltalake` takes, and which `batch` they are:

    - A source's StreamBatch, which may be left out if it is the rows too. Its end offset is stored
      in the commit, so resume the source at `last_offset()`, and give the sink every batch.
    - A number from 0 up, which rises. A batch that is replayed must have the same rows.

    They return a dict with "committed", false if the table had the batch already, and "version".

    Args:
        table_or_uri: The table's folder, or a DeltaTable, whose loaded version stays as it is.
        app_id: The application's name, the same in every run.
    """

    def __init__(
        self,
        table_or_uri: Location | DeltaTable,
        app_id: str,
        *,
        storage_options: Mapping[str, str] | None = None,
        writer_properties: WriterProperties | None = None,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        if not isinstance(app_id, str):
            raise TypeError(f"app_id is a {type(app_id).__name__}. Give a str.")
        settings = commit_settings(
            commit_properties, post_commithook_properties, writer=writer_properties
        )
        self._table = engine_table(table_or_uri, storage_options)
        self._sink = _native.Sink(self._table, app_id, settings)

    def last_batch(self) -> int | None:
        """The number of the last batch in the table. A source's batches are counted from 0."""
        return self._sink.last_batch()

    def last_offset(self) -> str | None:
        """Where the source has to resume. None before the first batch."""
        return self._sink.last_offset()

    def write(
        self,
        data: Data,
        batch: int | StreamBatch | None = None,
        *,
        mode: Literal["append", "overwrite"] = "append",
        schema_mode: Literal["merge", "overwrite"] | None = None,
        partition_by: list[str] | str | None = None,
        predicate: str | None = None,
        configuration: Mapping[str, str | None] | None = None,
        target_file_size: int | None = None,
    ) -> dict[str, Any]:
        """Appends or overwrites as `write_deltalake` does, creating the table if there is none."""
        delivery = _Delivery(data, batch)
        if schema_mode == "overwrite" and partition_by is None and self._table.exists():
            # The engine would drop the partitioning with the schema.
            partition_by = Version(self._table, self._table.latest()).metadata["partitionColumns"]
        with delivery.attempt():
            commit = self._sink.write(
                delivery.checked(parts_of(data)),
                delivery.id,
                mode=choose(
                    "mode", mode, {key: WRITE_MODES[key] for key in ("append", "overwrite")}
                ),
                schema_mode=choose("schema_mode", schema_mode, SCHEMA_MODES),
                partition_by=None if partition_by is None else _sql_text.names(partition_by),
                replace_where=_sql_text.condition(predicate),
                properties=table_properties(configuration),
                target_file_bytes=target_file_size,
                require_all_columns=True,
                convert_values=True,
                keep_field_metadata=True,
            )
        return _outcome(commit)

    def merge(
        self,
        source: Data,
        batch: int | StreamBatch | None = None,
        *,
        predicate: str,
        source_alias: str | None = None,
        target_alias: str | None = None,
        merge_schema: bool = False,
    ) -> TableMerger:
        """Starts a merge as `DeltaTable.merge` does. Add clauses, and then call `execute`.

        The table must exist. A clause for all columns refuses one that the table lacks, unless
        `merge_schema` adds it or its `except_cols` name it.
        """
        options = {
            "on": _sql_text.expression(predicate),
            "source_alias": source_alias,
            "target_alias": target_alias,
            "evolve_schema": merge_schema,
            "allow_missing_columns": True,
            "convert_values": True,
        }
        loaded = Version(self._table, self._table.latest())
        return _SinkMerger(self._sink, _Delivery(source, batch), loaded, source, options)
