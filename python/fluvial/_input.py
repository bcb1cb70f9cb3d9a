"""The user's rows, as the parts that the native module reads."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from fluvial._capsules import ArrayExportable, StreamExportable
from fluvial._pandas import table_of_frame
from fluvial._reader import RecordBatchReader

# An iterable covers pandas' frames too.
Data: TypeAlias = StreamExportable | ArrayExportable | Iterable[Any]


def _is_instance(value: object, package: str, name: str) -> bool:
    """Without importing the package: if nobody has, nothing is of its types."""
    return isinstance(value, getattr(sys.modules.get(package), name, ()))


def _parts_of_table(data: Any, frame_types: dict[str, Any]) -> Iterator[object] | None:
    if _is_instance(data, "pandas", "DataFrame"):
        data = table_of_frame(data, frame_types)
    if _is_instance(data, "polars", "LazyFrame"):
        return _in_batches(data.clear().collect(), data.collect_batches())
    if _is_instance(data, "pyarrow.dataset", "Dataset"):
        return _in_batches(data.schema.empty_table(), data.to_batches())
    # Arrow's C stream carries only the text of an error, so these are read through Python.
    if _is_instance(data, "pyarrow", "RecordBatchReader"):
        return _in_batches(data.schema.empty_table(), data)
    if isinstance(data, RecordBatchReader):
        data.__arrow_c_stream__()  # Refuses one that has been read.
        return _in_batches(data.schema.empty_table(), data)
    if hasattr(data, "__arrow_c_stream__"):
        return iter([data.__arrow_c_stream__()])
    if hasattr(data, "__arrow_c_array__"):
        return iter([tuple(data.__arrow_c_array__())])
    return None


def _not_rows(value: object) -> ValueError:
    return ValueError(
        f"a {type(value).__name__} is not Arrow data. Give a pandas frame, an object with "
        "__arrow_c_stream__ or __arrow_c_array__ (as those of pyarrow, Polars and DuckDB are), "
        "or an iterable of such."
    )


def _in_batches(first: object | None, others: Iterable[object]) -> Iterator[object]:
    frame_types: dict[str, Any] = {}
    for group in ([] if first is None else [first], others):
        for item in group:
            parts = _parts_of_table(item, frame_types)
            if parts is None:
                raise _not_rows(item)
            del item  # So that it need not outlive its rows.
            yield from parts


def parts_of(data: Data) -> Iterator[object]:
    """Reads nothing of a lazy source yet."""
    parts = _parts_of_table(data, {})
    if parts is not None:
        return parts
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable):
        raise _not_rows(data)
    return _in_batches(None, data)
