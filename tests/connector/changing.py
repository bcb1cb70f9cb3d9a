"""What the tests of DELETE, UPDATE and MERGE share. The `fluvial` command is their peer."""

import json
import subprocess
from pathlib import Path

from pyspark.sql import SparkSession

VECTORS = "delta.enableDeletionVectors = true"
NO_VECTORS = "delta.enableDeletionVectors = false"
FEED = "delta.enableChangeDataFeed = true"
MAPPING = "delta.columnMapping.mode = 'name'"
TRACKING = "delta.enableRowTracking = true"
UPSERT = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"


def fluvial(*arguments):
    done = subprocess.run(["fluvial", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Peer:
    """A table, which statements call {t}."""

    def __init__(self, spark, path):
        self.spark, self.path, self.name = spark, str(path), f"delta.`{path}`"

    def create(self, columns, *inserts, clauses="", properties=()):
        if properties:
            clauses += f" TBLPROPERTIES ({', '.join(properties)})"
        statements = [f"INSERT INTO {{t}} {rows}" for rows in inserts]
        self.by_command(";".join([f"CREATE TABLE {{t}} ({columns}) {clauses}", *statements]))
        return self

    def by_command(self, text):
        printed = fluvial("sql", "--format", "json", "-c", text.replace("{t}", self.name))
        return [json.loads(line) for line in printed.splitlines()]

    def by_spark(self, text, **arguments):
        return self.spark.sql(text.replace("{t}", self.name), arguments or None).collect()

    def rows(self, columns="*"):
        found = self.by_command(f"SELECT {columns} FROM {{t}} ORDER BY ALL")
        return [tuple(row.values()) for row in found]

    def commits(self):
        return sorted(Path(self.path, "_delta_log").glob("*.json"))

    def actions(self, kind):
        """Those of the newest commit."""
        lines = map(json.loads, self.commits()[-1].read_text().splitlines())
        return [line[kind] for line in lines if kind in line]

    def info(self):
        return self.actions("commitInfo")[0]

    def files(self):
        return {file for file in Path(self.path).rglob("*") if file.is_file()}

    def verify(self):
        fluvial("verify", self.path)

    def meanwhile(self, text):
        """Makes meanwhile(x) in SQL give x, after the command has run this statement once."""
        statement, marker = text.replace("{t}", self.name), Path(self.path + ".ran")

        def run_once(value):
            if not marker.exists():
                marker.touch()
                subprocess.run(["fluvial", "sql", "-c", statement], check=True, capture_output=True)
            return value

        self.spark.udf.register("meanwhile", run_once, "int")


def without_extension(spark):
    """A session with the catalog alone."""
    jvm = spark._jvm
    nothing = jvm.scala.Option.empty()
    no_settings = jvm.PythonUtils.toScalaMap({})
    session = jvm.org.apache.spark.sql.classic.SparkSession(
        spark._jsc.sc(),
        jvm.scala.Option.apply(spark._jsparkSession.sharedState()),
        nothing,
        jvm.org.apache.spark.sql.SparkSessionExtensions(),
        no_settings,
        no_settings,
    )
    return SparkSession(spark.sparkContext, session)
