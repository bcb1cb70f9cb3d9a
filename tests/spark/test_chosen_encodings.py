"""Spark reads every encoding that the writer chooses, and skips by its bounds."""

import numpy
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from shaped_columns import CONDITIONS, shaped_columns

from fluvial import write_deltalake


@pytest.fixture(params=["true", "false"], ids=["by columns", "by rows"])
def each_reader(session, request):
    session.conf.set("spark.sql.parquet.enableVectorizedReader", request.param)
    yield
    session.conf.unset("spark.sql.parquet.enableVectorizedReader")


@pytest.mark.usefixtures("each_reader")
def test_spark_finds_what_it_does_in_a_plain_file(session, table, tmp_path):
    rows = shaped_columns()
    write_deltalake(table, rows)
    pq.write_table(rows, tmp_path / "plain", use_dictionary=False, write_statistics=False)
    ours = session.read.format("delta").load(str(table))
    plain = session.read.parquet(str(tmp_path / "plain"))
    summary = ("count(*)", "bit_xor(xxhash64(*))")
    for condition in ["true", *CONDITIONS]:
        found = ours.where(condition).selectExpr(*summary).first()
        assert found == plain.where(condition).selectExpr(*summary).first(), condition
        assert found[0] > 0, condition


def test_spark_is_never_sent_into_the_middle_of_a_page_of_deltas(session, table):
    numbers = numpy.random.default_rng(0).integers(0, 10**6, 50_000)
    # 8,192 of these fill a page, which is just two of Spark's batches.
    texts = [f"{row:08}{'x' * 120}" for row in range(len(numbers))]
    write_deltalake(table, pa.table({"text": texts, "number": numbers}))
    (file,) = table.glob("*.parquet")
    assert "DELTA_BINARY_PACKED" in pq.read_metadata(file).row_group(0).column(1).encodings
    condition = "text >= '00009000' AND text < '00009100'"
    found = session.read.parquet(str(file)).where(condition).collect()
    assert [row.number for row in found] == numbers[9000:9100].tolist()
