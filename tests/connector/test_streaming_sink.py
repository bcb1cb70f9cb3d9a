"""A table as the sink of a streaming query."""

import json

import pytest
from reading import command
from streaming import add, finish, query, source, stops  # noqa: F401
from writing import actions, commit_info, commits, data_files, refused, stored_rows, unchanged

from fluvial_spark.tables import DeltaTable

# ruff: noqa: F811


@pytest.fixture
def origin(tmp_path):
    path = str(tmp_path / "origin")
    add(path, 1, 2)
    return path


@pytest.fixture(params=["start", "toTable"])
def begin(request, table):
    """Spark has another interface for each of the two."""
    if request.param == "start":
        return lambda writer: writer.start(table)
    return lambda writer: writer.toTable(f"delta.`{table}`")


def pairs(*ids):
    return [(each, each) for each in ids]


def test_an_append_has_each_row_once_whichever_epoch_is_replayed(
    spark, origin, table, query, begin
):
    def run():
        return finish(begin(query.writer(source(spark, origin), userMetadata="hi")))

    run()
    for new in (3, 4):
        query.forget_last_commit()
        add(origin, new)
        last = run()
        assert stored_rows(table) == pairs(*range(1, new + 1))
    added = [each["path"] for v in range(len(commits(table))) for each in actions(table, "add", v)]
    assert data_files(table) == sorted(added)
    info = commit_info(table)
    assert (info["operation"], info["userMetadata"]) == ("STREAMING UPDATE", "hi")
    assert info["operationParameters"] == {
        "outputMode": "Append",
        "queryId": str(last.id),
        "epochId": "2",
    }
    assert (info["isBlindAppend"], info["operationMetrics"]["numAddedFiles"]) == (True, "1")
    assert [(txn["appId"], txn["version"]) for txn in actions(table, "txn")] == [(str(last.id), 2)]
    assert last.lastProgress["numInputRows"] == 1


def test_complete_mode_counts_each_row_once_whichever_epoch_is_replayed(
    spark, origin, table, query, begin, configure
):
    configure({"spark.sql.shuffle.partitions": "1"})

    def run():
        counts = source(spark, origin).groupBy("id").count()
        writer = query.writer(counts, overwriteSchema="true").outputMode("complete")
        finish(begin(writer.partitionBy("id")))

    run()
    for count in (2, 3):
        query.forget_last_commit()
        add(origin, 1)
        run()
        assert stored_rows(table) == [(1, count), (2, 1)]
    assert commit_info(table)["operationParameters"]["outputMode"] == "Complete"
    assert [each["partitionValues"].keys() for each in actions(table, "add")] == [{"id"}] * 2


def test_start_gives_a_new_table_its_partitions_and_refuses_others(spark, origin, table, query):
    writer = query.writer(source(spark, origin), **{"delta.appendOnly": "true"})
    finish(writer.partitionBy("P").start(table))
    (metadata,) = actions(table, "metaData")
    assert metadata["partitionColumns"] == ["p"]
    assert metadata["configuration"] == {"delta.appendOnly": "true"}
    add(origin, 3)
    with unchanged(table), stops("SchemaMismatchException", "partitioned by 'p', not by 'id'"):
        finish(writer.partitionBy("id").start(table))


def test_start_gives_a_new_table_its_clustering(spark, origin, table, query):
    finish(query.writer(source(spark, origin)).clusterBy("id").start(table))
    domains = {each["domain"]: each["configuration"] for each in actions(table, "domainMetadata")}
    assert json.loads(domains["delta.clustering"])["clusteringColumns"] == [["id"]]


def test_to_table_makes_a_named_table_and_a_cached_query_sees_its_rows(spark, origin, query):
    writer = query.writer(source(spark, origin), optimizeWrite="true").partitionBy("p")
    try:
        finish(writer.toTable("streamed"))
        assert spark.sql("DESCRIBE DETAIL streamed").first().partitionColumns == ["p"]
        cached = spark.table("streamed").cache()
        assert cached.count() == 2
        add(origin, 3)
        finish(writer.toTable("streamed"))
        assert cached.count() == 3
    finally:
        spark.sql("DROP TABLE IF EXISTS streamed")


def test_each_epoch_obeys_the_table_as_it_is_then(spark, origin, table, query, begin):
    name = f"delta.`{table}`"
    command("sql", "-c", f"CREATE TABLE {name} (n BIGINT GENERATED ALWAYS AS IDENTITY, id BIGINT)")
    writer = query.writer(source(spark, origin).select("id"))
    running = begin(writer.trigger(processingTime="0 seconds"))
    running.processAllAvailable()
    command("sql", "-c", f"INSERT INTO {name} (id) VALUES (3)")
    command("sql", "-c", f"ALTER TABLE {name} ADD CONSTRAINT small CHECK (id < 5)")
    add(origin, 4)
    running.processAllAvailable()
    numbers, ids = zip(*stored_rows(table), strict=True)
    assert (len(set(numbers)), sorted(ids)) == (4, [1, 2, 3, 4])
    with unchanged(table):
        add(origin, 5)
        with stops("ConstraintViolationException", "small"):
            finish(running)


def test_a_new_column_needs_merge_schema(spark, origin, table, query, begin):
    add(table, 0)
    wider = source(spark, origin).selectExpr("p", "'x' AS more", "id")
    with unchanged(table), stops("SchemaMismatchException", "option mergeSchema"):
        finish(begin(query.writer(wider)))
    finish(begin(query.writer(wider, mergeSchema="true")))
    assert stored_rows(table) == [(0, 0, None), (1, 1, "x"), (2, 2, "x")]


def test_an_epoch_that_joins_its_own_table_is_no_blind_append(spark, origin, table, query, begin):
    add(table, 1)
    known = spark.read.format("fluvial").load(table)
    finish(begin(query.writer(source(spark, origin).join(known, "id", "left_anti"))))
    assert stored_rows(table) == pairs(1, 2)
    assert commit_info(table)["isBlindAppend"] is False


def test_update_mode_and_the_options_of_batches_are_refused(spark, origin, table, query):
    add(table, 0)
    rows = source(spark, origin)
    with unchanged(table):
        with refused("UnsupportedFeatureException", "does not support Update mode"):
            query.write(rows, table, "update")
        with pytest.raises(Exception, match="does not support Update mode"):
            finish(query.writer(rows).outputMode("update").toTable(f"delta.`{table}`"))
        options = {"txnAppId": "a", "replaceWhere": "p = 1", "partitionOverwriteMode": "dynamic"}
        for name, value in options.items():
            with refused("UnsupportedFeatureException", name):
                query.write(rows, table, **{name: value})


def test_foreach_batch_writes_once_by_txn_options_and_merges(spark, origin, table, tmp_path, query):
    merged = str(tmp_path / "merged")
    add(merged, 1)

    def store(batch, epoch):
        once = batch.write.format("fluvial").options(txnAppId="app", txnVersion=epoch)
        once.mode("append").save(table)
        merge = DeltaTable.forPath(spark, merged).alias("t").merge(batch.alias("s"), "t.id = s.id")
        merge.whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()

    writer = query.writer(source(spark, origin)).foreachBatch(store)
    finish(writer.start())
    query.forget_last_commit()
    add(origin, 3)
    finish(writer.start())
    assert stored_rows(table) == stored_rows(merged) == pairs(1, 2, 3)
    assert commit_info(table)["operation"] == "WRITE"
