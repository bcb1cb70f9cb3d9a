"""Python's names, values and tuple filters as the engine's SQL."""

import math
import numbers
import re
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, TypeAlias

from fluvial.exceptions import DeltaError, SchemaMismatchError
from fluvial.schema import Field, PrimitiveType, Schema

FilterLiteralType: TypeAlias = tuple[str, str, Any]
FilterConjunctionType: TypeAlias = list[FilterLiteralType]
FilterDNFType: TypeAlias = list[FilterConjunctionType]
FilterType: TypeAlias = FilterConjunctionType | FilterDNFType

_COMPARISONS = ("=", "==", "!=", "<", "<=", ">", ">=")
# DataFusion's names for functions that the engine has too.
_FUNCTIONS = {
    "array_has": "array_contains",
    "ends_with": "endswith",
    "make_array": "array",
    "starts_with": "startswith",
    "to_timestamp_micros": "timestamp_micros",
    "to_timestamp_millis": "timestamp_millis",
    "to_timestamp_seconds": "timestamp_seconds",
}
# Calls that mean one thing to DataFusion and another to the engine, by their number of arguments.
_AMBIGUOUS = {
    ("log", 1): "log10(x) or ln(x)",
    ("trim", 2): "btrim(text, characters)",
    ("ltrim", 2): "trim(LEADING characters FROM text)",
    ("rtrim", 2): "trim(TRAILING characters FROM text)",
}
_PIECE = re.compile(
    r"""`[^`]*`|"[^"]*"|--[^\n]*|/\*.*?\*/|(?<!\w)r'[^']*'|(?P<string>'[^']*')"""
    r"|(?<![\w.])(?P<function>\w+)\s*\(|[(,)]",
    re.DOTALL | re.IGNORECASE,
)


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def literal(value: object) -> str:
    if type(value).__module__ == "numpy":
        return literal(_of_numpy(value))
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).upper()
        case numbers.Integral():
            return str(int(value))
        case float():
            return f"{float(value)!r}D" if math.isfinite(value) else f"double('{float(value)}')"
        case Decimal() if value.is_finite():
            return f"{value:f}BD"
        case str():
            escaped = value.replace("\\", "\\\\").replace("'", "\\'").replace("\0", "\\u0000")
            return f"'{escaped}'"
        case bytes():
            return f"X'{value.hex()}'"
        case datetime() if value != value:
            return "NULL"
        case datetime() if value.utcoffset() is None:
            return f"TIMESTAMP_NTZ '{value.isoformat(timespec='microseconds')}'"
        case datetime():
            return f"TIMESTAMP '{value.astimezone(UTC).isoformat(timespec='microseconds')}'"
        case date():
            return f"DATE '{value.isoformat()}'"
        case list() | tuple():
            return f"array({', '.join(map(literal, value))})"
    raise TypeError(
        f"{value!r} has no SQL form. Give None, a bool, number, Decimal, str, bytes, date or "
        "datetime, or a list of such."
    )


def _of_numpy(value: Any) -> object:
    # In nanoseconds a time would come out as a number.
    is_fine_time = value.dtype.name == "datetime64[ns]"
    return (value.astype("datetime64[us]") if is_fine_time else value).tolist()


def _translated(piece: re.Match[str]) -> str:
    if own_name := _FUNCTIONS.get((piece["function"] or "").lower()):
        return own_name + "("
    # In `deltalake` a backslash in a string is itself. For the engine it starts an escape.
    return piece[0].replace("\\", "\\\\") if piece["string"] else piece[0]


def _refuse_ambiguous_calls(text: str) -> None:
    calls: list[tuple[str, int]] = []
    for piece in _PIECE.finditer(text):
        if piece["function"] or piece[0] == "(":
            calls.append(((piece["function"] or "").lower(), 1))
        elif calls and piece[0] == ",":
            calls[-1] = (calls[-1][0], calls[-1][1] + 1)
        elif calls and piece[0] == ")" and (call := calls.pop()) in _AMBIGUOUS:
            raise DeltaError(
                f"engines disagree on what {call[0]} means with these arguments. "
                f"Write {_AMBIGUOUS[call]}."
            )


def expression(text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f'{text!r} is not SQL text. Give a string, such as "id > 5".')
    _refuse_ambiguous_calls(text)
    return _PIECE.sub(_translated, text)


def condition(text: str | None) -> str | None:
    return None if text is None else expression(text)


def column_reference(name: str, schema: Schema) -> str:
    """A column of exactly this name, or else SQL, as in "address.city" or "`unit price`"."""
    return quoted(name) if any(field.name == name for field in schema.fields) else name


def assignments(values: Mapping[str, str], schema: Schema) -> list[dict[str, str]]:
    if not values:
        raise ValueError("no column is set. Give at least one.")
    return [
        {"column": column_reference(column, schema), "value": value}
        for column, value in values.items()
    ]


def names(given: Iterable[str] | str) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def value_for(field: Field, value: object) -> str:
    """Text is read as the column's type, and a string column compares with anything as text."""
    if not isinstance(field.type, PrimitiveType) or value is None:
        return literal(value)
    if (field.type.type == "string") == isinstance(value, str):
        return literal(value)
    return f"CAST({literal(value)} AS {field.type.type})"


def _term(term: Any, schema: Schema, partition_columns: Collection[str]) -> str:
    if not isinstance(term, tuple | list) or len(term) != 3 or not isinstance(term[0], str):
        raise ValueError(f"{term!r} is no filter. Give (column, operator, value).")
    name, operator, value = term
    field = next((each for each in schema.fields if each.name.lower() == name.lower()), None)
    if field is None:
        raise SchemaMismatchError(
            f"the table has no column {name!r}. It has {[each.name for each in schema.fields]}."
        )
    column = quoted(field.name)

    def means_null(value: object) -> bool:
        is_empty = isinstance(value, str) and not value
        return value is None or (is_empty and field.name in partition_columns)

    if operator in ("in", "not in"):
        if isinstance(value, str | bytes) or not isinstance(value, Iterable):
            raise ValueError(f"{operator!r} needs a list of values, not {value!r}.")
        values = list(value)
        listed = ", ".join(value_for(field, each) for each in values if not means_null(each))
        found = f"{column} IN ({listed})" if listed else "FALSE"
        if any(map(means_null, values)):
            found += f" OR {column} IS NULL"
        return f"({found})" if operator == "in" else f"NOT ({found})"
    if operator not in _COMPARISONS:
        raise DeltaError(
            f"{operator!r} is no operator of a filter. Use {', '.join(_COMPARISONS)}, in or not in."
        )
    if means_null(value) and operator in ("=", "==", "!="):
        return f"{column} IS {'NOT NULL' if operator == '!=' else 'NULL'}"
    return f"{column} {operator} {value_for(field, value)}"


def filter_condition(
    filters: FilterType | str | None, schema: Schema, partition_columns: Collection[str]
) -> str | None:
    """Of SQL, a list of tuples that must all hold, or a list of such lists of which one must."""
    if filters is None or isinstance(filters, str):
        return condition(filters)
    groups: list[Any] = list(filters)
    if not groups:
        return None
    if isinstance(groups[0], str) or (groups[0] and isinstance(groups[0][0], str)):
        groups = [groups]
    if not all(groups):
        raise ValueError("one of the filter's lists is empty. Leave it out.")
    return " OR ".join(
        " AND ".join(_term(term, schema, partition_columns) for term in group) for group in groups
    )
