"""Starts Spark with the connector. `./run test connector` builds the jar and sets the paths."""

import os
import sys

from pyspark.sql import SparkSession

from wheels import jar

JAR = os.environ.setdefault("FLUVIAL_JAR", str(jar.JAR))
# As spark-submit's --py-files does, for fluvial_spark.
sys.path.append(JAR)

SETTINGS = {
    "spark.sql.extensions": "io.fluvial.spark.FluvialExtensions",
    "spark.sql.catalog.spark_catalog": "io.fluvial.spark.FluvialCatalog",
    "spark.sql.session.timeZone": "UTC",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.liveUpdate.period": "0",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.driver.memory": "1g",
}
# The tables are small, so a quick start matters more than fast code.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC -Xms1g"


def start_session(folder, *more_jars):
    # Another installation of Spark on this machine must not be used instead.
    for name in ("SPARK_HOME", "SPARK_CONF_DIR", "SPARK_REMOTE", "HADOOP_CONF_DIR"):
        os.environ.pop(name, None)
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", TZ="UTC")
    settings = SETTINGS | {
        "spark.jars": ",".join(map(str, [JAR, *more_jars])),
        "spark.driver.extraJavaOptions": JAVA_OPTIONS,
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.local.dir": str(folder),
    }
    # A task may fail once, so that tests can see it retried.
    return SparkSession.builder.master("local[2,2]").config(map=settings).getOrCreate()
