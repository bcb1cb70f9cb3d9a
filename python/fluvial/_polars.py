"""A table as a Polars LazyFrame."""

import io
import json
from collections.abc import Iterator
from typing import Any

import polars
from polars.io.plugins import register_io_source

from fluvial._handle import Version
from fluvial._pushdown import UNKNOWN, Column, Condition
from fluvial._reader import RecordBatchReader, batches_of
from fluvial.schema import Schema

_OPERATORS = {"Eq": "=", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_BOUNDS = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}


def _path(node: Any) -> list[str] | None:
    match node:
        case {"Column": str(name)}:
            return [name]
        case {"Function": {"input": [struct], "function": {"StructExpr": {"FieldByName": name}}}}:
            parent = _path(struct)
            return None if parent is None else [*parent, name]
    return None


def _value(node: Any) -> object:
    """Of a literal, as Polars reads it. None for anything else, and for what Python rounds."""
    if not isinstance(node, dict) or "Literal" not in node:
        return None
    literal = polars.Expr.deserialize(io.StringIO(json.dumps(node)), format="json")
    values = polars.select(literal).to_series()
    kind = values.dtype.inner if isinstance(values.dtype, polars.List) else values.dtype
    if len(values) != 1 or (isinstance(kind, polars.Datetime) and kind.time_unit == "ns"):
        return None
    return values.to_list()[0]


def _test_of_column(column: Column, function: Any, others: list[Any]) -> Condition:
    match function, [_value(other) for other in others]:
        case "IsNull", []:
            return column.is_null()
        case "IsNotNull", []:
            return ~column.is_null()
        case {"IsIn": {"nulls_equal": False}}, [[*values]] if None not in values:
            return column.among(values)
        case {"IsBetween": {"closed": closed}}, [low, high]:
            above, below = _BOUNDS[closed]
            return column.compared(above, low) & column.compared(below, high)
    return UNKNOWN


def _condition(node: Any, schema: Schema) -> Condition:
    def column_of(operand: Any) -> Column | None:
        path = _path(operand)
        return None if path is None else Column.at(path, schema)

    match node:
        case {"BinaryExpr": {"left": left, "op": "And" | "LogicalAnd", "right": right}}:
            return _condition(left, schema) & _condition(right, schema)
        case {"BinaryExpr": {"left": left, "op": "Or" | "LogicalOr", "right": right}}:
            return _condition(left, schema) | _condition(right, schema)
        case {"BinaryExpr": {"left": left, "op": op, "right": right}} if op in _OPERATORS:
            if column := column_of(left):
                return column.compared(_OPERATORS[op], _value(right))
            if column := column_of(right):
                return column.compared(_OPERATORS[op], _value(left), is_on_right=True)
        case {"Function": {"input": [operand], "function": {"Boolean": "Not"}}}:
            return ~_condition(operand, schema)
        case {"Function": {"input": [operand, *others], "function": {"Boolean": function}}}:
            if column := column_of(operand):
                return _test_of_column(column, function, others)
        case _ if column := column_of(node):
            return column.is_true()
    return UNKNOWN


def _pushed(predicate: polars.Expr, version: Version) -> Condition:
    """The JSON of an expression is not stable, so Polars always applies the predicate too."""
    try:
        tree = json.loads(predicate.meta.serialize(format="json"))
        return _condition(tree, version.schema).if_readable(version.snapshot)
    except (Exception, polars.exceptions.PanicException):
        return UNKNOWN


def lazy_frame(version: Version) -> polars.LazyFrame:
    def frames(
        columns: list[str] | None,
        predicate: polars.Expr | None,
        limit: int | None,
        batch_size: int | None,
    ) -> Iterator[polars.DataFrame]:
        names = columns
        condition = UNKNOWN
        if predicate is not None and columns is not None:
            names = list(dict.fromkeys([*columns, *predicate.meta.root_names()]))
        # Polars means the limit to come before the predicate, and the engine applies it after.
        if predicate is not None and limit is None:
            condition = _pushed(predicate, version)
        rows = version.snapshot.files().scan(
            columns=names, filter=condition.as_filter(), limit=limit
        )
        for batch in batches_of(rows):
            frame = polars.DataFrame(batch)
            frame = frame if predicate is None else frame.filter(predicate)
            yield (
                frame if names == columns else frame.select(polars.selectors.by_name(columns or []))
            )

    no_rows = RecordBatchReader(version.snapshot.files("FALSE").scan()).read_all()
    return register_io_source(frames, schema=polars.DataFrame(no_rows).schema)
