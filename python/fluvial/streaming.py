"""Following a table, and writing to one exactly once."""

from fluvial._sink import StreamSink
from fluvial._source import (
    ChangesUnavailableError,
    RowsChangedError,
    SchemaChangedError,
    StreamBatch,
    StreamError,
    StreamSource,
    TableReplacedError,
    VersionNotFoundError,
)

__all__ = [
    "ChangesUnavailableError",
    "RowsChangedError",
    "SchemaChangedError",
    "StreamBatch",
    "StreamError",
    "StreamSink",
    "StreamSource",
    "TableReplacedError",
    "VersionNotFoundError",
]
