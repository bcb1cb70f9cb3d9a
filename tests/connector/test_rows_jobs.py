"""How DELETE, UPDATE and MERGE run: what they read, and races, retries and failures."""

import re
import shutil
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from changing import FEED, NO_VECTORS, TRACKING, UPSERT, VECTORS, Peer, fluvial, without_extension
from pyspark import TaskContext

INSERT = "WHEN NOT MATCHED THEN INSERT *"


@pytest.fixture
def peer(spark, table):
    return Peer(spark, table)


@pytest.fixture(scope="module")
def catalog_only(spark):
    session = without_extension(spark)
    yield session
    # Making it has made it the active one.
    type(spark)(spark.sparkContext, spark._jsparkSession)


@pytest.fixture(params=["extension", "catalog only"])
def either_peer(request, spark, catalog_only, table):
    return Peer(spark if request.param == "extension" else catalog_only, table)


def analysed(peer, statement):
    """Spark's QueryExecution, which has yet to plan and run it."""
    state = peer.spark._jsparkSession.sessionState()
    parsed = state.sqlParser().parsePlan(statement.replace("{t}", peer.name))
    later = peer.spark._jvm.org.apache.spark.sql.execution.CommandExecutionMode.SKIP()
    query = state.executePlan(parsed, later)
    query.assertAnalyzed()
    return query


def damage(files):
    for file in files:
        file.write_bytes(b"not Parquet")


def test_deleting_partitions_touches_only_the_log(either_peer):
    peer = either_peer.create(
        "id INT, day DATE",
        "VALUES (1, '2024-01-01'), (2, '2024-01-01'), (3, '2024-01-02'), (4, NULL)",
        clauses="PARTITIONED BY (day)",
        properties=[FEED],
    )
    damage(Path(peer.path).rglob("*.parquet"))
    peer.by_spark("DELETE FROM {t} WHERE day < date_add('2024-01-01', 1)")
    assert peer.info()["operationMetrics"]["numDeletedRows"] == "2"
    peer.by_spark("TRUNCATE TABLE {t}")
    assert (peer.info()["operation"], len(peer.actions("remove"))) == ("TRUNCATE", 2)


def test_a_merge_reads_only_the_files_that_its_keys_reach(peer):
    thousands = [f"SELECT range, 0 FROM range({n}000, {n + 1}000)" for n in range(1, 4)]
    peer.create("id BIGINT, n INT", *thousands[:2])
    damage(Path(peer.path).glob("*.parquet"))
    peer.by_command("INSERT INTO {t} " + thousands[2])
    merge = "MERGE INTO {t} t USING (SELECT id, 1 n FROM range(%s)) s ON t.id = s.id " + UPSERT
    assert tuple(peer.by_spark(merge % "3500, 4100")[0]) == (600, 500, 0, 100)
    assert tuple(peer.by_spark(merge % "0, 7000, 3000")[0]) == (3, 1, 0, 2)


def test_a_small_source_spares_the_target_a_shuffle(spark, peer, configure):
    peer.create("id BIGINT, wide STRING", "SELECT range, 'old' FROM range(5000)")
    configure({"spark.sql.autoBroadcastJoinThreshold": "1", "spark.sql.ui.explainMode": "simple"})
    source = "(SELECT id, 'new' wide FROM range(0, 6000, 20)) s"
    peer.by_spark(f"MERGE INTO {{t}} t USING {source} ON t.id = s.id {UPSERT}")
    assert peer.rows("count(*), count_if(wide = 'new')") == [(5050, 300)]
    spark._jsc.sc().listenerBus().waitUntilEmpty()
    queries = spark._jsparkSession.sharedState().statusStore().executionsList().reverseIterator()
    while "BatchScan" not in (plan := queries.next().physicalPlanDescription()):
        pass
    plan = plan.split("== Initial Plan ==")[-1]
    above, scan = re.search(r"(?s)(.*)BatchScan (.*?\])", plan).groups()
    assert "wide" not in scan
    assert "LeftSemi, BuildRight" in above.rpartition("Exchange")[2]


def test_an_insert_only_merge_fails_if_another_inserts_its_key(either_peer):
    peer = either_peer.create("id INT", "VALUES (1)")
    merge = "MERGE INTO {t} t USING (SELECT %s AS id) s ON t.id = s.id " + INSERT
    peer.meanwhile(merge % "2")
    with pytest.raises(Exception, match="where this transaction read"):
        peer.by_spark(merge % "meanwhile(2)")
    assert peer.rows() == [(1,), (2,)]


def test_an_update_fails_if_its_file_is_replaced_meanwhile(either_peer):
    peer = either_peer.create("id INT", "VALUES (1), (2)", properties=[VECTORS])
    peer.meanwhile("DELETE FROM {t} WHERE id = 2")
    data_files = set(Path(peer.path).glob("*.parquet"))
    with pytest.raises(Exception, match="another writer committed version 2"):
        peer.by_spark("UPDATE {t} SET id = meanwhile(id + 10) WHERE id = 1")
    assert peer.rows() == [(1,)]
    assert set(Path(peer.path).glob("*.parquet")) == data_files
    assert len(list(Path(peer.path).rglob("*.bin"))) == 1


def test_a_merge_follows_a_change_to_other_keys(peer):
    peer.create("id INT, n INT", "VALUES (1, 0), (2, 0)", "VALUES (8, 0), (9, 0)")
    peer.meanwhile("UPDATE {t} SET n = 1 WHERE id = 9")
    source = "(SELECT 1 id, meanwhile(5) n) s"
    peer.by_spark(f"MERGE INTO {{t}} t USING {source} ON t.id = s.id {UPSERT}")
    assert peer.info()["readVersion"] == 2
    assert peer.rows() == [(1, 5), (2, 0), (8, 0), (9, 1)]


def test_what_the_source_reads_of_the_target_counts_as_read(peer):
    peer.create("id INT, n INT", "VALUES (1, 0)", "VALUES (9, 0)")
    peer.meanwhile("UPDATE {t} SET n = 1 WHERE id = 9")
    source = "(SELECT 1 id, meanwhile(n) n FROM {t} WHERE id = 9) s"
    with pytest.raises(Exception, match="another writer committed version 3"):
        peer.by_spark(f"MERGE INTO {{t}} t USING {source} ON t.id = s.id {UPSERT}")


def test_a_retried_task_doubles_nothing(spark, peer):
    peer.create("id INT", "SELECT * FROM range(20000)", properties=[VECTORS, FEED])

    def fails_at_first(value):
        assert value < 19000 or TaskContext.get().attemptNumber() > 0
        return -value

    spark.udf.register("fails_at_first", fails_at_first, "int")
    peer.by_spark("UPDATE {t} SET id = fails_at_first(id) WHERE id > 0")
    assert peer.rows("count(*), count(DISTINCT id), max(id)") == [(20000, 20000, 0)]
    assert peer.by_command("SELECT count(*) n FROM table_changes({t}, 2)") == [{"n": 2 * 19999}]


def test_a_failure_of_the_second_job_deletes_the_files_of_the_first(spark, peer):
    peer.create("id INT", "VALUES (1), (2)", properties=[NO_VECTORS, FEED])
    files = peer.files()
    (data_file,) = Path(peer.path).glob("*.parquet")

    def damaging(value):
        data_file.write_bytes(b"not Parquet")
        return value

    spark.udf.register("damaging", damaging, "int")
    with pytest.raises(Exception, match=data_file.name):
        peer.by_spark("UPDATE {t} SET id = damaging(id) WHERE id = 1")
    assert peer.files() == files


@pytest.mark.parametrize("is_deterministic", [True, False])
def test_a_lost_source_is_used_again_only_if_it_is_the_same(spark, peer, is_deterministic):
    peer.create("id STRING", "VALUES ('old')")
    kept_before = set(spark._jsc.getPersistentRDDs())
    server = socket.create_server(("127.0.0.1", 0))
    server.settimeout(120)
    address = server.getsockname()

    def losing_the_source(value):
        if TaskContext.get().attemptNumber() > 0:
            return value
        with socket.create_connection(address) as test:
            test.recv(1)
        raise OSError("lost")

    spark.udf.register("losing_the_source", losing_the_source)
    spark.udf.register("new_key", lambda: "new" if is_deterministic else uuid.uuid4().hex)
    merge = """MERGE INTO {t} t USING (SELECT new_key() id) s ON t.id LIKE s.id
               WHEN NOT MATCHED THEN INSERT (id) VALUES (losing_the_source(id))"""
    with server, ThreadPoolExecutor() as threads:
        merging = threads.submit(peer.by_spark, merge)
        waiting_task, _ = server.accept()
        with waiting_task:
            for kept in spark._jsc.getPersistentRDDs().values():
                if kept.id() not in kept_before:
                    kept.unpersist(True)
    if is_deterministic:
        assert merging.result()[0].num_inserted_rows == 1
    else:
        assert "computing it again gave other rows" in str(merging.exception())
    assert peer.rows() == [("new",)] * is_deterministic + [("old",)]
    assert set(spark._jsc.getPersistentRDDs()) <= kept_before


def test_a_statement_with_a_known_transaction_version_is_skipped(peer, configure):
    peer.create("n INT", "VALUES (0)")
    configure({"spark.fluvial.write.txnAppId": "job", "spark.fluvial.write.txnVersion": "4"})
    assert [peer.by_spark("UPDATE {t} SET n = n + 1")[0][0] for _ in range(2)] == [1, 0]
    assert peer.rows() == [(1,)]


def test_new_files_have_the_sessions_compression(peer, configure):
    peer.create("id INT", "VALUES (1), (2)", properties=[NO_VECTORS, FEED])
    configure({"spark.sql.parquet.compression.codec": "zstd"})
    peer.by_spark("UPDATE {t} SET id = 3 WHERE id = 1")
    written = peer.actions("add") + peer.actions("cdc")
    assert [file["path"].endswith(".zstd.parquet") for file in written] == [True] * 4


def test_the_catalog_alone_runs_the_three_statements(catalog_only, table):
    peer = Peer(catalog_only, table).create(
        "id INT, _pos INT",
        "VALUES (1, 3), (2, 2), (3, 1), (4, 0)",
        properties=[VECTORS, FEED, TRACKING],
    )
    assert peer.by_spark("DELETE FROM {t} WHERE id = 1") == []
    peer.by_spark("UPDATE {t} SET _pos = 9 WHERE id = 2")
    peer.by_spark(
        """MERGE INTO {t} t USING (SELECT * FROM (VALUES (3, 0), (4, 7), (5, 5)) v(id, _pos)) s
           ON t.id = s.id WHEN MATCHED AND s._pos = 0 THEN DELETE """
        + UPSERT
    )
    assert peer.rows() == [(2, 9), (4, 7), (5, 5)]
    assert dict(peer.by_spark("SELECT id, _row_id FROM {t} WHERE id < 5")) == {2: 1, 4: 3}
    changes = peer.by_command("SELECT id, _change_type FROM table_changes({t}, 4) ORDER BY ALL")
    assert [tuple(change.values()) for change in changes] == [
        (3, "delete"),
        (4, "update_postimage"),
        (4, "update_preimage"),
        (5, "insert"),
    ]
    peer.verify()


def test_rows_keep_their_files_if_the_log_is_loaded_anew_after_the_scan(catalog_only, table):
    peer = Peer(catalog_only, table).create(
        "id INT, p INT", "SELECT range, range FROM range(20)", clauses="PARTITIONED BY (p)"
    )
    # The checkpoint will lack these files, so the others have other numbers there.
    peer.by_command("DELETE FROM {t} WHERE p IN (0, 19); INSERT INTO {t} VALUES (20, 20)")
    plan = analysed(peer, "DELETE FROM {t} WHERE id = 7").executedPlan()
    # As after a restore from a backup, the same commit is another file.
    fluvial("checkpoint", table)
    Path(shutil.copy(peer.commits()[-1], table + ".copy")).replace(peer.commits()[-1])
    plan.executeCollect()
    assert peer.rows("id") == [(id,) for id in range(1, 21) if id not in (7, 19)]


def test_with_the_catalog_alone_evolution_is_a_commit_of_its_own(catalog_only, table):
    peer = Peer(catalog_only, table).create("id INT", "VALUES (1)")
    peer.by_spark(
        "MERGE WITH SCHEMA EVOLUTION INTO {t} t USING (SELECT 1 id, 2 n) s ON t.id = s.id " + UPSERT
    )
    assert (peer.rows(), len(peer.commits())) == ([(1, 2)], 4)


def test_the_catalog_alone_refuses_what_it_would_get_wrong(catalog_only, table):
    peer = Peer(catalog_only, table).create("id INT", "VALUES (1)")
    query = analysed(peer, "UPDATE {t} SET id = 2")
    peer.by_command("ALTER TABLE {t} ADD COLUMN n INT; UPDATE {t} SET n = 5")
    with pytest.raises(Exception, match="changed since this statement was analysed"):
        query.executedPlan()
    computed = Peer(catalog_only, table + "2").create("a INT, b INT GENERATED ALWAYS AS (a + 1)")
    with pytest.raises(Exception, match="generated or identity columns"):
        computed.by_spark("UPDATE {t} SET a = 1")
