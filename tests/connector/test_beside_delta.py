"""A session that has Delta Spark too, as during a migration. It needs a JVM of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import sessions
from sql_helpers import Sql

DELTAS_CATALOG = "org.apache.spark.sql.delta.catalog.DeltaCatalog"
EXTENSIONS = "io.delta.sql.DeltaSparkSessionExtension,io.fluvial.spark.FluvialExtensions"


@pytest.mark.parametrize("catalog", [DELTAS_CATALOG, "io.fluvial.spark.FluvialCatalog"])
def test_both_connectors_work_on_one_table(tmp_path, catalog):
    done = subprocess.run(
        [sys.executable, __file__, catalog],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        timeout=400,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-4000:]


def use_both(spark, is_deltas):
    from fluvial_spark.tables import DeltaTable

    sql = Sql(spark)
    sql("CREATE TABLE t USING delta AS SELECT 1L AS id")
    folder = str(Path("warehouse/t").absolute())
    spark.range(2, 5, 1, 2).write.format("fluvial").mode("append").save(folder)
    DeltaTable.forPath(spark, folder).delete("id = 2")
    sql(f"OPTIMIZE fluvial.`{folder}`", "UPDATE t SET id = 5 WHERE id = 4")

    history = spark.sql("DESCRIBE HISTORY t").collect()
    by_fluvial = [row.engineInfo.startswith("Fluvial") for row in reversed(history)]
    assert by_fluvial == [not is_deltas, True, True, True, not is_deltas]
    assert sql.rows("t") == [(1,), (3,), (5,)]
    assert sorted(spark.read.format("fluvial").load(folder).collect()) == sql.rows("t")


if __name__ == "__main__":
    sessions.SETTINGS.update(
        {
            "spark.sql.extensions": EXTENSIONS,
            "spark.sql.catalog.spark_catalog": sys.argv[1],
            "spark.driver.extraClassPath": str(Path(os.environ["DELTA_SPARK_JARS"], "*")),
            "spark.databricks.delta.snapshotPartitions": "1",
        }
    )
    with sessions.start_session(Path.cwd()) as session:
        use_both(session, sys.argv[1] == DELTAS_CATALOG)
