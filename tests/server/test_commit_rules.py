"""Commits from a client that skips its own checks, or lies."""

import json
import struct
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pyarrow as pa
import pytest
from shops import MANAGED, parquet_of, removal_of

from fluvial import write_deltalake


@pytest.fixture
def bank(shop):
    shop.sql(
        f"""CREATE TABLE parent (id BIGINT PRIMARY KEY) {MANAGED};
        INSERT INTO parent VALUES (1), (2);
        CREATE TABLE child (id BIGINT REFERENCES parent) {MANAGED}; INSERT INTO child VALUES (1)"""
    )
    return shop, shop.user("SELECT, MODIFY"), shop.id_of("parent"), shop.id_of("child")


def refusal(answer, status=400):
    assert answer.status == status, answer.body
    return answer["message"]


def statistics(low, high, rows=1, nulls=0):
    bounds = {"minValues": {"id": low}, "maxValues": {"id": high}, "nullCount": {"id": nulls}}
    return {"stats": json.dumps({"numRecords": rows, **bounds})}


@pytest.mark.parametrize("changes_data", [True, False])
def test_the_server_checks_keys_itself(bank, changes_data):
    shop, writer, parent, child = bank
    claim = {"dataChange": changes_data}
    double = writer.upload(parent, parquet_of(id=[2])) | claim
    assert "two rows with id = 2" in refusal(writer.commit(parent, {"add": double}))
    orphan = writer.upload(child, parquet_of(id=[9])) | claim
    assert "id = 9 breaks" in refusal(writer.commit(child, {"add": orphan}))
    [rows] = shop.actions_of("parent", 1, "add")
    assert "id = 1 cannot go" in refusal(writer.commit(parent, removal_of(rows | claim)))
    nine = writer.upload(parent, parquet_of(id=[9])) | claim
    both = [writer.offer(child, {"add": orphan}), writer.offer(parent, {"add": nine})]
    assert writer.send("POST", "/commits", {"tables": both})["committed"]
    assert shop.sql("FROM child") == [(1,), (9,)]


def test_false_statistics_hide_no_key(bank):
    shop, writer, parent, _ = bank
    add = writer.upload(parent, parquet_of(id=[2]))
    for lie in (
        statistics(7, 8),
        statistics(0, 1),
        statistics(None, None, nulls=1),
        statistics(2, 2, 0),
    ):
        assert "statistics" in refusal(writer.commit(parent, {"add": add | lie}))
    assert shop.sql("FROM parent") == [(1,), (2,)]


def test_a_false_footer_hides_no_key(bank):
    shop, writer, parent, _ = bank
    honest = parquet_of(id=[5])
    footer = len(honest) - 8 - int.from_bytes(honest[-8:-4], "little")
    forged = honest[:footer] + honest[footer:].replace(struct.pack("<q", 5), struct.pack("<q", 77))
    assert forged != honest
    assert writer.commit(parent, {"add": writer.upload(parent, forged)})["committed"]
    again = writer.upload(parent, honest)
    assert "two rows with id = 5" in refusal(writer.commit(parent, {"add": again}))
    assert shop.sql("SELECT count(*) FROM parent") == [(3,)]


def test_the_actions_must_fit_the_table_and_its_files(shop):
    shop.sql("CREATE TABLE t (id BIGINT, p INT) PARTITIONED BY (p); INSERT INTO t VALUES (1, 1)")
    writer, table = shop.user("SELECT, MODIFY"), shop.id_of("t")
    [old] = shop.actions_of("t", 1, "add")
    moved = old | {"partitionValues": {"p": "2"}}
    new = writer.upload(table, parquet_of(id=[2])) | {"partitionValues": {"p": "1"}}
    inline = {"storageType": "i", "pathOrInlineDv": "0", "sizeInBytes": 1, "cardinality": 1}
    for actions, message in [
        ([{"add": new | {"path": "absent.parquet"}}], "has not been uploaded"),
        ([{"add": new | {"size": 1}}], "another size"),
        ([{"add": new}, {"add": new}], "twice"),
        ([{"add": old | {"deletionVector": inline}}], "twice"),
        ([removal_of(new)], "not in the table"),
        ([{"add": old}, removal_of(old)], "removed after it is added"),
        ([removal_of(old), {"add": moved}], "changes its partition"),
        ([removal_of(moved)], "changes its partition"),
        ([{"add": new | {"partitionValues": {"p": "x"}}}], "cannot be taken"),
        ([{"add": {"path": 1}}], "cannot be taken"),
    ]:
        assert message in refusal(writer.commit(table, *actions)), actions
    assert shop.table("t").version() == 1


def test_a_commit_has_one_reading(bank):
    _, writer, parent, _ = bank
    for line in [
        '{"commitInfo":{"userName":"admin"}}',
        '{"txn":{"appId":"a","version":1},"protocol":{"minReaderVersion":1,"minWriterVersion":2}}',
        '{"txn":{"appId":"a","appId":"b","version":1}}',
        '{"txn":{"appId":"a","version":1,"x":\r{"metaData":{}}\r}}',
        '{"txn":{"appId":"a","version":1}} {"metaData":{}}',
        '{"sidecar":{"path":"../x"}}',
        "",
    ]:
        refusal(writer.commit(parent, line))
    for info in ({"operation": 1}, {"operationMetrics": {"rows": 1}}, {"version": 3}):
        refusal(writer.commit(parent, **info))


def test_a_commit_carries_its_user_and_the_true_time(bank):
    _, writer, parent, _ = bank
    for info in ({"userName": "admin"}, {"userId": "admin"}):
        assert "userName of its token" in refusal(writer.commit(parent, **info), 403)
    now = int(time.time() * 1000)
    for field in ("timestamp", "inCommitTimestamp"):
        for skew in (-600_000, 600_000):
            assert "Set the clock" in refusal(writer.commit(parent, **{field: now + skew}))
    assert "not after" in refusal(writer.commit(parent, inCommitTimestamp=now - 200_000))


def test_only_the_owner_changes_what_a_table_is(bank):
    shop, writer, parent, _ = bank
    [metadata] = shop.actions_of("parent", 0, "metaData")
    for action in [
        {"metaData": metadata | {"configuration": {"delta.enableInCommitTimestamps": "true"}}},
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}},
        {"domainMetadata": {"domain": "delta.clustering", "configuration": "{}", "removed": False}},
    ]:
        assert "only the owner" in refusal(writer.commit(parent, action), 403)
    assert "id" in refusal(shop.commit(parent, {"metaData": metadata | {"id": "another"}}))


def test_a_writer_may_count_an_identity_on_but_not_back(shop):
    shop.sql("CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT)")
    writer = shop.user("SELECT, MODIFY")
    writer.sql("INSERT INTO t (n) VALUES (1); INSERT INTO t (n) VALUES (2)")
    assert shop.sql("FROM t") == [(1, 1), (2, 2)]
    for version in (0, 1):
        [earlier] = shop.actions_of("t", version, "metaData")
        refusal(writer.commit(shop.id_of("t"), {"metaData": earlier}), 403)


def test_a_writer_removes_nothing_from_an_append_only_table(shop):
    shop.sql("CREATE TABLE t TBLPROPERTIES ('delta.appendOnly' = true) AS SELECT 1 AS id")
    [add] = shop.actions_of("t", 0, "add")
    answer = shop.user("SELECT, MODIFY").commit(shop.id_of("t"), removal_of(add, dataChange=False))
    assert "while it is append-only" in refusal(answer, 403)


def test_a_writer_cannot_shorten_the_retention_of_what_it_removes(shop):
    shop.sql("CREATE TABLE t AS SELECT 1 AS id")
    [add] = shop.actions_of("t", 0, "add")
    writer, table = shop.user("SELECT, MODIFY"), shop.id_of("t")
    for removal in (
        {"remove": add},
        removal_of(add, deletionTimestamp=0),
        removal_of(add, deletionTimestamp=2**62),
    ):
        assert "deletionTimestamp" in refusal(writer.commit(table, removal))
    assert writer.commit(table, removal_of(add))["committed"]


def test_a_long_transaction_dates_its_removals_when_it_commits(shop):
    shop.sql(f"CREATE TABLE t {MANAGED} AS SELECT 1 AS id")
    with shop.catalog.transaction() as transaction:
        transaction.sql(f"DELETE FROM {shop.schema}.t")
        time.sleep(0.01)  # So that the commit has a later millisecond than the DELETE.
        staged = time.time_ns() // 10**6
    [removal] = shop.actions_of("t", 1, "remove")
    assert removal["deletionTimestamp"] >= staged


def test_a_commit_with_long_checks_gets_its_turn_among_quick_ones(shop):
    shop.sql(f"CREATE TABLE t (id BIGINT PRIMARY KEY) {MANAGED}; INSERT INTO t VALUES (-1)")
    rows = pa.table({"id": pa.array(range(2_000_000), pa.int64())})
    rival, patience = shop.user("SELECT, MODIFY"), 2000
    with ThreadPoolExecutor() as pool:
        large = pool.submit(write_deltalake, shop.table("t"), rows, mode="append")
        table, count = rival.table("t"), 0
        while not large.done():
            count += 1
            assert count < patience
            write_deltalake(table, pa.table({"id": [-1 - count]}), mode="append")
        large.result()
    assert shop.sql("SELECT count(*) FROM t") == [(len(rows) + 1 + count,)]


def test_a_kept_turn_ends_when_it_is_given_up_or_its_holder_stays_away(shop):
    shop.sql("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2)")
    stale = shop.offer(shop.id_of("t")) | {"read_version": 0}
    for offers in ([stale], [stale, stale | {"actions": ""}]):
        for offer in offers:
            assert not shop.send("POST", "/commits", {"tables": [offer], "keep_turn": "a"})[
                "committed"
            ]
        assert shop.commit(shop.id_of("t"))["committed"]


def test_a_turn_cannot_be_kept_for_ever(shop):
    shop.sql("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2)")
    stale = {"tables": [shop.offer(shop.id_of("t")) | {"read_version": 0}], "keep_turn": "a"}
    assert not shop.send("POST", "/commits", stale)["committed"]
    with ThreadPoolExecutor() as pool:
        insert = pool.submit(shop.sql, "INSERT INTO t VALUES (3)")
        for _ in range(600):
            assert not shop.send("POST", "/commits", stale)["committed"]
            if wait([insert], 0.1).done:
                break
        assert insert.done()
    assert shop.sql("FROM t") == [(1,), (2,), (3,)]


def test_a_foreign_key_needs_a_say_in_its_parent(bank):
    shop = bank[0]
    maker = shop.user("CREATE TABLE", "SELECT ON parent")
    create = f"CREATE TABLE mine (id BIGINT REFERENCES parent) {MANAGED}"
    with pytest.raises(PermissionError, match="lacks MODIFY"):
        maker.sql(create)
    shop.grant(maker, "MODIFY ON parent")
    maker.sql(create + "; INSERT INTO mine VALUES (2)")


@pytest.mark.parametrize("kind", [MANAGED, ""])
def test_a_commit_that_arrives_twice_is_taken_once(shop, kind):
    shop.sql(f"CREATE TABLE t (id BIGINT) {kind}")
    table = shop.id_of("t")
    ours, rivals = (
        {"tables": [shop.offer(table, {"add": shop.upload(table, parquet_of(id=[id]))})]}
        for id in (1, 2)
    )
    first = shop.send("POST", "/commits", ours)
    shop.sql("INSERT INTO t VALUES (3)")
    assert json.loads(shop.send("POST", "/commits", ours).body) == json.loads(first.body)
    assert first["committed"]
    assert not shop.send("POST", "/commits", rivals)["committed"]
    assert shop.sql("FROM t") == [(1,), (3,)]
