"""Every type reaches Spark as the peers wrote it."""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from reading import append, column, command, files_in, load, properties, write_log

POINT = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
SAMPLES = {
    "flag": (pa.bool_(), [True, False, False]),
    "tiny": (pa.int8(), [-128, 127]),
    "small": (pa.int16(), [-32768, 32767]),
    "medium": (pa.int32(), [-(2**31), 2**31 - 1]),
    "large": (pa.int64(), [-(2**63), 2**63 - 1]),
    "single": (pa.float32(), [1.5, float("-inf")]),
    "double": (pa.float64(), [1e308, -0.25]),
    "money": (pa.decimal128(9, 2), [Decimal("-9999999.99"), Decimal("0.01")]),
    "long_money": (pa.decimal128(18, 0), [Decimal(10**18 - 1), Decimal(-1)]),
    "wide": (
        pa.decimal128(38, 0),
        [Decimal(n) for n in (-5, 10**18, 2**63, -(2**63), -(2**63) - 1, 10**38 - 1, 1 - 10**38)],
    ),
    "fine": (pa.decimal128(38, 30), [Decimal("1e-30"), Decimal("-12.5")]),
    "text": (pa.string(), ["", "żółć 🌊", "a\0b", "x" * 300]),
    "bytes": (pa.binary(), [b"", b"\xff\0"]),
    "day": (pa.date32(), [dt.date(1, 1, 1), dt.date(9999, 12, 31)]),
    "instant": (pa.timestamp("us", "UTC"), [dt.datetime(1969, 12, 31, 23, 59, 59, 1, dt.UTC)]),
    "local": (pa.timestamp("us"), [dt.datetime(2024, 3, 31, 2, 30)]),
    "list": (pa.list_(pa.int64()), [[], [1, None, 3], [4]]),
    "lists": (pa.list_(pa.list_(pa.bool_())), [[[True], None, []], [[None, False]]]),
    "point": (POINT, [{"x": 1, "tags": ["a", None]}, {"x": None, "tags": None}]),
    "points": (pa.list_(POINT), [[None, {"x": 2, "tags": ["b"]}], []]),
    "map": (pa.map_(pa.string(), POINT), [[], [("k", None), ("l", {"x": 3, "tags": []})]]),
}


def samples(count):
    """Nulls and values come round at different periods in each column."""
    columns = {"id": pa.array(range(count), pa.int64())}
    for name, (kind, values) in SAMPLES.items():
        cycle = [*values, None]
        columns[name] = pa.array([cycle[i % len(cycle)] for i in range(count)], kind)
    return pa.table(columns)


def rows_of(frame):
    return sorted(frame.toArrow().to_pylist(), key=lambda row: row["id"])


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    table = str(tmp_path_factory.mktemp("mixed") / "table")
    write_deltalake(table, samples(50))
    return table


@pytest.mark.parametrize("generates_code", [True, False])
def test_every_type_is_read_as_deltalake_wrote_it(spark, configure, mixed, generates_code):
    configure({"spark.sql.codegen.wholeStage": generates_code})
    assert rows_of(load(spark, mixed)) == samples(50).to_pylist()


def test_wide_decimals_that_fit_a_long_can_be_calculated_with(spark, mixed):
    first = load(spark, mixed).where("id = 0")
    results = first.selectExpr("wide + wide", "CAST(wide AS INT)", "CAST(fine AS BIGINT)")
    assert tuple(results.first()) == (-10, -5, 0)


def test_only_the_nested_fields_that_are_used_are_read(spark, mixed):
    frame = load(spark, mixed).selectExpr("id", "point.x", "points.tags", "map['l'].x AS in_map")
    scan = frame._jdf.queryExecution().sparkPlan().collectLeaves().head()
    assert scan.schema().catalogString() == (
        "struct<id:bigint,point:struct<x:int>,points:array<struct<tags:array<string>>>,"
        "map:map<string,struct<x:int>>>"
    )
    assert rows_of(frame.where("id < 3")) == [
        {"id": 0, "x": 1, "tags": [None, ["b"]], "in_map": None},
        {"id": 1, "x": None, "tags": [], "in_map": 3},
        {"id": 2, "x": None, "tags": None, "in_map": None},
    ]


def test_mapped_columns_and_deleted_rows_are_honoured(spark, table):
    flags = properties(**{"columnMapping.mode": "name", "enableDeletionVectors": "true"})
    append(table, samples(50), "--partition-by=flag", *flags)
    command("delete", table, "--where", "id % 7 = 0")
    command("sql", "-c", f"ALTER TABLE delta.`{table}` RENAME COLUMN text TO `a b.c`")
    assert list(Path(table).glob("**/deletion_vector*"))
    frame = load(spark, table).withColumnRenamed("a b.c", "text")
    assert rows_of(frame) == [row for row in samples(50).to_pylist() if row["id"] % 7]
    assert frame.count() == 42


def test_strings_outlive_the_batches_that_they_came_in(spark, table):
    names = [f"name {i % 70_001:06}" for i in range(200_000)]
    append(table, pa.table({"name": names, "names": [[name] for name in names]}))
    found = load(spark, table).selectExpr(
        "min(name)", "first(names)", "max(names)", "size(collect_set(name))"
    )
    assert tuple(found.first()) == ("name 000000", ["name 000000"], ["name 070000"], 70_001)


def test_void_and_variant_columns_are_read(spark, table):
    Path(table).mkdir()
    number = {"metadata": b"\x01\x00\x00", "value": b"\x0c\x2a"}
    stored = pa.table({"id": [1, 2], "v": [number, None], "s": [{"n": 5}, None]})
    pq.write_table(stored, Path(table, "a.parquet"))
    nested = [
        {"name": name, "type": kind, "nullable": True, "metadata": {}}
        for name, kind in [("nothing", "void"), ("n", "long")]
    ]
    fields = [("id", "long"), ("nothing", "void"), ("v", "variant")]
    fields.append(("s", {"type": "struct", "fields": nested}))
    write_log(table, fields, files_in(table), ["variantType"])
    frame = load(spark, table).selectExpr("id", "nothing", "to_json(v)", "s")
    assert sorted(map(tuple, frame.collect())) == [
        (1, None, "42", (None, 5)),
        (2, None, None, None),
    ]
    assert column(load(spark, table).where("v IS NOT NULL AND nothing IS NULL")) == [1]


def test_a_user_defined_type_is_read_as_its_class(spark, table):
    from pyspark.ml.linalg import Vectors, VectorUDT

    vectors = [Vectors.dense([1.0, 2.0]), Vectors.sparse(3, {1: 4.0})]
    spark.createDataFrame(list(enumerate(vectors)), ["id", "v"]).coalesce(1).write.parquet(table)
    write_log(table, [("id", "long"), ("v", VectorUDT().jsonValue())], files_in(table))
    assert [row.v for row in sorted(load(spark, table).collect())] == vectors


def test_char_columns_are_padded_and_their_filters_skip_no_match(spark, configure, table):
    columns = "id INT, c CHAR(3), v VARCHAR(3), p CHAR(2)"
    feed = "TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')"
    spark.sql(f"CREATE TABLE fluvial.`{table}` ({columns}) USING fluvial PARTITIONED BY (p) {feed}")
    spark.sql(f"INSERT INTO fluvial.`{table}` VALUES (1, 'a', 'b ', 'p')")
    # Other writers need not pad.
    command("sql", "-c", f"INSERT INTO delta.`{table}` VALUES (2, 'a', 'b', 'p')")
    changes = spark.read.options(readChangeFeed=True, startingVersion=0).table(f"fluvial.`{table}`")
    for frame in (load(spark, table), changes):
        found = frame.where("c = 'a' AND p = 'p    '").select("id", "c", "v", "p")
        assert sorted(found.collect()) == [(1, "a  ", "b ", "p "), (2, "a  ", "b", "p ")]
    configure(
        {"spark.sql.readSideCharPadding": False, "spark.sql.legacy.noCharPaddingInPredicate": True}
    )
    # Spark now pads the literal alone, and compares it with what is stored.
    assert column(load(spark, table).where("p <> 'p'")) == [2]


def test_columns_that_a_file_lacks_are_null(spark, table):
    append(table, pa.table({"id": [1], "s": [{"a": 1}]}))
    append(table, pa.table({"id": [2], "s": [{"a": 2, "b": "x"}], "n": [[1]]}), "--merge-schema")
    frame = load(spark, table).selectExpr("id", "s.b", "n", "s IS NULL AS lacks")
    assert sorted(map(tuple, frame.collect())) == [(1, None, None, False), (2, "x", [1], False)]
