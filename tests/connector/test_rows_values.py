"""Which value DELETE, UPDATE and MERGE take for a column, a default or the current time."""

import pytest
from changing import UPSERT, Peer
from pyspark.sql import functions


@pytest.fixture
def peer(spark, table):
    return Peer(spark, table)


def test_a_source_with_the_targets_own_attributes_is_told_from_it(spark, peer):
    peer.create("id INT", "VALUES (1), (2), (3)")
    frame = spark.read.format("fluvial").load(peer.path)
    frame.createOrReplaceTempView("whole")
    source = frame.where("id = 2").alias("s")
    on = source["id"] == functions.col("whole.id")
    source.mergeInto("whole", on).whenMatched().delete().merge()
    assert peer.rows() == [(1,), (3,)]
    spark.sql("DELETE FROM whole a WHERE EXISTS (SELECT 1 FROM whole b WHERE b.id > a.id)")
    assert peer.rows() == [(3,)]


def test_a_merge_has_one_current_time(peer):
    peer.create(
        "id INT, a TIMESTAMP, b TIMESTAMP, c TIMESTAMP_NTZ, "
        "d TIMESTAMP DEFAULT current_timestamp()",
        properties=["delta.feature.allowColumnDefaults = 'supported'"],
    )
    peer.by_spark(
        """MERGE INTO {t} t USING (SELECT 1 id, (SELECT current_timestamp()) a) s ON t.id = s.id
           WHEN NOT MATCHED THEN INSERT (id, a, b, c) VALUES (id, a, now(), localtimestamp())"""
    )
    assert peer.by_spark("SELECT a = b AND a = c AND a = d FROM {t}") == [(True,)]


def test_a_cached_source_keeps_the_time_that_it_has(spark, peer):
    peer.create("id BIGINT, time TIMESTAMP")
    source = spark.range(1).withColumn("time", functions.current_timestamp()).cache()
    cached = source.collect()
    source.alias("s").mergeInto(
        peer.name, functions.lit(False)
    ).whenNotMatched().insertAll().merge()
    source.unpersist()
    assert peer.by_spark("SELECT * FROM {t}") == cached


def test_defaults_are_evaluated_in_the_sessions_zone(peer, configure):
    peer.create(
        "id INT, time TIMESTAMP DEFAULT '2024-01-01 09:00:00'",
        "VALUES (1, NULL)",
        properties=["delta.feature.allowColumnDefaults = 'supported'"],
    )
    configure({"spark.sql.session.timeZone": "Asia/Tokyo"})
    peer.by_spark(
        """MERGE INTO {t} t USING (SELECT * FROM range(1, 3)) s ON t.id = s.id
           WHEN MATCHED THEN UPDATE SET time = DEFAULT
           WHEN NOT MATCHED THEN INSERT (id) VALUES (id)"""
    )
    peer.by_spark("INSERT INTO {t} (id) VALUES (3)")
    assert peer.rows("hour(time)") == [(0,)] * 3


def test_fields_that_are_added_beside_a_char_keep_their_values(peer):
    peer.by_spark(
        "CREATE TABLE {t} (id INT, s STRUCT<a: CHAR(2)>, l ARRAY<STRUCT<a: VARCHAR(2)>>) "
        "USING fluvial"
    )
    pair = "named_struct('a', 'x', 'b c', 7)"
    source = f"(SELECT 1 id, {pair} s, array({pair}) l) u"
    peer.by_spark(
        f"MERGE WITH SCHEMA EVOLUTION INTO {{t}} t USING {source} ON t.id = u.id {UPSERT}"
    )
    peer.by_spark(f"INSERT INTO {{t}} SELECT 2, s, l FROM {source}")
    peer.by_spark("UPDATE {t} SET id = id + 10")
    padded, plain = {"a": "x ", "b c": 7}, {"a": "x", "b c": 7}
    assert peer.rows() == [(11, padded, [plain]), (12, padded, [plain])]
    assert peer.by_spark("SELECT DISTINCT s, l FROM {t}") == [(("x ", 7), [("x", 7)])]
    with pytest.raises(Exception, match="exceeds the length limit"):
        peer.by_spark("UPDATE {t} SET s.a = 'abc'")
