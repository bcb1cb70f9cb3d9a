"""What the tests of reading share. Their tables are written by the peers, not by Spark."""

import json
import subprocess
from pathlib import Path

import pyarrow.parquet as pq


def command(*arguments):
    """Runs `fluvial`."""
    done = subprocess.run(
        ["fluvial", *map(str, arguments)], capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def append(table, rows, *flags):
    source = Path(table).with_name("input.parquet")
    pq.write_table(rows, source)
    command("import", table, source, *flags)


def properties(**values):
    return [f"--property=delta.{key}={value}" for key, value in values.items()]


def write_log(table, fields, adds, features=(), partitions=()):
    """A table of one commit over files that are there already. A field is a name and a type."""
    schema = [{"name": n, "type": t, "nullable": True, "metadata": {}} for n, t in fields]
    protocol = {"minReaderVersion": 1, "minWriterVersion": 2}
    if features:
        protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
        protocol |= {"readerFeatures": features, "writerFeatures": features}
    metadata = {
        "id": "by-hand",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": schema}),
        "partitionColumns": partitions,
        "configuration": {},
    }
    defaults = {"partitionValues": {}, "modificationTime": 0, "dataChange": True}
    actions = [{"protocol": protocol}, {"metaData": metadata}]
    actions += [{"add": defaults | add} for add in adds]
    log = Path(table, "_delta_log")
    log.mkdir(parents=True)
    (log / f"{0:020}.json").write_text("".join(json.dumps(action) + "\n" for action in actions))


def files_in(table):
    """For write_log."""
    return [{"path": f.name, "size": f.stat().st_size} for f in Path(table).glob("*.parquet")]


def load(spark, table, **options):
    return spark.read.format("fluvial").options(**options).load(table)


def column(frame, name="id"):
    return sorted(row[name] for row in frame.select(name).collect())


def scan_metrics(frame):
    """Of the only scan in a query that has been collected, and has no adaptive plan."""
    leaves = frame._jdf.queryExecution().executedPlan().collectLeaves()
    assert leaves.size() == 1
    metrics = leaves.head().metrics()
    names = ("numFiles", "numSkippedFiles", "numOutputRows")
    return {name: metrics.apply(name).value() for name in names}


def plan_of(frame):
    return frame._jdf.queryExecution().executedPlan().toString()
