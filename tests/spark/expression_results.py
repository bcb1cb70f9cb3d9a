"""The type and values that each engine gives an expression, over a few rows of edge values."""

import json
import re
import subprocess
from dataclasses import dataclass

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

BATCH_SIZE = 50
FAILS = {"error": True}

# Each column's type and values. A last row is all null.
COLUMNS = {
    "y": ("TINYINT", "7", "0", "-128", "127"),
    "i": ("INT", "7", "0", "-13", "2147483647"),
    "l": ("BIGINT", "7", "0", "-9223372036854775808", "9223372036854775807"),
    "f": ("FLOAT", "0.1", "-0.0D", "'-inf'", "16777216"),
    "d": ("DOUBLE", "2.5", "-0.0D", "-3.5", "'NaN'"),
    "n": ("DECIMAL(5,2)", "12.25", "0", "-0.35", "999.95"),
    "w": ("DECIMAL(38,18)", "7", "0", "-0.000000000000000001", "9" * 20 + ".5"),
    "b": ("BOOLEAN", "TRUE", "FALSE", "TRUE", "FALSE"),
    "s": ("STRING", "'Hello wORLD'", "''", "'straße 🌊 é'", "'a,,b,'"),
    "x": ("BINARY", "X'4869'", "X''", "X'00'", "X'C3A9'"),
    "dt": ("DATE", "'2024-02-29'", "'1969-12-31'", "'2021-01-03'", "'1582-10-10'"),
    "ts": (
        "TIMESTAMP",
        "'2024-02-29 13:04:05.678901'",
        "'1969-12-31 23:59:59.5'",
        "'2021-01-03'",
        "'1900-01-31 12:00:00'",
    ),
    "ntz": ("TIMESTAMP_NTZ", *["'2024-02-29 13:04:05.678901'"] * 3, "'1960-06-30 00:30:00'"),
    "a": ("ARRAY<INT>", "array(1, 2, 3)", "array()", "array(NULL, 5)", "array(4)"),
    "m": ("MAP<STRING,INT>", "map('k', 1, 'l', 2)", "map()", "map('k', NULL)", "map('z', 0)"),
}
ROWS = [
    [f"CAST({(*values, 'NULL')[row]} AS {kind})" for kind, *values in COLUMNS.values()]
    for row in range(5)
]


@dataclass
class Result:
    """Without a type, the expression was refused before any row. A value is text or FAILS."""

    type: str | None
    values: list

    def __post_init__(self):
        self.type = self.type and re.sub("[` ]", "", self.type.lower())


REFUSED = Result(None, [FAILS] * len(ROWS))


def in_fluvial(expressions):
    """For each expression its result, and the text that a table would store for it."""
    structs = (
        ", ".join(f"{value} AS {name}" for name, value in zip(COLUMNS, row, strict=True))
        for row in ROWS
    )
    rows = "array({})".format(", ".join(f"struct({fields})" for fields in structs))
    output = subprocess.check_output(
        ["evaluate_expressions", rows], input="\n".join(expressions).encode()
    )
    for sql, answer in zip(expressions, map(json.loads, output.splitlines()), strict=True):
        if "error" in answer:
            yield REFUSED, sql
        else:
            values = [FAILS if isinstance(value, dict) else value for value in answer["values"]]
            yield Result(answer["type"], values), answer["stored"]


class SparkRows:
    """Local tables, which Spark evaluates without starting a job."""

    def __init__(self, session):
        def table_of(rows):
            values = ", ".join(f"({', '.join(row)})" for row in rows)
            return session.sql(f"SELECT * FROM VALUES {values} AS t({', '.join(COLUMNS)})")

        self.all = table_of(ROWS)
        self.each = [table_of([row]) for row in ROWS]

    def results(self, expressions):
        if len(expressions) > BATCH_SIZE:
            return self.results(expressions[:BATCH_SIZE]) + self.results(expressions[BATCH_SIZE:])
        types = self.types(expressions)
        rows = types and self.texts(self.all, expressions, types)
        if rows:
            return [Result(kind, [row[i] for row in rows]) for i, kind in enumerate(types)]
        if len(expressions) > 1:
            half = len(expressions) // 2
            return self.results(expressions[:half]) + self.results(expressions[half:])
        if not types:
            return [REFUSED]
        if not set(re.findall(r"\w+", expressions[0])) & set(COLUMNS):
            return [Result(types[0], REFUSED.values)]
        singles = (self.texts(row, expressions, types) for row in self.each)
        return [Result(types[0], [rows[0][0] if rows else FAILS for rows in singles])]

    def types(self, expressions):
        try:
            return [
                field.dataType.simpleString() for field in self.all.selectExpr(*expressions).schema
            ]
        except (PySparkException, Py4JJavaError):
            return None

    def texts(self, table, expressions, types):
        casts = (
            f"hex({sql})" if kind == "binary" else f"string({sql})"
            for sql, kind in zip(expressions, types, strict=True)
        )
        try:
            return table.selectExpr(*casts).collect()
        except (PySparkException, Py4JJavaError):
            return None
