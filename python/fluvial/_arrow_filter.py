"""pyarrow's expressions, which DuckDB's filters become too, as conditions for the engine."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeAlias

import pyarrow

from fluvial import _native
from fluvial._pushdown import UNKNOWN, Column, Condition
from fluvial.schema import Schema

_OPERATORS = {
    "equal": "=",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
# Of SetLookupOptions::NullMatchingBehavior.
_NULL_MATCHES_NULL, _NULL_MATCHES_NOTHING = 0, 1


@dataclass
class _Call:
    function: str
    arguments: list["_Node"] = field(default_factory=list)
    options: Any = None


@dataclass
class _Literal:
    scalar: Any


_Node: TypeAlias = _Call | _Literal | tuple[str, ...]


def _parse(expression: Any) -> _Node:
    """An expression pickles as an IPC file: its tokens as metadata, and a column for each value."""
    _, (buffer,) = expression.__reduce__()
    file = pyarrow.ipc.open_file(buffer)
    values = file.get_batch(0)
    tokens = iter(_native.schema_metadata(file.schema.__arrow_c_schema__()))
    calls = [_Call("")]
    for kind, text in tokens:
        if kind == "call":
            calls.append(_Call(text))
        elif kind == "options":
            calls[-1].options = values.column(int(text))[0]
        elif kind == "end":
            finished = calls.pop()
            calls[-1].arguments.append(finished)
        elif kind == "literal":
            calls[-1].arguments.append(_Literal(values.column(int(text))[0]))
        elif kind == "field_ref":
            calls[-1].arguments.append((text,))
        elif kind == "nested_field_ref":
            calls[-1].arguments.append(tuple(name for _, name in islice(tokens, int(text))))
        else:
            raise ValueError(kind)
    return calls[0].arguments[0]


def _top_columns(node: _Node) -> Iterator[str]:
    waiting = [node]
    while waiting:
        match waiting.pop():
            case _Call(arguments=arguments):
                waiting += arguments
            case (name, *_):
                yield name


def _value(scalar: Any) -> object:
    """None if Python has no exact value for it."""
    if pyarrow.types.is_timestamp(scalar.type) and scalar.is_valid:
        if scalar.type.unit == "ns" and scalar.value % 1000:
            return None
        scalar = scalar.cast(pyarrow.timestamp("us", scalar.type.tz and "UTC"))
    return scalar.as_py()


def _comparison(column: Column, operator: str, scalar: Any, is_on_right: bool) -> Condition:
    found = column.compared(operator, _value(scalar), is_on_right=is_on_right)
    # For pyarrow NaN is above nothing.
    is_above = operator[0] == ("<" if is_on_right else ">")
    return found & column.is_number() if column.is_floating and is_above else found


def _membership(column: Column, options: Any) -> Condition:
    values = options["value_set"].values
    among = column.among(_value(scalar) for scalar in values if scalar.is_valid)
    behaviour = options["null_matching_behavior"].as_py()
    if behaviour == _NULL_MATCHES_NULL and values.null_count > 0:
        return among | column.is_null()
    is_known = behaviour in (_NULL_MATCHES_NULL, _NULL_MATCHES_NOTHING)
    return among & ~column.is_null() if is_known else UNKNOWN


def _test_of_column(call: _Call, column: Column) -> Condition:
    match call:
        case _Call(function, [_, _Literal(scalar)]) if function in _OPERATORS:
            return _comparison(column, _OPERATORS[function], scalar, is_on_right=False)
        case _Call(function, [_Literal(scalar), _]) if function in _OPERATORS:
            return _comparison(column, _OPERATORS[function], scalar, is_on_right=True)
        case _Call("is_in", [_], options):
            return _membership(column, options)
        case _Call("is_valid", [_]):
            return ~column.is_null()
        case _Call("is_null", [_], options):
            counts_nan = column.is_floating and options and options["nan_is_null"].as_py()
            return column.is_null() | ~column.is_number() if counts_nan else column.is_null()
        case _Call("is_nan", [_]) if column.is_floating:
            return ~column.is_number()
    return UNKNOWN


def _condition(node: _Node, schema: Schema) -> Condition:
    match node:
        case _Call("and_kleene", [left, right]):
            return _condition(left, schema) & _condition(right, schema)
        case _Call("or_kleene", [left, right]):
            return _condition(left, schema) | _condition(right, schema)
        case _Call("invert", [operand]):
            return ~_condition(operand, schema)
        # DuckDB's IN.
        case _Call("if_else", [test, then, _Literal(otherwise)]) if not otherwise.is_valid:
            return (_condition(test, schema) & _condition(then, schema)).inexact()
        case _Call(arguments=arguments):
            paths = [each for each in arguments if isinstance(each, tuple)]
            column = Column.at(paths[0], schema) if len(paths) == 1 else None
            is_plain = not any(isinstance(each, _Call) for each in arguments)
            return _test_of_column(node, column) if column and is_plain else UNKNOWN
        case _Literal(scalar):
            is_flag = pyarrow.types.is_boolean(scalar.type) and scalar.is_valid
            return Condition(str(scalar.as_py()).upper()) if is_flag else UNKNOWN
    column = Column.at(node, schema)
    return column.is_true() if column else UNKNOWN


def analyse(expression: Any, schema: Schema) -> tuple[Condition, set[str] | None]:
    """The condition on the columns of `schema`, and the columns that it reads if they are known."""
    try:
        node = _parse(expression)
    except (pyarrow.ArrowException, LookupError, ValueError):
        return UNKNOWN, None
    try:
        condition = _condition(node, schema)
    except (pyarrow.ArrowException, LookupError, ValueError, OverflowError, RecursionError):
        condition = UNKNOWN
    return condition, set(_top_columns(node))
