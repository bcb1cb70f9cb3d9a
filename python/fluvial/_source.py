"""Following a table."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

from arro3.core import RecordBatch, Schema

from fluvial import _native
from fluvial._capsules import SchemaCapsule
from fluvial._handle import Table, millis_of
from fluvial._naming import Location
from fluvial._reader import RecordBatchReader
from fluvial.exceptions import DeltaError
from fluvial.table import DeltaTable

_FOR_EVER_MILLIS = 2**63 - 1


class StreamError(DeltaError):
    """A source cannot go on from its offset. All rows before the cause have been delivered."""


class RowsChangedError(StreamError):
    """A commit deleted, updated, overwrote or restored rows."""


class SchemaChangedError(StreamError):
    """The columns changed. A new source at the same offset follows added and widened ones."""


class ChangesUnavailableError(StreamError):
    """The table's change feed was off."""


class TableReplacedError(StreamError):
    """The offset is of another table than the one that is now at the location."""


class VersionNotFoundError(StreamError):
    """The log does not reach the start or the offset."""


# By the numbers of include/fluvial/error.h. Each remedy is as this module's arguments.
_STREAM_ERRORS: dict[int | None, tuple[type[StreamError], str]] = {
    12: (VersionNotFoundError, ""),
    15: (TableReplacedError, ""),
    16: (ChangesUnavailableError, ""),
    18: (RowsChangedError, " See the arguments skip_change_commits and change_feed."),
    19: (SchemaChangedError, " See the arguments offset and allow_schema_changes."),
}


def engine_table(
    table_or_uri: Location | DeltaTable, storage_options: Mapping[str, str] | None
) -> Table:
    if not isinstance(table_or_uri, DeltaTable):
        return Table(table_or_uri, storage_options)
    table = table_or_uri._handle.loaded.table
    table.warn_of_other(storage_options)
    return table


def _millis_in(seconds: float, name: str) -> int:
    if math.isnan(seconds) or seconds < 0:
        raise ValueError(f"{name} is {seconds}. Give the seconds, from 0 up.")
    return math.ceil(min(seconds * 1000, _FOR_EVER_MILLIS))


class StreamBatch(RecordBatchReader):
    """The rows between two offsets, which are read lazily and once."""

    def __init__(self, rows: _native.Rows, span: tuple[str, str, int]) -> None:
        super().__init__(rows)
        self._span = span
        self._is_begun = False
        self._is_at_end = False
        # A write that failed has used up some of its rows.
        self._is_spoilt = False

    @property
    def start_offset(self) -> str:
        """The end of the batch before."""
        return self._span[0]

    @property
    def end_offset(self) -> str:
        """Where to resume once this batch has been dealt with."""
        return self._span[1]

    @property
    def num_files(self) -> int:
        """0 if the batch has no rows and only moves the offset, as past a compaction."""
        return self._span[2]

    def read_next_batch(self) -> RecordBatch:
        """The next Arrow batch. Raises StopIteration at the end."""
        self._is_begun = True
        try:
            return super().read_next_batch()
        except StopIteration:
            self._is_at_end = True
            raise

    def __repr__(self) -> str:
        return f"<fluvial.streaming.StreamBatch of {self.num_files} files, to {self.end_offset}>"


class StreamSource:
    """Follows a table in batches, for one thread at a time.

    Iterate over it for what the table has now, or over `follow()` to wait for more.

    Args:
        table_or_uri: The table's folder, or a DeltaTable, whose loaded version does not matter.
        offset: Resumes there. The three starts then have no effect. With neither, the source starts
            with the rows that the table has now.
        from_version: Starts with this version's commit.
        from_timestamp: Starts with the first commit at or after this time, UTC without a zone.
        from_latest: Starts with the next commit.
        change_feed: Delivers the rows of `DeltaTable.load_cdf`, and a snapshot's as inserts.
        skip_change_commits: Passes over whole commits that delete or update rows.
        allow_schema_changes: Passes the columns that were dropped, renamed or replaced until now.
        max_files: Of one batch, which has at least one file. With neither bound, 1000.
        max_bytes: Of the files of one batch.
        poll_interval: The seconds between looks at the log, while it waits.
        storage_options: How to reach S3, Azure or HDFS. A DeltaTable keeps its own.
    """

    def __init__(
        self,
        table_or_uri: Location | DeltaTable,
        *,
        offset: str | None = None,
        from_version: int | None = None,
        from_timestamp: datetime | str | None = None,
        from_latest: bool = False,
        change_feed: bool = False,
        skip_change_commits: bool = False,
        allow_schema_changes: bool = False,
        max_files: int | None = None,
        max_bytes: int | None = None,
        poll_interval: float = 0.5,
        storage_options: Mapping[str, str] | None = None,
    ) -> None:
        options = {
            "offset": offset,
            "from_version": from_version,
            "from_timestamp": None if from_timestamp is None else millis_of(from_timestamp),
            "from_latest": from_latest,
            "change_feed": change_feed,
            "skip_change_commits": skip_change_commits,
            "allow_schema_changes": allow_schema_changes,
            "max_files": max_files,
            "max_bytes": max_bytes,
            "poll_interval": _millis_in(poll_interval, "poll_interval"),
        }
        self._lock = threading.Lock()
        with self._turn():
            self._source = _native.Source(engine_table(table_or_uri, storage_options), options)
        self._schema = Schema.from_arrow(SchemaCapsule(self._source.schema()))
        self._offset = self._source.offset()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if self._lock.locked():
            raise DeltaError("another thread is using this source. Give each a source of its own.")
        with self._lock:
            try:
                yield
            except DeltaError as error:
                if error.code not in _STREAM_ERRORS:
                    raise
                kind, remedy = _STREAM_ERRORS[error.code]
                typed = kind(f"{error}{remedy}")
                typed.code = error.code
                raise typed from None

    @property
    def schema(self) -> Schema:
        """The columns of every batch. All are nullable."""
        return self._schema

    @property
    def offset(self) -> str:
        """The end of the last batch that was returned, whether or not its rows have been read."""
        return self._offset

    def latest_offset(self) -> str:
        """The offset after all that the table has now."""
        with self._turn():
            return self._source.latest_offset()

    def next_batch(self, timeout: float = 0, *, until: str | None = None) -> StreamBatch | None:
        """The next batch, or None if there is nothing new.

        Args:
            timeout: The seconds to wait for a commit, which may be `math.inf`.
            until: An offset beyond which it does not go.
        """
        with self._turn():
            found = self._source.next(_millis_in(timeout, "timeout"), until)
            if found is None:
                return None
            batch = StreamBatch(*found)
            self._offset = batch.end_offset
            return batch

    def follow(self, idle_timeout: float = math.inf) -> Iterator[StreamBatch]:
        """Batches as they come, until the table has had no commit for `idle_timeout` seconds."""
        while (batch := self.next_batch(idle_timeout)) is not None:
            yield batch

    def __iter__(self) -> Iterator[StreamBatch]:
        until = self.latest_offset()
        while (batch := self.next_batch(until=until)) is not None:
            yield batch
