"""The examples, by spark-submit with the jar and no other setting of the connector's."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyspark
import pytest
from sessions import JAVA_OPTIONS

EXAMPLES = Path(__file__).parents[2] / "examples/spark"
SPARK = Path(pyspark.__file__).parent
JAVA = Path(os.environ["JAVA_HOME"], "bin")
JAR = os.environ["FLUVIAL_JAR"]
VERSIONS = {"example.py": 3, "JavaExample.java": 4, "ScalaExample.scala": 4}


def run(*command, folder):
    environment = os.environ | {"SPARK_HOME": str(SPARK), "SPARK_LOCAL_IP": "127.0.0.1"}
    environment["PYTHONPATH"] = ""
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
        timeout=500,
    )
    assert done.returncode == 0, done.stdout + done.stderr[-6000:]
    return done.stdout


def submit(source, folder):
    class_path = os.pathsep.join([JAR, *map(str, SPARK.glob("jars/*.jar"))])
    (folder / "classes").mkdir()
    program = ["--class", source.stem, "example.jar"]
    if source.suffix == ".py":
        program = ["--py-files", JAR, source]
    else:
        compiler = [JAVA / "javac"]
        if source.suffix == ".scala":
            compiler = [JAVA / "java", "-XX:TieredStopAtLevel=1", "-cp", class_path]
            compiler += ["scala.tools.nsc.Main", "-Xlint", "-Werror"]
        run(*compiler, "-cp", class_path, "-d", "classes", source, folder=folder)
        run(JAVA / "jar", "cf", "example.jar", "-C", "classes", ".", folder=folder)
    settings = ["spark.ui.enabled=false", "spark.sql.shuffle.partitions=1"]
    return run(
        *(SPARK / "bin/spark-submit", "--master", "local[1]", "--jars", JAR),
        *("--driver-java-options", JAVA_OPTIONS),
        *(word for setting in settings for word in ("--conf", setting)),
        *(*program, folder),
        folder=folder,
    )


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    with ThreadPoolExecutor(2) as pool:
        yield {
            name: pool.submit(submit, EXAMPLES / name, tmp_path_factory.mktemp("example"))
            for name in VERSIONS
        }


@pytest.mark.parametrize("name", VERSIONS)
def test_example_prints_its_table(outputs, name):
    # PySpark's output has the JVM's log lines among it.
    lines = [line for line in outputs[name].result().splitlines() if not line[:1].isdigit()]
    assert lines[-3:] == ["oil 4", "tea 7", f"versions: {VERSIONS[name]}"]
