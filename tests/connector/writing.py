"""What the tests of writing share. They read tables without the connector where they can."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest
from deltalake import DeltaTable


def sql(statement):
    fluvial("sql", "-c", statement)


def fluvial(*arguments):
    return subprocess.run(
        ["fluvial", *arguments], check=True, capture_output=True, text=True
    ).stdout


def writer(frame, mode="append", **options):
    return frame.write.format("fluvial").mode(mode).options(**options)


def values(spark, rows, columns="id, p"):
    return spark.sql(f"SELECT * FROM VALUES {rows} AS rows({columns})")


def stored_rows(table):
    """Sorted tuples, as the command line reads them."""
    lines = fluvial("export", table, "-", "--format", "jsonl").splitlines()
    return sorted((tuple(json.loads(line).values()) for line in lines), key=repr)


def commits(table):
    return sorted(Path(table, "_delta_log").glob("*.json"))


def actions(table, kind, version=-1):
    lines = commits(table)[version].read_text().splitlines()
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def commit_info(table):
    return actions(table, "commitInfo")[0]


def stored_fields(table):
    fields = json.loads(DeltaTable(table).schema().to_json())["fields"]
    return {field["name"]: field for field in fields}


def data_files(table):
    return sorted(
        str(file.relative_to(table))
        for file in Path(table).rglob("*.parquet")
        if "_delta_log" not in file.parts
    )


def java_error(error):
    return getattr(error, "java_exception", None) or error._origin


@contextlib.contextmanager
def refused(java_class, match):
    """The exception itself, and not a cause of it, must have the class."""
    with pytest.raises(Exception, match=match) as caught:
        yield
    assert java_error(caught.value).getClass().getSimpleName() == java_class


@contextlib.contextmanager
def unchanged(table):
    before = commits(table), data_files(table)
    yield
    assert (commits(table), data_files(table)) == before


def planned(spark, statement):
    """The statement's physical plan, which has chosen its version of each table and not yet run."""
    state = spark._jsparkSession.sessionState()
    later = spark._jvm.org.apache.spark.sql.execution.CommandExecutionMode.SKIP()
    return state.executePlan(state.sqlParser().parsePlan(statement), later).executedPlan()
