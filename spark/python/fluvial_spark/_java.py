"""Python's arguments as the connector's Java classes take them."""

from collections.abc import Iterable, Mapping
from typing import Any

from pyspark.sql import Column, SparkSession, functions
from pyspark.sql.types import DataType

Expression = str | Column
Names = str | Iterable[str]


def table_class(spark: SparkSession) -> Any:
    jvm = getattr(spark, "_jvm", None)
    if jvm is None:
        raise NotImplementedError("DeltaTable needs a classic session. Over Connect, use SQL.")
    found = jvm.io.fluvial.tables.DeltaTable
    # Py4J takes the name of a missing class for that of a package.
    if type(found).__name__ == "JavaPackage":
        raise ImportError("Spark does not have Fluvial's jar. Start it with --jars.")
    return found


def column(name: str, given: Expression | None) -> Any:
    if isinstance(given, str):
        given = functions.expr(given)
    if not isinstance(given, Column):
        raise TypeError(f"{name} is {given!r}. Give a Column, or Spark SQL as a string.")
    return given._jc


def optional_condition(given: Expression | None) -> list[Any]:
    return [] if given is None else [column("condition", given)]


def columns(spark: SparkSession, name: str, given: Mapping[str, Expression] | None) -> Any:
    if not isinstance(given, Mapping):
        raise TypeError(f"{name} is {given!r}. Give a dict of values by column name.")
    jvm: Any = spark._jvm
    values = jvm.java.util.LinkedHashMap()
    for key, value in given.items():
        if not isinstance(key, str):
            raise TypeError(f"{name} has the key {key!r}. Give column names as strings.")
        values.put(key, column(f"{name}[{key!r}]", value))
    return values


def texts(name: str, given: Mapping[str, str] | None) -> dict[str, str]:
    for key, value in (given or {}).items():
        if not isinstance(key, str) or not isinstance(value, str):
            raise TypeError(f"{name} has something other than text at {key!r}. Give strings.")
    return dict(given or {})


def names(spark: SparkSession, given: tuple[Names, ...]) -> Any:
    """Of names that are given one by one, or in a list."""
    flat = [name for each in given for name in ([each] if isinstance(each, str) else each)]
    gateway: Any = spark.sparkContext._gateway
    array = gateway.new_array(gateway.jvm.java.lang.String, len(flat))
    for index, name in enumerate(flat):
        if not isinstance(name, str):
            raise TypeError(f"{name!r} is no column name. Give strings.")
        array[index] = name
    return array


def data_type(spark: SparkSession, given: str | DataType) -> Any:
    if isinstance(given, DataType):
        return spark._jsparkSession.parseDataType(given.json())
    return given
