"""Other engines read every encoding that the writer chooses, and skip by its bounds."""

import deltalake
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from shaped_columns import CONDITIONS, shaped_columns

import fluvial


@pytest.fixture(scope="module")
def rows():
    return shaped_columns()


def written(rows, folder, **properties):
    # In pieces, which start at odd bits of their buffers.
    fluvial.write_deltalake(folder, rows.to_batches(7001), configuration=properties)
    (file,) = folder.glob("*.parquet")
    return file


@pytest.fixture(scope="module", params=["snappy", "zstd", "gzip", "lz4_raw", "none"])
def file(rows, request, tmp_path_factory):
    codec = {"delta.parquet.compression.codec": request.param}
    return written(rows, tmp_path_factory.mktemp("table"), **codec)


def encodings_in(file):
    group = pq.read_metadata(file).row_group(0)
    chunks = map(group.column, range(group.num_columns))
    return {chunk.path_in_schema: set(chunk.encodings) - {"RLE"} for chunk in chunks}


READERS = {
    "fluvial": lambda file, where: fluvial.DeltaTable(file.parent).scan(predicate=where),
    "deltalake": lambda file, where: deltalake.DeltaTable(file.parent).scan(predicate=where),
    "duckdb": lambda file, where: duckdb.read_parquet(str(file)).filter(where),
    "polars": lambda file, where: pl.scan_parquet(file).filter(pl.sql_expr(where)).collect(),
}


@pytest.mark.parametrize("reader", READERS)
def test_each_reader_finds_the_rows(rows, file, reader):
    frame = pl.DataFrame(rows)
    for condition in ["id >= 0", *CONDITIONS]:
        found = pa.table(READERS[reader](file, condition)).cast(rows.schema).sort_by("id")
        expected = rows.take(frame.filter(pl.sql_expr(condition))["id"].to_arrow())
        assert expected.num_rows > 0, condition
        differing = [name for name in rows.schema.names if found[name] != expected[name]]
        assert differing == [], condition


def test_pyarrow_finds_the_rows_their_checksums_and_its_own_bounds(rows, file, tmp_path):
    assert pq.read_table(file, page_checksum_verification=True) == rows
    pq.write_table(rows, tmp_path / "theirs", store_decimal_as_integer=True)
    ours, theirs = (pq.read_metadata(each).row_group(0) for each in (file, tmp_path / "theirs"))
    for column, name in enumerate(rows.schema.names):
        assert ours.column(column).statistics == theirs.column(column).statistics, name


def test_each_column_gets_the_encoding_that_suits_it(rows, tmp_path):
    encodings = encodings_in(written(rows, tmp_path))
    indexed = {"PLAIN", "RLE_DICTIONARY"}
    for name in ("id", "long_every_width", "int_extremes", "long_late_start", "time", "decimal"):
        assert encodings[name] == {"DELTA_BINARY_PACKED"}, name
    for name in ("long_noise", "int_noise", "float"):
        assert encodings[name] == {"PLAIN"}, name
    for name in ("long_few", "int_few_late_start", "word_few", "double_zeros"):
        assert encodings[name] == indexed, name
    assert encodings["long_outgrown"] == indexed | {"DELTA_BINARY_PACKED"}
    for name in ("word_noise", "word_long", "word_late_start"):
        assert encodings[name] == {"DELTA_LENGTH_BYTE_ARRAY"}, name
    assert encodings["word_outgrown"] == indexed | {"DELTA_LENGTH_BYTE_ARRAY"}


def test_a_table_of_parquets_first_version_gets_no_deltas(rows, tmp_path):
    file = written(rows, tmp_path, **{"delta.parquet.format.version": "1.0.0"})
    assert set().union(*encodings_in(file).values()) == {"PLAIN", "RLE_DICTIONARY"}
    assert pq.read_table(file) == rows
