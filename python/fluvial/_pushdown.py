"""Other libraries' filters as conditions for the engine's scan.

A condition may keep more rows than its filter but never fewer, so the library applies the filter
again unless the condition is exact.
"""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from fluvial import _native
from fluvial._sql_text import literal, quoted
from fluvial.exceptions import DeltaError
from fluvial.schema import DataType, PrimitiveType, Schema, StructType

_INTEGERS = ("byte", "short", "integer", "long")
_PLAIN: dict[str, type] = {"string": str, "binary": bytes, "boolean": bool, "date": date}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass(frozen=True)
class Condition:
    sql: str
    # Whether it is true, false and null just where the filter is.
    is_exact: bool = True
    is_disjunction: bool = False

    def __and__(self, other: "Condition") -> "Condition":
        known = [each for each in (self, other) if each is not UNKNOWN]
        terms = (f"({each.sql})" if each.is_disjunction else each.sql for each in known)
        return (
            Condition(" AND ".join(terms), self.is_exact and other.is_exact) if known else UNKNOWN
        )

    def __or__(self, other: "Condition") -> "Condition":
        if self is UNKNOWN or other is UNKNOWN:
            return UNKNOWN
        return Condition(f"{self.sql} OR {other.sql}", self.is_exact and other.is_exact, True)

    def __invert__(self) -> "Condition":
        return Condition(f"NOT ({self.sql})") if self.is_exact else UNKNOWN

    def inexact(self) -> "Condition":
        return self & UNKNOWN

    def if_readable(self, snapshot: _native.Snapshot) -> "Condition":
        """UNKNOWN if it is too large or too deep for the engine."""
        try:
            snapshot.files(self.sql)
        except DeltaError:
            return UNKNOWN
        return self

    def as_filter(self) -> str | None:
        return None if self is UNKNOWN else self.sql


UNKNOWN = Condition("TRUE", is_exact=False)


@dataclass(frozen=True)
class Column:
    sql: str
    type: str

    @staticmethod
    def at(path: Sequence[str], schema: Schema) -> "Column | None":
        found: DataType = schema
        for name in path:
            fields = found.fields if isinstance(found, StructType) else []
            matches = [field.type for field in fields if field.name == name]
            if not matches:
                return None
            found = matches[0]
        name = found.type if isinstance(found, PrimitiveType) else ""
        return Column(".".join(map(quoted, path)), name)

    @property
    def is_floating(self) -> bool:
        return self.type in ("float", "double")

    def _literal(self, value: object) -> str | None:
        """Only of a value that every library compares with this column alike."""
        kind = type(value)
        if self.is_floating:
            if not isinstance(value, int | float) or kind is bool:
                return None
            # Some round the value to the column's type first, and some widen the column.
            code = "f" if self.type == "float" or kind is int else "d"
            fits, value = array(code, [value])[0] == value, float(value)
        elif self.type in _INTEGERS:
            fits = kind is int and isinstance(value, int) and value.bit_length() < 64
        elif self.type.startswith("decimal"):
            return self._decimal(Decimal(value)) if isinstance(value, int | Decimal) else None
        elif self.type.startswith("timestamp"):
            fits = (
                isinstance(value, datetime)
                and getattr(value, "nanosecond", 0) == 0
                and (value.tzinfo is None) == (self.type == "timestamp_ntz")
            )
        else:
            fits = kind is _PLAIN.get(self.type)
        return literal(value) if fits else None

    def _decimal(self, value: Decimal) -> str | None:
        precision, scale = map(int, self.type.removeprefix("decimal(")[:-1].split(","))
        _, digits, exponent = value.as_tuple()
        if not isinstance(exponent, int) or -exponent > scale:
            return None
        fits = len(digits) + exponent <= precision - scale
        return f"CAST('{value:f}' AS {self.type})" if fits else None

    def compared(self, operator: str, value: object, *, is_on_right: bool = False) -> Condition:
        """By SQL's rules, where NaN is above every number."""
        text = self._literal(value)
        operator = _MIRRORED.get(operator, operator) if is_on_right else operator
        return UNKNOWN if text is None else Condition(f"{self.sql} {operator} {text}")

    def among(self, values: Iterable[object]) -> Condition:
        """As SQL's IN: null for a null."""
        texts = []
        for value in values:
            if (text := self._literal(value)) is None:
                return UNKNOWN
            texts.append(text)
        if not texts:
            return Condition("FALSE").inexact()
        found = Condition(f"{self.sql} IN ({', '.join(texts)})")
        # Libraries that hash the values tell 0.0 from -0.0.
        return found.inexact() if self.is_floating else found

    def is_null(self) -> Condition:
        return Condition(f"{self.sql} IS NULL")

    def is_true(self) -> Condition:
        return Condition(self.sql) if self.type == "boolean" else UNKNOWN

    def is_number(self) -> Condition:
        """Null for a null, and false for NaN."""
        return Condition(f"{self.sql} != double('nan')")
