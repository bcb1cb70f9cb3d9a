"""For tests that speak SQL to the connector."""

import json
import re
from pathlib import Path

import pytest


class Sql:
    def __init__(self, spark):
        self.spark = spark

    def __call__(self, *statements):
        """Runs them all, and gives the last one's rows as tuples."""
        for statement in statements:
            result = self.spark.sql(statement)
        return [tuple(row) for row in result.collect()]

    def rows(self, table):
        return sorted(self(f"SELECT * FROM {table}"), key=repr)

    def tables(self):
        """Without the temporary views that other tests have left in the session."""
        return [name for _, name, is_temporary in self("SHOW TABLES") if not is_temporary]

    def one(self, statement):
        (row,) = self.spark.sql(statement).collect()
        return row

    def operations(self, table):
        history = self.spark.sql(f"DESCRIBE HISTORY {table}").collect()
        return [row.operation for row in reversed(history)]

    def folder(self, table):
        return Path(self.one(f"DESCRIBE DETAIL {table}").location.removeprefix("file:"))

    def refuses(self, statement, message):
        with pytest.raises(Exception, match=re.escape(message)):
            self(statement)


@pytest.fixture
def sql(spark, request):
    """Works in a database of its own."""
    database = re.sub(r"\W", "_", request.node.name)[:100]
    run = Sql(spark)
    run(f"CREATE DATABASE {database}", f"USE {database}")
    yield run
    spark.catalog.clearCache()
    run("USE default", f"DROP DATABASE {database} CASCADE")


def actions(folder, kind):
    """All the log's actions of one kind, oldest first."""
    commits = sorted(Path(folder, "_delta_log").glob("*.json"))
    lines = (json.loads(line) for commit in commits for line in commit.read_text().splitlines())
    return [line[kind] for line in lines if kind in line]


def stored_columns(folder):
    schema = json.loads(actions(folder, "metaData")[-1]["schemaString"])
    return {field["name"]: field for field in schema["fields"]}


def data_files(folder):
    return sorted(f for f in Path(folder).rglob("*.parquet") if "_delta_log" not in f.parts)
