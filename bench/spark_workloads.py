"""The same work for a Spark session with Fluvial and for one with Delta Spark."""

from __future__ import annotations

import itertools
import os
import shutil
import time
from pathlib import Path

from pyspark.sql import SparkSession

from spark_process import SparkProcess

# The seconds, the number of rows and a checksum of them.
Measured = tuple[float, int, int]

SETTINGS = {"spark.driver.memory": "6g"}
# These read each value and do little with it. Their results do not depend on the order of rows.
ALL_COLUMNS = """SELECT count(*), sum(id), bit_xor(account), sum(quantity), sum(bucket), max(score),
    max(price), max(day), max(time), sum(octet_length(status)), sum(octet_length(token))
    FROM delta.`{}`"""
TWO_COLUMNS = "SELECT count(*), sum(quantity) FROM {} WHERE bucket < 10"
CHECKSUM = "SELECT count(*), bit_xor(xxhash64(*)) FROM delta.`{}`"
MERGE = """MERGE INTO delta.`{}` t USING parquet.`{}` s ON t.id = s.id
    WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""


def copy_rows(spark: SparkSession, source: str, kind: str, table: str) -> float:
    start = time.monotonic()
    spark.read.parquet(source).write.format(kind).mode("append").save(table)
    return time.monotonic() - start


class Side:
    """Each table that is changed gets a new path, since a session remembers those that it knows."""

    def __init__(self, spark: SparkProcess, folder: Path) -> None:
        self.spark = spark
        self.paths = (folder / f"table-{number}" for number in itertools.count())

    def query(self, text: str) -> Measured:
        result = self.spark.sql(text)
        [(count, *others)] = result.rows
        return result.seconds, count, hash(tuple(others))

    def scan(self, table: Path) -> Measured:
        return self.query(ALL_COLUMNS.format(table))

    def scan_columns(self, table: Path) -> Measured:
        return self.query(TWO_COLUMNS.format(f"delta.`{table}`"))

    def count_filtered(self, source: Path) -> int:
        return self.query(TWO_COLUMNS.format(f"parquet.`{source}`"))[1]

    def read_input(self, source: Path) -> float:
        return self.spark.call(copy_rows, str(source), "noop", str(next(self.paths)))

    def create(self, source: Path, table: Path) -> float:
        return self.spark.call(copy_rows, str(source), self.spark.kind, str(table))

    def write(self, source: Path) -> Measured:
        table = next(self.paths)
        return self.check_and_delete(table, self.create(source, table))

    def merge(self, original: Path, source: Path, with_vectors: bool) -> Measured:
        table = next(self.paths)
        shutil.copytree(original, table, copy_function=os.link)
        setting = f"'delta.enableDeletionVectors' = '{str(with_vectors).lower()}'"
        self.spark.sql(f"ALTER TABLE delta.`{table}` SET TBLPROPERTIES ({setting})")
        # So that loading the log for the first time is no part of the merge.
        self.spark.sql(f"SELECT id FROM delta.`{table}` WHERE id = 0")
        return self.check_and_delete(table, self.spark.sql(MERGE.format(table, source)).seconds)

    def check_and_delete(self, table: Path, seconds: float) -> Measured:
        _, count, checksum = self.query(CHECKSUM.format(table))
        shutil.rmtree(table)
        os.sync()  # Unsynced pages must not be written during the next run.
        return seconds, count, checksum
