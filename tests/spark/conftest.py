"""One Spark session for the whole suite. `./run test spark` installs it and sets the paths."""

import os
from pathlib import Path

import pytest
from engines import Fluvial, Spark
from pyspark.sql import SparkSession

SETTINGS = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.session.timeZone": "UTC",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    # Tables have a few rows, so planning and compiling take all the time.
    "spark.sql.shuffle.partitions": "1",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.driver.memory": "2g",
}
JAVA_OPTIONS = (
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:MaxJavaStackTraceDepth=30 "
    "-XX:+UseSerialGC -Xms2g -Xmn1g"
)


@pytest.fixture(scope="session")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    # Another installation of Spark on this machine must not be used instead.
    for name in ("SPARK_HOME", "SPARK_CONF_DIR", "SPARK_REMOTE", "HADOOP_CONF_DIR"):
        os.environ.pop(name, None)
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", TZ="UTC")
    settings = SETTINGS | {
        "spark.driver.extraClassPath": str(Path(os.environ["DELTA_SPARK_JARS"]) / "*"),
        "spark.driver.extraJavaOptions": JAVA_OPTIONS,
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.local.dir": str(folder),
    }
    started = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    yield started
    started.stop()


@pytest.fixture(scope="session")
def spark(session):
    return Spark(session)


@pytest.fixture(scope="session")
def fluvial():
    return Fluvial()


@pytest.fixture(params=["spark", "fluvial"])
def maker(request):
    """Each engine in turn, to create a test's table."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def table(tmp_path):
    return tmp_path / "table"
