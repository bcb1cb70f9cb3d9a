"""Other engines read every encoding that the writer chooses, and skip by its bounds."""

import deltalake
import duckdb
import numpy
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
    for name in ("long_noise", "int_noise", "float", "word_noise", "word_long", "word_late_start"):
        assert encodings[name] == {"PLAIN"}, name
    for name in ("long_few", "int_few_late_start", "word_few", "word_outgrown", "double_zeros"):
        assert encodings[name] == indexed, name
    assert encodings["long_outgrown"] == indexed | {"DELTA_BINARY_PACKED"}


def test_a_table_of_parquets_first_version_gets_no_deltas(rows, tmp_path):
    file = written(rows, tmp_path, **{"delta.parquet.format.version": "1.0.0"})
    assert set().union(*encodings_in(file).values()) == {"PLAIN", "RLE_DICTIONARY"}
    assert pq.read_table(file) == rows


@pytest.mark.parametrize("shape", ["keys in a cycle", "ids in a cycle", "a sorted middle"])
def test_files_are_not_much_larger_than_deltalakes(tmp_path, shape):
    chance, places = numpy.random.default_rng(0), numpy.arange(200_000)
    numbers = chance.integers(0, 2**62, 10_000)
    is_middle = abs(places - 100_000) < 2100
    column = {
        "keys in a cycle": numbers.astype(str)[places % 10_000],
        "ids in a cycle": numbers[places % 10_000],
        "a sorted middle": numpy.where(is_middle, places, chance.choice(numbers[:50], 200_000)),
    }[shape]
    sizes = []
    for package in (fluvial, deltalake):
        package.write_deltalake(tmp_path / package.__name__, pa.table({"x": column}))
        sizes += [file.stat().st_size for file in tmp_path.glob(f"{package.__name__}/*.parquet")]
    ours, theirs = sizes
    assert ours <= 1.1 * theirs
