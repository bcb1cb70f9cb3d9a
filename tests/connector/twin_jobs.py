"""PySpark jobs that differ between the engines only in the format's name and an import."""

import importlib

PACKAGES = {"fluvial": "fluvial_spark", "delta": "delta"}


def table_at(spark, name, path):
    return importlib.import_module(f"{PACKAGES[name]}.tables").DeltaTable.forPath(spark, path)


def rows(frame):
    return frame.dtypes, sorted(map(tuple, frame.collect()), key=repr)


def batch(spark, name, folder):
    path = f"{folder}/visits"

    def writer(values, columns="id, site"):
        return spark.sql(f"VALUES {values} AS v ({columns})").write.format(name)

    writer("(1, 'a'), (2, 'b'), (3, NULL)").partitionBy("site").save(path)
    writer("(0, 'a')").mode("ignore").save(path)
    once = writer("('c', 4S, 0.5D)", "SITE, id, score").options(txnAppId="job", txnVersion=7)
    for _ in range(2):
        once.option("mergeSchema", True).mode("append").save(path)
    replace = writer("(5, 'a')").option("replaceWhere", 'site = "a" AND id < 9')
    replace.mode("overwrite").save(path)
    writer("(6, 'b')").option("partitionOverwriteMode", "dynamic").mode("overwrite").save(path)
    spark.sql("SELECT 'd' AS site, '8' AS id").writeTo(f"{name}.`{path}`").append()

    table = table_at(spark, name, path)
    source = spark.sql("VALUES (5, 'z', 1.5D), (7, 'z', 2.5D) AS v (id, site, score)")
    merge = table.alias("t").merge(source.alias("s"), "t.id = s.id")
    counts = merge.whenMatchedUpdate(set={"score": "s.score"}).whenNotMatchedInsertAll().execute()
    return [
        rows(counts),
        rows(table.toDF()),
        rows(table.history().select("version", "operation", "isBlindAppend")),
        rows(spark.read.format(name).option("versionAsOf", 1).load(path).where("score IS NULL")),
    ]


def streams(spark, name, folder):
    """From the other engine's `source`: its rows a file at a time, and a count of its changes."""

    def run(frame, sink, mode):
        writer = frame.writeStream.format(name).outputMode(mode).trigger(availableNow=True)
        writer = writer.option("checkpointLocation", f"{folder}/checkpoints/{sink}")
        query = writer.start(f"{folder}/{sink}")
        query.awaitTermination()
        return [progress["numInputRows"] for progress in query.recentProgress]

    def source(**options):
        return spark.readStream.format(name).options(**options).load(f"{folder}/source")

    added = source(startingVersion=0, skipChangeCommits=True, maxFilesPerTrigger=1)
    changes = source(startingVersion=1, readChangeFeed=True)
    counts = changes.groupBy("_change_type", "_commit_version").count().toDF("kind", "version", "n")
    return [run(added, "copy", "append"), run(counts, "counts", "complete")]
