"""fluvial.Catalog."""

import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lakes import digests, tuples

from fluvial import Catalog, CommitProperties, DeltaTable, write_deltalake
from fluvial.exceptions import CommitFailedError, DeltaError, TableNotFoundError
from fluvial.streaming import StreamSink, StreamSource
from fluvial.transaction import AddAction

MANAGED = {"delta.feature.catalogManaged": "supported"}


def ids(*values):
    return pa.table({"id": values})


def test_a_target_stands_wherever_a_path_does(lake):
    catalog = lake.catalog
    write_deltalake(catalog.target("a"), ids(1), configuration=MANAGED)
    DeltaTable.create(catalog.target("b", lake.folder / "here"), ids(1).schema)
    catalog.table("a").clone(catalog.target("c"))
    sink = StreamSink(catalog.target("d"), "copier")
    sink.write(StreamSource(catalog.table("a")).next_batch())
    assert [kind for *_, kind in lake.sql("SHOW TABLES")] == ["MANAGED", *["EXTERNAL"] * 3]
    assert lake.sql("FROM c UNION ALL FROM d") == [(1,), (1,)]
    assert lake.path("b") == lake.folder / "here"
    with pytest.raises(TableNotFoundError):
        catalog.table("e")
    with pytest.raises(DeltaError, match="catalogManaged"):
        DeltaTable(lake.path("a"))


def test_keys_hold_on_every_way_of_writing(lake):
    lake.create(t="id BIGINT PRIMARY KEY")
    table = lake.catalog.table("t")
    write_deltalake(table, ids(1, 2), mode="append")
    pq.write_table(ids(2), file := lake.path("t") / "foreign.parquet")
    added = AddAction(file.name, file.stat().st_size, {}, 0, True, "")
    for write in (
        lambda: write_deltalake(table, ids(2), mode="append"),
        lambda: table.update({"id": "2"}),
        lambda: table.merge(ids(2), "false").when_not_matched_insert_all().execute(),
        lambda: StreamSink(table, "app").write(ids(2), 0),
        lambda: table.create_write_transaction([added], "append", table.schema()),
    ):
        with pytest.raises(DeltaError, match="two rows with id = 2"):
            write()
    assert lake.sql("FROM t") == [(1,), (2,)]


def test_a_block_commits_at_its_end(lake):
    lake.create(a="id BIGINT")
    with lake.catalog.transaction(CommitProperties({"userMetadata": "why"})) as work:
        work.write("a", (ids(id) for id in range(2)))
        work.write("b", work.sql("FROM a"), configuration=MANAGED)
        assert tuples(work.sql("FROM a", a=ids(9))) == [(9,)]
        work.sql("INSERT INTO b SELECT a.id + more.id FROM a, more", more=ids(10))
        assert lake.sql("FROM a") == []
    assert lake.sql("FROM b") == [(0,), (1,), (10,), (11,)]
    remarked = "SELECT table_name FROM information_schema.history WHERE user_metadata = 'why'"
    assert lake.sql(remarked) == [("a",), ("b",)]
    with pytest.raises(DeltaError, match="has ended"):
        work.sql("INSERT INTO a VALUES (5)")


def test_a_write_in_a_transaction_goes_to_the_schema_in_use(lake):
    lake.sql("CREATE SCHEMA s")
    with lake.catalog.transaction() as work:
        work.sql("USE s")
        work.write("t", ids(1), configuration=MANAGED)
    assert lake.sql("FROM s.t") == [(1,)]


def test_a_keywords_table_is_not_replaced_in_place_of_one_at_a_location(lake):
    lake.create(t="id INT")
    with pytest.raises(DeltaError, match="takes no LOCATION"):
        lake.sql(
            f"CREATE OR REPLACE TABLE y LOCATION '{lake.folder}/y' AS SELECT 1 AS a",
            y=lake.catalog.table("t"),
        )


def test_an_exception_leaves_nothing_even_if_it_is_caught(lake):
    lake.create(a="id BIGINT")
    before = digests(lake.path("a"))

    def fail(is_caught):
        with lake.catalog.transaction() as work:
            work.write("a", ids(1))
            if not is_caught:
                raise KeyError
            with pytest.raises(DeltaError):
                work.write("a", pa.table({"other": [1]}))

    with pytest.raises(KeyError):
        fail(is_caught=False)
    with pytest.raises(CommitFailedError, match="rolled back"):
        fail(is_caught=True)
    with pytest.raises(CommitFailedError, match="ended inside a transaction"):
        lake.sql("BEGIN; INSERT INTO a VALUES (1)")
    with pytest.raises(DeltaError, match="has ended"):
        lake.catalog.transaction().sql("ROLLBACK; INSERT INTO a VALUES (1)")
    assert digests(lake.path("a")) == before


def test_a_snapshot_keeps_names_and_versions(lake):
    lake.create(a="id INT")
    lake.sql("INSERT INTO a VALUES (1); CREATE TABLE plain AS SELECT 1 AS id")
    snapshot, then = lake.catalog.snapshot(), datetime.now(UTC)
    time.sleep(0.002)
    lake.sql("INSERT INTO a VALUES (2); ALTER TABLE a RENAME TO b")
    assert lake.catalog.snapshot(then).version() == snapshot.version()
    assert tuples(snapshot.sql("FROM a")) == [(1,)]
    assert tuples(pickle.loads(pickle.dumps(snapshot.table("a"))).scan()) == [(1,)]
    with pytest.raises(DeltaError, match="external table"):
        snapshot.table("plain")
    with pytest.raises(DeltaError, match="can change nothing"):
        snapshot.sql("DELETE FROM a")


def test_threads_share_a_catalog(lake, monkeypatch):
    lake.create(t="id BIGINT PRIMARY KEY")
    monkeypatch.setenv("FLUVIAL_CATALOG", lake.uri)
    catalog = pickle.loads(pickle.dumps(Catalog()))
    with ThreadPoolExecutor(6) as pool:
        list(
            pool.map(
                lambda id: write_deltalake(catalog.target("t"), ids(id), mode="append"), range(30)
            )
        )
    assert lake.sql("SELECT count(*) FROM t") == [(30,)]
