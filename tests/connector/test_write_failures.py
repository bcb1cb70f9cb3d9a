"""Tasks and jobs that fail, and writers that race."""

import shutil
import subprocess
import uuid
from pathlib import Path

import pytest
from pyspark.sql.functions import udf
from writing import (
    actions,
    commit_info,
    commits,
    data_files,
    planned,
    refused,
    sql,
    stored_rows,
    unchanged,
    writer,
)


@pytest.fixture
def name(table):
    sql(f"CREATE TABLE delta.`{table}` (id BIGINT, p BIGINT) PARTITIONED BY (p)")
    insert(table, 1, 1)
    return f"fluvial.`{table}`"


def insert(table, id, p):
    sql(f"INSERT INTO delta.`{table}` VALUES ({id}, {p})")


def test_a_task_that_fails_after_writing_files_is_retried_and_doubles_nothing(spark, table):
    flag = f"test.{uuid.uuid4().hex}"
    is_first = f"reflect('java.lang.System', 'setProperty', '{flag}', string(id)) = 'null'"
    rows = spark.range(0, 20000, 1, 2).selectExpr(
        f"IF(id = 9000, IF({is_first}, raise_error('once'), id), id) AS id"
    )
    writer(rows, maxRecordsPerFile=4000).save(table)

    assert spark._jvm.System.getProperty(flag) == "9000"
    assert sorted(stored_rows(table)) == [(id,) for id in range(20000)]
    assert data_files(table) == sorted(add["path"] for add in actions(table, "add"))


def test_a_failed_job_leaves_no_file(spark, table, name, fail_last):
    # Its last task fails after files of its own.
    rows = spark.range(0, 27000, 1, 3).selectExpr(
        f"IF(id = 26999, {fail_last}, id) AS id", "id % 2 AS p"
    )
    with unchanged(table), pytest.raises(Exception, match="no good"):
        writer(rows, "overwrite", maxRecordsPerFile=4000).save(table)


class Job:
    """An INSERT whose steps the test takes in Spark's place."""

    def __init__(self, spark, name):
        self.jvm, self.gateway = spark._jvm, spark.sparkContext._gateway
        self.write = planned(spark, f"INSERT INTO {name} VALUES (0, 0)").write().toBatch()
        self.connector = self.jvm.org.apache.spark.sql.connector.write
        self.writers = self.write.createBatchWriterFactory(self.connector.PhysicalWriteInfoImpl(1))

    def run_task(self, end=lambda writer, context: None):
        contexts = getattr(getattr(self.jvm.org.apache.spark, "TaskContext$"), "MODULE$")
        context = contexts.empty()
        contexts.setTaskContext(context)
        try:
            task = self.writers.createWriter(0, 0)
            row = self.jvm.org.apache.spark.sql.catalyst.expressions.UnsafeRow(2)
            row.pointTo(bytes([0] * 8 + [7] + [0] * 7 + [2] + [0] * 7), 24)
            task.write(row)
            messages = self.gateway.new_array(self.connector.WriterCommitMessage, 1)
            messages[0] = task.commit()
            end(task, context)
            task.close()
            context.markTaskCompleted(self.jvm.scala.Option.empty())
            return messages
        finally:
            contexts.unset()


def test_a_task_that_is_aborted_or_killed_as_its_twin_wins_deletes_its_files(spark, table, name):
    job = Job(spark, name)
    won = job.run_task()
    with unchanged(table):
        job.run_task(lambda task, context: task.abort())
        job.run_task(lambda task, context: context.markInterrupted("another attempt succeeded"))
    job.write.commit(won)
    assert stored_rows(table) == [(1, 1), (7, 2)]


def test_an_abort_after_the_commit_was_tried_deletes_nothing(spark, table, name):
    job = Job(spark, name)
    messages = job.run_task()
    job.write.commit(messages)
    job.write.abort(messages)
    assert stored_rows(table) == [(1, 1), (7, 2)]


def test_a_commit_is_refused_if_a_tasks_file_is_gone(spark, table, name):
    job = Job(spark, name)
    messages = job.run_task()
    shutil.rmtree(Path(table, "p=2"))
    with unchanged(table), refused("TableReplacedException", "which is not there"):
        job.write.commit(messages)


def test_a_table_that_is_made_anew_under_a_write_gets_none_of_its_rows(spark, table, name):
    job = Job(spark, name)
    shutil.rmtree(table)
    sql(f"CREATE TABLE delta.`{table}` (id BIGINT, p BIGINT) PARTITIONED BY (p)")
    insert(table, 5, 5)
    with unchanged(table), refused("TableReplacedException", "deleted|replaced|anew"):
        job.write.commit(job.run_task())


def test_blind_appends_never_conflict(spark, table, name):
    waiting = planned(spark, f"INSERT INTO {name} VALUES (2, 1)")
    sql(f"DELETE FROM delta.`{table}`")
    insert(table, 3, 1)
    waiting.executeCollect()
    assert stored_rows(table) == [(2, 1), (3, 1)]


def test_an_append_conflicts_with_a_change_of_the_table(spark, table, name):
    waiting = planned(spark, f"INSERT INTO {name} VALUES (-2, 1)")
    sql(f"ALTER TABLE delta.`{table}` ADD CONSTRAINT positive CHECK (id > 0)")
    with unchanged(table), refused("ProtocolChangedException", "changed the table's protocol"):
        waiting.executeCollect()


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO {0} SELECT max(id) + 1, 1 FROM {0} WHERE p = 1",
        "INSERT INTO {0} SELECT 2, 1 WHERE NOT EXISTS (SELECT * FROM {0} WHERE p = 1 AND id = 2)",
        "INSERT OVERWRITE {0} PARTITION (p = 1) VALUES (2)",
    ],
)
def test_a_write_conflicts_with_rows_added_where_it_read(spark, table, name, statement):
    waiting = planned(spark, statement.format(name))
    insert(table, 2, 1)
    with unchanged(table), refused("ConcurrentAppendException", "where this transaction read"):
        waiting.executeCollect()


def test_a_write_does_not_conflict_with_rows_added_elsewhere(spark, table, name):
    waiting = planned(spark, f"INSERT INTO {name} SELECT id + 1, p FROM {name} WHERE p = 1")
    insert(table, 5, 2)
    waiting.executeCollect()
    assert stored_rows(table) == [(1, 1), (2, 1), (5, 2)]
    assert not commit_info(table)["isBlindAppend"]


def during_the_job(frame, *statements):
    """The same rows, which have the statements run while they are written."""

    @udf("boolean")
    def run():
        for statement in statements:
            subprocess.run(["fluvial", "sql", "-c", statement], check=True, capture_output=True)
        return True

    return frame.where(run.asNondeterministic()())


def test_a_save_of_the_tables_own_rows_conflicts_with_an_append(spark, table, name):
    own = spark.read.format("fluvial").load(table)
    with refused("ConcurrentAppendException", "where this transaction read"):
        writer(during_the_job(own, f"INSERT INTO delta.`{table}` VALUES (2, 1)")).save(table)
    assert len(data_files(table)) == 2


def test_an_overwrite_by_name_conflicts_with_rows_added_where_its_query_read(spark, table, name):
    moved = spark.table(name).where("p = 1").selectExpr("id", "2L AS p")
    racing = during_the_job(moved, f"INSERT INTO delta.`{table}` VALUES (2, 1)")
    with refused("ConcurrentAppendException", "where this transaction read"):
        writer(racing, "overwrite", replaceWhere="p = 2").saveAsTable(name)
    assert len(data_files(table)) == 2


def test_of_two_writers_that_make_one_table_only_an_append_follows_the_other(spark, table):
    def racing(path):
        return during_the_job(spark.range(0, 1, 1, 1), f"CREATE TABLE delta.`{path}` (id BIGINT)")

    writer(racing(table)).save(table)
    assert (stored_rows(table), len(commits(table))) == ([(0,)], 2)
    with refused("ProtocolChangedException", "created it first"):
        writer(racing(f"{table}2"), "error").save(f"{table}2")
    assert data_files(f"{table}2") == []


def test_writes_that_end_in_any_way_or_never_run_leave_no_object_of_the_engine(spark, table, name):
    def count():
        none = spark.sparkContext._gateway.new_array(spark._jvm.Object, 0)
        return spark._jvm.io.fluvial.internal.engine.Engine.call("handle.count", none).asInt()

    spark.sql(f"EXPLAIN INSERT INTO {name} VALUES (2, 1)").collect()
    before = count()
    with unchanged(table):
        spark.sql(f"EXPLAIN INSERT INTO {name} VALUES (2, 1)").collect()
        spark.sql(f"INSERT INTO {name} SELECT id, 1 FROM range(1) WHERE id < 0")
        with refused("ConstraintViolationException", "replace-where"):
            spark.sql(f"INSERT INTO {name} REPLACE WHERE p = 1 VALUES (2, 2)")
    writer(spark.range(0, 4, 1, 4)).save(table)
    # The collector may have closed handles of earlier tests.
    assert count() <= before
