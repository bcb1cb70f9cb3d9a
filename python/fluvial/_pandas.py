"""pandas frames as Arrow tables: through pyarrow if it is installed, or else through arro3."""

from collections.abc import Iterator
from decimal import Decimal
from importlib.util import find_spec
from typing import Any

from arro3.core import Array, DataType, Table

from fluvial import _native
from fluvial._capsules import BatchCapsules
from fluvial._errors import warn

_PLAIN_TYPES = {
    "string": DataType.string,
    "bytes": DataType.binary,
    "boolean": DataType.bool,
    "integer": DataType.int64,
    "floating": DataType.float64,
}


def _columns(frame: Any) -> Iterator[tuple[str, Any]]:
    if frame.columns.nlevels > 1:
        raise TypeError("the frame's columns have several levels. Give each column one name.")
    for name, column in frame.items():
        yield str(name), column
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level).to_series()
        if name is None:
            if values.dtype.kind not in "iu" and len(values) > 0:
                warn("the frame's index has no name, so it is left out. Name it to keep it.")
        elif name not in frame.columns:
            yield str(name), values
        elif not values.array.equals(frame[name].array):
            raise ValueError(f"the index and a column are both named {name!r}. Rename one.")


def _decimals(values: list[Decimal | None]) -> Array:
    shapes = [value.as_tuple() for value in values if value is not None]
    scale = max(0, *(-int(shape.exponent) for shape in shapes))
    whole_digits = max(0, *(len(shape.digits) + int(shape.exponent) for shape in shapes))
    texts = [None if value is None else f"{value:f}" for value in values]
    return Array(texts, DataType.string()).cast(
        DataType.decimal128(max(1, whole_digits + scale), scale)
    )


def _with_nulls(column: Any, values: Any) -> list[Any]:
    return [None if gone else value for value, gone in zip(values, column.isna(), strict=True)]


def _without_pyarrow(column: Any) -> Array:
    import pandas

    if isinstance(column.dtype, pandas.CategoricalDtype):
        column = column.astype(object)
    if column.dtype.kind in "biuf":
        dtype = getattr(column.dtype, "numpy_dtype", column.dtype).newbyteorder("=")
        numbers = column.to_numpy("float32" if dtype == "float16" else dtype, na_value=0)
        plain = Array.from_numpy(numbers if numbers.flags.c_contiguous else numbers.copy())
        return Array(_with_nulls(column, numbers.tolist()), plain.type) if column.hasnans else plain
    kind = pandas.api.types.infer_dtype(column, skipna=True)
    if kind in ("datetime", "datetime64"):
        times = pandas.to_datetime(column)
        zone = None if times.dt.tz is None else "UTC"
        times = (times.dt.tz_convert(zone) if zone else times).dt.floor("us").dt.as_unit("us")
        micros = Array(_with_nulls(times, times.array.asi8.tolist()), DataType.int64())
        return micros.cast(DataType.timestamp("us", tz=zone))
    values = _with_nulls(column, column.tolist())
    if kind in _PLAIN_TYPES:
        return Array(values, _PLAIN_TYPES[kind]())
    if all(value is None for value in values):
        return Array.from_arrow(BatchCapsules(_native.null_array(len(values))))
    if kind == "date":
        texts = [None if value is None else value.isoformat() for value in values]
        return Array(texts, DataType.string()).cast(DataType.date32())
    if kind == "decimal":
        return _decimals(values)
    raise ImportError(f"values of the kind {kind!r} need pyarrow. Install it: pip install pyarrow")


def _converted(name: str, column: Any, wanted: Any) -> Any:
    if str(column.dtype).startswith("period"):
        raise TypeError(
            f"column {name!r} holds periods, which Delta cannot store. Convert it with "
            "to_timestamp() or astype(str)."
        )
    try:
        if find_spec("pyarrow") is None:
            return _without_pyarrow(column)
        import pyarrow

        values = pyarrow.array(column, from_pandas=True)
        if wanted is None or values.type == wanted:
            return values
        if values.null_count == len(values):
            return pyarrow.nulls(len(values), wanted)
        kinds = (pyarrow.types.is_integer, pyarrow.types.is_floating)
        are_numbers = all(any(kind(each) for kind in kinds) for each in (values.type, wanted))
        return values.cast(wanted) if are_numbers else values
    except Exception as error:
        error.add_note(f"This is about column {name!r} of the frame.")
        raise


def table_of_frame(frame: Any, types: dict[str, Any]) -> object:
    """The columns, and then the levels of the index that have a name.

    pandas guesses the types of each chunk of a file anew. So `types` keeps those of the first
    frame, and the numbers and nulls of later ones take them if that loses nothing.
    """
    columns = [(name, _converted(name, each, types.get(name))) for name, each in _columns(frame)]
    if not types:
        types.update((name, array.type) for name, array in columns)
    names, arrays = [name for name, _ in columns], [array for _, array in columns]
    if find_spec("pyarrow") is None:
        return Table.from_arrays(arrays, names=names)
    import pyarrow

    return pyarrow.Table.from_arrays(arrays, names=names)
