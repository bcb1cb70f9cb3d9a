"""Two transactions, in a spelled-out order."""

import pyarrow as pa
import pytest
from lakes import MANAGED, tuples

from fluvial import Catalog, DeltaTable, write_deltalake
from fluvial.exceptions import CommitFailedError, DeltaError


@pytest.fixture
def family(lake):
    lake.create(parent="id INT PRIMARY KEY", child="parent INT REFERENCES parent")
    lake.sql("INSERT INTO parent VALUES (1); INSERT INTO parent VALUES (2)")
    return lake


def begun(lake, text):
    transaction = Catalog(lake.uri).transaction()
    transaction.sql(text)
    return transaction


@pytest.mark.parametrize(
    ("first", "second", "refusal"),
    [
        ("INSERT INTO child VALUES (1)", "DELETE FROM parent WHERE id = 1", "id = 1 cannot go"),
        ("DELETE FROM parent WHERE id = 1", "INSERT INTO child VALUES (1)", "parent = 1 breaks"),
        ("INSERT INTO parent VALUES (3)", "INSERT INTO parent VALUES (3)", "two rows with id = 3"),
        ("INSERT INTO parent VALUES (3)", "UPDATE parent SET id = 3 WHERE id = 1", "id = 3"),
        (
            "INSERT INTO child VALUES (2), (2)",
            "ALTER TABLE child ADD UNIQUE (parent)",
            "parent = 2",
        ),
        ("ALTER TABLE child ADD UNIQUE (parent)", "INSERT INTO child VALUES (2), (2)", "changed"),
    ],
)
def test_the_second_of_two_that_break_a_key_together_is_refused(family, first, second, refusal):
    winner, loser = begun(family, first), begun(family, second)
    version = winner.commit()
    with pytest.raises(DeltaError, match=refusal):
        loser.commit()
    assert family.catalog.snapshot().version() == version
    family.run("verify", "parent")
    family.run("verify", "child")


def test_a_foreign_key_that_is_added_meanwhile_counts(family):
    deletion = begun(family, "DELETE FROM parent WHERE id = 1")
    family.create(late="parent INT REFERENCES parent")
    family.sql("INSERT INTO late VALUES (1)")
    with pytest.raises(DeltaError, match=r"default\.late"):
        deletion.commit()


def test_changes_that_break_nothing_all_commit(family):
    texts = ["INSERT INTO child VALUES (2)", "INSERT INTO child VALUES (2)"]
    texts += ["DELETE FROM parent WHERE id = 1", "INSERT INTO parent VALUES (7)"]
    versions = [each.commit() for each in [begun(family, text) for text in texts]]
    assert versions == list(range(versions[0], versions[0] + 4))
    assert family.sql("FROM parent") == [(2,), (7,)]


def test_a_change_to_a_table_that_was_only_read_is_a_conflict(lake):
    lake.create(a="n INT", b="n INT")
    one = begun(lake, "INSERT INTO a SELECT count(*) FROM b")
    other = begun(lake, "INSERT INTO b SELECT count(*) FROM a")
    one.commit()
    with pytest.raises(CommitFailedError, match=r"that read default\.a: another"):
        other.commit()
    assert lake.sql("FROM b") == []


def test_a_transaction_reads_the_lake_as_it_began_and_hides_its_writes(family):
    reader, writer = begun(family, "SELECT 1"), begun(family, "INSERT INTO parent VALUES (3)")
    assert family.sql("FROM parent") == [(1,), (2,)]
    writer.commit()
    family.sql("ALTER TABLE parent RENAME TO elder; DROP TABLE child")
    assert tuples(reader.sql("FROM parent UNION ALL FROM child")) == [(1,), (2,)]
    reader.commit()


def test_a_write_follows_a_rename_but_not_a_drop(lake):
    lake.create(a="n INT", b="n INT")
    renamed, dropped = (begun(lake, f"INSERT INTO {name} VALUES (1)") for name in "ab")
    lake.sql("ALTER TABLE a RENAME TO c; DROP TABLE b")
    lake.create(b="n INT")
    renamed.commit()
    with pytest.raises(CommitFailedError, match="dropped"):
        dropped.commit()
    assert (lake.sql("FROM c"), lake.sql("FROM b")) == ([(1,)], [])


def test_of_two_creations_one_wins(lake):
    one, other = (
        begun(lake, f"CREATE TABLE t TBLPROPERTIES ({MANAGED}) AS SELECT {n} AS n") for n in (1, 2)
    )
    one.commit()
    with pytest.raises(DeltaError):
        other.commit()
    assert lake.sql("FROM t") == [(1,)]
    assert len(list(lake.path("t").glob("*.parquet"))) == 1


def test_a_conversion_shuts_out_the_writers_of_the_other_kind(lake):
    lake.sql("CREATE TABLE t AS SELECT 1 AS n")
    by_path, rows = DeltaTable(lake.path("t")), lake.catalog.sql("SELECT 2 AS n")
    lake.sql(f"ALTER TABLE t SET TBLPROPERTIES ({MANAGED})")
    with pytest.raises(DeltaError):
        write_deltalake(by_path, rows, mode="append")
    managed = begun(lake, "INSERT INTO t VALUES (3)")
    lake.sql("ALTER TABLE t DROP FEATURE catalogManaged")
    with pytest.raises(CommitFailedError):
        managed.commit()
    assert lake.sql("FROM t") == [(1,)]


def test_a_transaction_that_joins_a_rivals_creation_keeps_its_rows(lake):
    lake.create(other="id BIGINT")
    managed = {"delta.feature.catalogManaged": "supported"}
    first, second = lake.catalog.transaction(), lake.catalog.transaction()
    for id, transaction in enumerate((first, second)):
        transaction.write("new", pa.table({"id": [id]}), configuration=managed)
        transaction.write("other", pa.table({"id": [id]}))
    first.commit()
    second.commit()
    assert lake.sql("FROM new") == lake.sql("FROM other") == [(0,), (1,)]
