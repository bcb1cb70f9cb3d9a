"""Every type of Delta's reaches the files as it was, and the others are refused by name."""

import datetime
import json

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from writing import data_files, refused, stored_fields, stored_rows, unchanged, values, writer

# Each column has nulls in other rows, and there are rows for several batches.
COLUMNS = {
    "flag": "id % 3 = 0",
    "tiny": "CAST(id % 256 - 128 AS TINYINT)",
    "small": "CAST(id - 10000 AS SMALLINT)",
    "whole": "CAST(id * -7 AS INT)",
    "single": "CAST(id / 8 AS FLOAT)",
    "real": "id / -3",
    "narrow": "CAST((id - 9000) / 100 AS DECIMAL(9, 2))",
    "wide": "CAST((id - 9000) * 123456789012345678901234.5BD AS DECIMAL(38, 5))",
    "text": "repeat('é', id % 40)",
    "bytes": "unhex(repeat('ff00', id % 5))",
    "day": "date_add(DATE '1500-01-01', CAST(id * 20 AS INT))",
    "instant": "timestamp_micros((id - 9000) * 100000000001)",
    "wall": "CAST(timestamp_micros(id * 1000001) AS TIMESTAMP_NTZ)",
    "list": "slice(array(id, NULL, -id), 1, id % 4)",
    "flags": "array(id % 2 = 0, NULL)",
    "amounts": "array(CAST(-id AS DECIMAL(10, 1)), NULL)",
    "pairs": "map(string(id), array(string(id), NULL), 'none', NULL)",
    "nest": "named_struct('a', id, 'b', IF(id % 2 = 0, NULL, struct(array(struct(id)) AS c)))",
}
NEST = "STRUCT<a: BIGINT, b: STRUCT<c: ARRAY<STRUCT<id: BIGINT>>>>"


def test_all_types_and_their_nulls_are_read_back_by_another_engine(spark, table):
    nulled = [
        f"IF(id % {index + 5} = 4, NULL, {value}) AS `{name}`"
        for index, (name, value) in enumerate(COLUMNS.items())
    ]
    frame = spark.range(0, 18000, 1, 1).selectExpr("id", *nulled)
    writer(frame).save(table)

    stored = DeltaTable(table).to_pyarrow_table().sort_by("id")
    # Spark cannot make Arrow of a required field in a null struct.
    expected = frame.withColumn("nest", frame.nest.cast(NEST)).toArrow()
    for name in COLUMNS:
        assert stored[name].equals(expected[name].cast(stored[name].type)), name


def test_partition_values_of_any_type_and_spelling_are_kept(spark, table):
    frame = values(
        spark,
        "(1, 'a/b=c %', DATE '2024-02-29', -1.50, TIMESTAMP '2024-01-01 10:00:00.5'),"
        "(2, NULL, NULL, NULL, NULL)",
        "id, s, d, n, t",
    )
    writer(frame).partitionBy("s", "d", "n", "t").save(table)
    assert sorted(spark.read.format("fluvial").load(table).collect()) == frame.collect()


def test_variants_are_stored_as_spark_encodes_them(spark, table):
    texts = ['{"a":[1,2.5,"x"]}', None, "7"]
    frame = values(spark, """(0, '{"a":[1,2.5,"x"]}'), (1, NULL), (2, '7')""").selectExpr(
        "id", "parse_json(p) AS v", "array(parse_json(p)) AS many"
    )
    writer(frame.coalesce(1)).save(table)

    rows = pq.read_table(f"{table}/{data_files(table)[0]}").to_pylist()
    for row, given in zip(rows, frame.collect(), strict=True):
        parts = given.v and {"metadata": given.v.metadata, "value": given.v.value}
        assert (row["v"], row["many"]) == (parts, [parts])
    back = spark.read.format("fluvial").load(table).orderBy("id").selectExpr("to_json(v)")
    assert [row[0] for row in back.collect()] == texts


def test_a_user_defined_type_stays_itself_and_may_be_null(spark, table):
    from pyspark.ml.feature import VectorAssembler

    vectors = VectorAssembler(inputCols=["id"], outputCol="v").transform(spark.range(0, 3, 1, 1))
    frame = vectors.selectExpr("id", "IF(id = 1, NULL, v) AS v")
    writer(frame).save(table)
    writer(frame.selectExpr("id + 3 AS id", "v", "v AS w"), mergeSchema=True).save(table)

    back = spark.read.format("fluvial").load(table).orderBy("id")
    assert back.schema["v"].dataType == back.schema["w"].dataType == frame.schema["v"].dataType
    given = [row.v for row in frame.collect()]
    assert [(row.v, row.w) for row in back.collect()] == [(v, None) for v in given] + [
        (v, v) for v in given
    ]


def test_values_larger_than_a_batch_are_stored_whole(spark, table):
    frame = spark.range(0, 3, 1, 1).selectExpr(
        "repeat(string(id), 3000000) AS text", "array_repeat(id, 400000) AS list"
    )
    writer(frame).save(table)
    assert DeltaTable(table).to_pyarrow_table().to_pylist() == [
        {"text": str(id) * 3000000, "list": [id] * 400000} for id in range(3)
    ]


def test_a_new_table_is_nullable_and_keeps_comments_but_not_another_tables_rules(spark, table):
    metadata = {"comment": "the key", "unit": 3, "CURRENT_DEFAULT": "1", "delta.identity.start": 1}
    frame = (
        spark.range(1).selectExpr("id", "array(struct(id)) AS list").withMetadata("id", metadata)
    )
    writer(frame).save(table)

    fields = stored_fields(table)
    assert fields["id"]["metadata"] == {"comment": "the key", "unit": 3}
    assert "false" not in json.dumps(fields)


@pytest.mark.parametrize(
    ("value", "java_class", "words"),
    [
        ("array(INTERVAL 1 DAY)", "FluvialException", "'x.element' has the type INTERVAL DAY"),
        ("'a' COLLATE UTF8_LCASE", "UnsupportedFeatureException", "'x' is STRING COLLATE"),
        ("CAST(X'ff' AS STRING)", "FluvialException", "'x' holds text that is not UTF-8"),
    ],
)
def test_what_delta_cannot_store_is_refused_by_name(spark, table, value, java_class, words):
    with unchanged(table), refused(java_class, words):
        writer(spark.sql(f"SELECT {value} AS x")).save(table)


def test_times_are_instants_whatever_the_sessions_zone(spark, table, configure):
    configure({"spark.sql.session.timeZone": "Asia/Tokyo"})
    frame = spark.sql("SELECT TIMESTAMP '2024-01-01 09:00' AS t, TIMESTAMP '2024-01-01 10:00' AS p")
    writer(frame).partitionBy("p").save(table)
    midnight = datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)
    assert DeltaTable(table).to_pyarrow_table().to_pylist() == [
        {"t": midnight, "p": midnight.replace(hour=1)}
    ]


def test_a_column_of_nulls_alone_takes_the_tables_type(spark, table):
    writer(values(spark, "(1, 'a')")).save(table)
    writer(values(spark, "(2, NULL)")).save(table)
    assert stored_rows(table) == [(1, "a"), (2, None)]
