"""Runs the same SQL under Fluvial and under Delta Spark, and compares the answers.

A script in scripts/ is plain Spark SQL. `${dir}` is a folder of the engine's own, which also holds
the script's database. Three comments speak to the test:

    -- refused: PATTERN   both must refuse the next statement, with a message that matches
    -- compare: A | B     its rows have times or sizes, so only these expressions are alike
    -- swap               from here on, `${dir}` is the folder that the other engine had
"""

import re
from pathlib import Path

# One task for a few rows, so that both engines number them alike.
SESSION = {"spark.sql.leafNodeDefaultParallelism": "1", "spark.sql.shuffle.partitions": "1"}
# Tables have a few rows, so planning and compiling take all of Delta's time.
QUICK_DELTA = {
    "spark.log.level": "OFF",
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
    "spark.driver.extraJavaOptions": (
        "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:MaxJavaStackTraceDepth=30 "
        "-XX:+UseSerialGC -Xms2g -Xmn1g"
    ),
}


def parse(text):
    """The parts between swaps. A statement keeps its comments, and ends with a line's last `;`."""
    parts = re.split(r"^-- swap\n", text, flags=re.M)
    return [[each.strip() for each in part.split(";\n") if each.strip()] for part in parts]


def note(statement, name):
    found = re.search(rf"^-- {name}: (.*)", statement, flags=re.M)
    return found and found[1]


def contents(frame, stable=None):
    """Columns and rows. As text, NaN equals itself and -0.0 differs from 0.0."""
    rows = (frame.selectExpr(*stable.split(" | ")) if stable else frame).collect()
    return {"columns": frame.dtypes, "rows": sorted(repr(tuple(row)) for row in rows)}


def answer(session, statement):
    try:
        return contents(session.sql(statement), note(statement, "compare"))
    except Exception as error:
        return {"refusal": str(error)[:3000]}


def new_session(spark, database, folder):
    session = spark.newSession()
    for name, value in (SESSION | {"dir": folder}).items():
        session.conf.set(name, value)
    session.sql(f"CREATE DATABASE IF NOT EXISTS {database} LOCATION '{folder}'")
    session.sql(f"USE {database}")
    return session


def run(spark, statements, database, folder):
    session = new_session(spark, database, folder)
    answers = [answer(session, statement) for statement in statements]
    # Making a session has made it the active one.
    type(spark)(spark.sparkContext, spark._jsparkSession)
    return answers


def agree(statement, ours, theirs):
    if pattern := note(statement, "refused"):
        return all(re.search(pattern, each.get("refusal", ""), re.I) for each in (ours, theirs))
    return "refusal" not in ours and ours == theirs


def differences(statements, ours, theirs):
    return [
        f"{statement}\n  Fluvial: {our}\n  Delta:   {their}"
        for statement, our, their in zip(statements, ours, theirs, strict=True)
        if not agree(statement, our, their)
    ]


def read_tables(spark, folder, every_version=False):
    """The newest rows of each table in the folder and its change feed, or also all older rows."""
    seen = {}
    for log in sorted(Path(folder).glob("*/_delta_log")):
        name, table = log.parent.name, f"delta.`{log.parent}`"
        seen[name] = contents(spark.sql(f"SELECT * FROM {table}"))
        commits = sorted(log.glob("*.json"))
        if "delta.enableChangeDataFeed" in commits[0].read_text():
            changes = spark.sql(f"SELECT * FROM table_changes_by_path('{log.parent}', 0)")
            seen[f"changes of {name}"] = contents(changes.drop("_commit_timestamp"))
        for version in range(len(commits) - 1 if every_version else 0):
            older = spark.sql(f"SELECT * FROM {table} VERSION AS OF {version}")
            seen[f"{name}@v{version}"] = contents(older)
    return seen
