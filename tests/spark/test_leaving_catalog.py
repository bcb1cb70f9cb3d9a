"""Delta Spark and a table that a Fluvial catalog manages, or once did."""

import subprocess

import pytest
from engines import RefusedError


def test_spark_refuses_a_managed_table_and_takes_it_once_it_has_left(spark, fluvial, table):
    def run(text):
        command = ["fluvial", "sql", "--catalog", table.with_name("lake.db"), "-c", text]
        subprocess.run(command, check=True, capture_output=True)

    run(
        f"""CREATE TABLE t (id INT PRIMARY KEY) LOCATION '{table}' TBLPROPERTIES (
            'delta.feature.catalogManaged' = 'supported', delta.enableDeletionVectors = true);
        BEGIN; INSERT INTO t VALUES (1), (2), (3); DELETE FROM t WHERE id = 2; COMMIT"""
    )
    with pytest.raises(RefusedError, match=r"(?i)catalog.?managed"):
        spark.run(table, "INSERT INTO {t} VALUES (1)")
    run("ALTER TABLE t DROP FEATURE catalogManaged")
    assert spark.rows(table) == [{"id": 1}, {"id": 3}]
    spark.run(table, "INSERT INTO {t} VALUES (4)")
    assert fluvial.rows(table) == [{"id": 1}, {"id": 3}, {"id": 4}]
    assert len(spark.query(table, "DESCRIBE HISTORY {t}")) == 4
