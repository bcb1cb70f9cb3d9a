"""Spark reads every encoding that the writer chooses, and skips by its bounds."""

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
