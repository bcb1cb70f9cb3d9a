"""What Spark's interfaces and the JVM ask of a connector with a native engine."""

import shutil
import zipfile

import pytest
from changing import VECTORS, Peer, without_extension
from reading import load
from sessions import JAR
from writing import planned


@pytest.fixture
def peer(spark, table):
    return Peer(spark, table)


@pytest.fixture
def planned_by_spark(spark, table):
    yield Peer(without_extension(spark), table)
    # Making a session has made it the active one.
    type(spark)(spark.sparkContext, spark._jsparkSession)


def call(spark, name, *members):
    array = spark.sparkContext._gateway.new_array(spark._jvm.Object, len(members))
    for index, member in enumerate(members):
        array[index] = member
    return spark._jvm.io.fluvial.internal.engine.Engine.call(name, array)


def analysed(peer, statement):
    """It runs when its executedPlan is asked for."""
    state = peer.spark._jsparkSession.sessionState()
    plan = state.sqlParser().parsePlan(statement.replace("{t}", peer.name))
    mode = peer.spark._jvm.org.apache.spark.sql.execution.CommandExecutionMode.ALL()
    query = state.executePlan(plan, mode)
    query.assertAnalyzed()
    return query


@pytest.mark.parametrize("planner", ["peer", "planned_by_spark"])
def test_a_statement_scans_and_changes_one_version_though_it_was_analysed_at_another(
    request, planner
):
    peer = request.getfixturevalue(planner)
    peer.create("id INT", "VALUES (1), (2), (3)", properties=[VECTORS])
    update = analysed(peer, "UPDATE {t} SET id = -id WHERE id > 1")
    peer.by_command("DELETE FROM {t} WHERE id = 2; INSERT INTO {t} VALUES (4)")
    update.executedPlan()
    assert peer.info()["readVersion"] == 3
    assert peer.rows() == [(-4,), (-3,), (1,)]


def test_a_table_tells_spark_its_version_and_whether_it_is_still_the_same(spark, peer):
    def identity():
        table = (
            spark.table(peer.name)._jdf.queryExecution().analyzed().collectLeaves().head().table()
        )
        return table.id(), table.version()

    table_id = peer.create("id INT").actions("metaData")[0]["id"]
    assert identity() == (table_id, "0")
    peer.by_command("INSERT INTO {t} VALUES (1)")
    assert identity() == (table_id, "1")
    shutil.rmtree(peer.path)
    assert peer.create("id INT").actions("metaData")[0]["id"] == identity()[0] != table_id


def test_spark_aligns_assignments_since_no_table_accepts_any_schema(planned_by_spark):
    peer = planned_by_spark.create(
        "id INT, n INT, s STRUCT<a: INT, b: INT>", "VALUES (1, 2, named_struct('a', 3, 'b', 4))"
    )
    peer.by_spark("UPDATE {t} SET s.b = 5, n = 6")
    peer.by_spark(
        """MERGE INTO {t} t USING (SELECT 7 id) u ON t.id = u.id
           WHEN NOT MATCHED THEN INSERT (n, id) VALUES (8, u.id)"""
    )
    assert peer.rows() == [(1, 6, {"a": 3, "b": 5}), (7, 8, None)]


def test_tasks_get_one_thread_and_the_memory_that_is_set(spark, peer, configure):
    peer.create("id INT", "VALUES (1)")
    configure({"spark.fluvial.taskMemory": "24m"})
    insert = planned(spark, f"INSERT INTO {peer.name} SELECT * FROM {peer.name}")
    one_task = spark._jvm.org.apache.spark.sql.connector.write.PhysicalWriteInfoImpl(1)
    for factory in (
        insert.collectLeaves().head().readerFactory(),
        insert.write().toBatch().createBatchWriterFactory(one_task),
    ):
        resources = factory.getClass().getDeclaredField("resources")
        resources.setAccessible(True)
        given = resources.get(factory)
        assert (given.threads(), given.memoryBytes()) == (1, 24 << 20)
    configure({"spark.fluvial.taskMemory": "plenty"})
    with pytest.raises(Exception, match="taskMemory is 'plenty'"):
        load(spark, peer.path).collect()


@pytest.mark.parametrize(
    "arguments", [["no.such.call"], ["handle.close"], ["handle.close", "handle", "no number"]]
)
def test_any_exception_of_the_engine_arrives_as_one_of_java(spark, arguments):
    with pytest.raises(Exception, match="Please report this"):
        call(spark, *arguments)
    assert call(spark, "handle.count").isNumber()


def test_no_class_needs_arrow_java_or_delta():
    with zipfile.ZipFile(JAR) as jar:
        classes = b"".join(jar.read(name) for name in jar.namelist() if name.endswith(".class"))
    assert b"org/apache/spark/" in classes
    for package in (b"org/apache/arrow/", b"io/delta/", b"org/apache/spark/sql/delta/"):
        assert classes.count(package) == 0
