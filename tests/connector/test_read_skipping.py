"""What is pushed into a scan saves reading, and never changes a result."""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from pyspark.sql import functions as sql
from reading import append, column, files_in, load, plan_of, scan_metrics, write_log

ODD = "it's a \\ ${x}\n🌊"
FIRST_DAY = dt.date(2023, 12, 30)
MIDNIGHT = dt.datetime(2024, 1, 1, tzinfo=dt.UTC)


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """Four files of one row, which rises in every column, and a fifth with nulls."""
    table = str(tmp_path_factory.mktemp("graded") / "table")
    steps = range(4)
    columns = {
        "tiny": pa.array([-128, 0, 1, 127], pa.int8()),
        "big": [-(2**63), 0, 1, 2**63 - 1],
        "single": pa.array([-0.0, 0.1, 1e30, float("nan")], pa.float32()),
        "double": [float("-inf"), 0.1, 1e300, float("nan")],
        "money": pa.array([Decimal(i) / 100 for i in steps], pa.decimal128(30, 2)),
        "text": ["", "A", ODD, "z"],
        "bytes": [b"", b"\0", b"a", b"\xff"],
        "flag": [False, False, True, True],
        "day": [FIRST_DAY + dt.timedelta(i) for i in steps],
        "instant": [MIDNIGHT + dt.timedelta(hours=i, microseconds=1) for i in steps],
        "local": [dt.datetime(2024, 1, 1, i) for i in steps],
        "s": [{"a.b`c": i} for i in steps],
    }
    rows = pa.table(columns)
    rows = pa.concat_tables([rows, pa.Table.from_pylist([{}], rows.schema)])
    rows = rows.append_column("id", pa.array(range(5))).append_column("p", pa.array("abcde"))
    append(table, rows, "--partition-by=p")
    return table


# With the files that each must read. The log has no bounds for booleans, bytes or infinity.
CONDITIONS = [
    ("tiny = -128", 1),
    ("big >= 9223372036854775807 OR big = -9223372036854775808", 2),
    ("single = 0.1F OR single = 0.0F", 3),
    ("single IN (1.4E-45F, float('3.4028235E38')) OR double IN (4.9E-324D, -0.0D) OR id = 0", 2),
    ("double > 1e301", 2),
    ("double = double('NaN') OR double = double('-Infinity')", 2),
    ("money IN (0.01, 0.03, NULL)", 2),
    ("money NOT IN (0.01, NULL)", 0),
    ("text = 'it\\'s a \\\\ $' '{x}\\n🌊'", 1),
    ("text LIKE 'it%'", 1),
    ("text = CAST(X'FF' AS STRING) OR id = 1", 5),
    ("text COLLATE UTF8_LCASE = 'a'", 5),
    ("bytes = X'FF'", 4),
    ("flag", 4),
    ("NOT (flag <=> true)", 5),
    ("day < DATE '2024-01-01'", 2),
    ("day < DATE '+12345-01-01' AND id = 1", 1),
    ("instant = TIMESTAMP '2023-12-31 17:00:00.000001'", 1),
    ("local > TIMESTAMP_NTZ '2024-01-01 02:30:00'", 1),
    ("s.`a.b``c` = 2", 1),
    ("tiny IS NULL", 1),
    ("p LIKE '%c' OR p > 'd'", 2),
    ("(id = 1 AND id % 2 = 1) OR id = 2", 2),
    ("NOT (id < 3 AND id % 2 = 0)", 5),
    ("year(day) = 2023 OR id = 2", 5),
    (" OR ".join(f"id = {i}" for i in range(3, 270)), 2),
]


@pytest.fixture(scope="module")
def unskipped(spark, graded):
    return load(spark, graded).localCheckpoint()


@pytest.mark.parametrize(("condition", "files"), CONDITIONS, ids=lambda each: str(each)[:40])
def test_a_filter_skips_files_and_keeps_every_matching_row(
    spark, configure, graded, unskipped, condition, files
):
    configure({"spark.sql.session.timeZone": "America/Los_Angeles"})
    frame = load(spark, graded).where(condition).select("id")
    assert sorted(row.id for row in frame.collect()) == column(unskipped.where(condition))
    if "BatchScan" in plan_of(frame):
        assert scan_metrics(frame)["numFiles"] == files
    else:
        assert files == 0


def test_a_huge_list_of_values_still_skips(spark, graded):
    values = ", ".join(f"'{i:0100}'" for i in range(2000))
    frame = load(spark, graded).where(f"text IN ('z', {values})").select("id")
    assert frame.collect() == [(3,)]
    assert scan_metrics(frame)["numFiles"] == 1


def test_a_partly_understood_predicate_is_only_ever_widened(spark):
    jvm = spark._jvm
    v2 = jvm.org.apache.spark.sql.connector.expressions

    def predicate(name, *children):
        array = spark.sparkContext._gateway.new_array(v2.Expression, len(children))
        for i, child in enumerate(children):
            array[i] = child
        return v2.filter.Predicate(name, array)

    known = predicate("=", v2.Expressions.column("a"), v2.Expressions.literal(1))
    unknown = predicate("MYSTERY")
    schema = jvm.org.apache.spark.sql.types.StructType.fromDDL("a INT")
    conditions = jvm.io.fluvial.internal.read.Conditions

    def texts(given):
        return [f(given, schema).orElse(None) for f in (conditions.exact, conditions.implied)]

    assert texts(known) == ["`a` = 1", "`a` = 1"]
    assert texts(predicate("AND", known, unknown)) == [None, "(`a` = 1)"]
    assert texts(predicate("OR", known, unknown)) == [None, None]
    assert texts(predicate("NOT", predicate("AND", known, unknown))) == [None, None]
    assert texts(predicate("NOT", predicate("OR", known, unknown))) == [None, "NOT ((`a` = 1))"]


@pytest.fixture(scope="module")
def grouped(tmp_path_factory):
    """One file of ten row groups, without statistics in the log."""
    table = tmp_path_factory.mktemp("grouped")
    rows = pa.table({"id": range(10_000), "s": [{"a": 0, "b": i} for i in range(10_000)]})
    pq.write_table(rows, table / "a.parquet", row_group_size=1000)
    inner = [{"name": n, "type": "long", "nullable": True, "metadata": {}} for n in "ab"]
    write_log(table, [("id", "long"), ("s", {"type": "struct", "fields": inner})], files_in(table))
    return str(table)


def test_row_groups_are_skipped_without_moving_positions(spark, grouped):
    frame = load(spark, grouped).where("s.b = 4321").select("id", "_pos")
    assert frame.collect() == [(4321, 4321)]
    assert scan_metrics(frame)["numOutputRows"] == 1000


def test_a_file_is_split_as_spark_splits_its_own(spark, configure, grouped):
    configure({"spark.sql.files.maxPartitionBytes": 10_000})
    frame = load(spark, grouped)
    partitions = frame.rdd.getNumPartitions()
    assert partitions == spark.read.parquet(grouped).rdd.getNumPartitions() > 10
    assert column(frame.where("id = _pos")) == list(range(10_000))
    configure({"spark.sql.files.maxPartitionNum": 3})
    assert load(spark, grouped).rdd.getNumPartitions() <= 4


def test_many_files_are_planned_without_opening_any(spark, table):
    adds = [{"path": f"{i}.parquet", "size": 1 << 20} for i in range(100_000)]
    write_log(table, [("id", "long")], adds)
    # With the cost of opening them, 26 fit into 128 MiB.
    assert load(spark, table).rdd.getNumPartitions() == 3847


def test_a_limit_reads_only_the_files_that_it_needs(spark, graded, grouped):
    frame = load(spark, graded).select("id").limit(2)
    assert len(frame.collect()) == 2
    assert scan_metrics(frame)["numFiles"] == 2
    assert column(load(spark, graded).where("id % 5 = 4").limit(1)) == [4]
    assert load(spark, grouped).limit(1500).count() == 1500


def test_a_join_prunes_partitions_at_run_time(spark, table, tmp_path):
    write_deltalake(table, pa.table({"id": range(3), "p q": list("abc")}), partition_by=["p q"])
    for missing in Path(table).glob("*=[ac]/*.parquet"):
        missing.unlink()
    names = str(tmp_path / "names")
    write_deltalake(names, pa.table({"p q": list("abc"), "name": ["Ann", "Bo", "Cy"]}))

    def ids_of(name):
        chosen = load(spark, names).where(sql.col("name").contains(name))
        return column(load(spark, table).join(sql.broadcast(chosen), "p q"))

    assert ids_of("Bo") == [1]
    assert ids_of("nobody") == []


def test_a_table_is_broadcast_if_it_is_small_after_skipping(spark, configure, table):
    stats = '{"numRecords":7,"minValues":{"id":%d},"maxValues":{"id":%d},"nullCount":{"id":0}}'
    sizes = [1 << 10, 1 << 40]
    adds = [{"path": f"{i}", "size": n, "stats": stats % (i, i)} for i, n in enumerate(sizes)]
    write_log(table, [("id", "long")], adds)
    configure({"spark.sql.files.maxPartitionBytes": 1 << 40})
    large = spark.range(10**9).selectExpr("id AS other")

    def joined(frame):
        return plan_of(frame.join(large, frame.id == large.other))

    assert "BroadcastHashJoin" not in joined(load(spark, table))
    assert "BroadcastHashJoin" in joined(load(spark, table).where("id < 1"))
    scan = load(spark, table)._jdf.queryExecution().optimizedPlan()
    assert scan.stats().rowCount().toString() == "Some(14)"


def test_equal_scans_share_an_exchange_and_different_ones_do_not(spark, configure, graded):
    configure({"spark.sql.adaptive.enabled": False})

    def both(first, second):
        one, other = (load(spark, graded).where(c).select("id").distinct() for c in (first, second))
        return plan_of(one.union(other))

    assert "ReusedExchange" in both("id > 1", "id > 1")
    plan = both("id > 1", "id > 2")
    assert "ReusedExchange" not in plan
    assert "Fluvial version 0, SkipsBy: [`id` IS NOT NULL AND `id` > 2]" in plan
