"""A filter passes over the pages that the page index rules out, and never over a matching row."""

import random

import deltalake
import duckdb
import numpy
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fluvial import DeltaTable, convert_to_deltalake, write_deltalake
from fluvial.exceptions import DeltaError

ROWS = 90_000
# For each column, some values to compare it with.
LITERALS = {
    "id": ["0", "19999", "20000", "45678", "89999", "90000"],
    "falling": ["-89999", "-60000", "-20000", "0"],
    "gappy": ["0", "25000", "40000", "79999"],
    "with_nan": ["0.0", "10000.0", "60000.0", "1e9"],
    "zeros": ["0.0", "-0.0", "-1.0", "1.0"],
    "word": ["''", "'00020000'", "'0004'", "'é'"],
    "long_word": [f"'{'x' * 100}{end}'" for end in ("", "00030000", "é")],
    "day": ["DATE '1970-01-01'", "DATE '1970-07-20'", "DATE '1969-01-01'"],
    "price": ["-450.00", "0.00", "0.005", "199.99"],
    "flag": ["true", "false"],
    "nested.x": ["0", "30000", "70001"],
}


@pytest.fixture(scope="module")
def rows():
    ids = numpy.arange(ROWS)
    words = [f"{id:08}" if id != 70_000 else "é" for id in ids]
    nested = pa.StructArray.from_arrays(
        [pa.array(ids, mask=ids % 1000 == 1)], ["x"], mask=pa.array(ids // 20_000 == 2)
    )
    return pa.table(
        {
            "id": ids,
            "falling": -ids,
            "gappy": pa.array(ids, mask=(ids // 20_000 == 1) | (ids == 85_000)),
            "with_nan": numpy.where((ids == 7) | (ids // 20_000 == 2), numpy.nan, ids),
            "zeros": numpy.array([-1.0, -0.0, 0.0, 1.0, 2.0])[ids // 20_000],
            "word": words,
            "long_word": ["x" * 100 + word for word in words],
            "day": pa.array((ids // 100 - 400).astype("int32"), pa.date32()),
            "price": pa.array([f"{(id - 45_000) / 100:.2f}" for id in ids]).cast(
                pa.decimal128(9, 2)
            ),
            "flag": ids >= 60_000,
            "nested": nested,
            "items": [[id] * (id % 3) for id in range(ROWS)],
        }
    )


def converted(write):
    def write_table(folder, rows):
        write(rows, folder / "rows.parquet")
        convert_to_deltalake(folder)

    return write_table


WRITERS = {
    "fluvial": write_deltalake,
    "deltalake": deltalake.write_deltalake,
    # Its pages end at other rows in each column.
    "pyarrow": converted(
        lambda rows, file: pq.write_table(
            rows, file, row_group_size=50_000, data_page_size=30_000, write_page_index=True
        )
    ),
    "polars": converted(
        lambda rows, file: pl.DataFrame(rows).write_parquet(file, data_page_size=30_000)
    ),
}


def random_condition(chance, depth=2):
    if depth > 0 and chance.random() < 0.5:
        left, right = (random_condition(chance, depth - 1) for _ in "lr")
        return f"{chance.choice(['', 'NOT '])}({left} {chance.choice(['AND', 'OR'])} {right})"
    column = chance.choice(list(LITERALS))
    one, other = chance.choices(LITERALS[column], k=2)
    comparisons = [f"{sign} {one}" for sign in ("=", "<>", "<", "<=", ">", ">=")]
    return f"{column} " + chance.choice(
        [*comparisons, "IS NULL", "IS NOT NULL", f"IN ({one}, {other})"]
    )


@pytest.mark.filterwarnings("ignore:the table's protocol is now")
@pytest.mark.parametrize("writer", WRITERS)
def test_random_conditions_give_the_rows_that_duckdb_finds(rows, tmp_path, writer):
    WRITERS[writer](tmp_path, rows)
    table = DeltaTable(tmp_path)
    table.alter.set_table_properties({"delta.enableDeletionVectors": "true"})
    is_deleted = "id % 1000 = 999 OR id BETWEEN 60000 AND 63000"
    table.delete(is_deleted)
    # A copy, since DuckDB would leave the conditions to Arrow, which orders NaN otherwise.
    database = duckdb.connect()
    database.from_arrow(rows).create("stored")
    chance = random.Random(writer)
    for _ in range(100):
        condition = random_condition(chance)
        ids = database.sql(f"SELECT id FROM stored WHERE NOT ({is_deleted}) AND ({condition})")
        expected = rows.take(numpy.sort(ids.fetchnumpy()["id"])).drop_columns("with_nan")
        found = pa.table(table.scan(columns=expected.schema.names, predicate=condition))
        assert found.cast(expected.schema).equals(expected), condition


@pytest.mark.parametrize("damaged", ["id", "noise"])
def test_a_lookup_reads_only_the_pages_that_have_its_row(tmp_path, damaged):
    noise = numpy.random.default_rng(0).random(ROWS)
    write_deltalake(tmp_path, pa.table({"id": numpy.arange(ROWS), "noise": noise}))
    (file,) = tmp_path.glob("*.parquet")
    chunk = pq.read_metadata(file).row_group(0).column(["id", "noise"].index(damaged))
    content = bytearray(file.read_bytes())
    content[chunk.data_page_offset + chunk.total_compressed_size // 10] ^= 1
    file.write_bytes(content)

    table = DeltaTable(tmp_path)
    assert pa.table(table.scan(predicate="id = 45678"))["noise"].to_pylist() == [noise[45_678]]
    with pytest.raises((DeltaError, pa.ArrowException, OSError), match=file.name):
        pa.table(table.scan(predicate="id = 5"))


@pytest.mark.parametrize("column", range(3), ids=["tested", "flat", "nested"])
def test_a_wrong_count_in_a_pages_header_shifts_no_row(tmp_path, column):
    noise = numpy.random.default_rng(0).random(4 * ROWS)
    nested = pa.StructArray.from_arrays([noise], ["x"])
    rows = pa.table({"id": numpy.arange(4 * ROWS), "noise": noise, "nested": nested})
    write_deltalake(tmp_path, rows, configuration={"delta.enableDeletionVectors": "true"})
    (file,) = tmp_path.glob("*.parquet")
    start = pq.read_metadata(file).row_group(0).column(column).data_page_offset
    content = bytearray(file.read_bytes())
    count_of_20000 = b"\x15\xc0\xb8\x02"
    content[content.index(count_of_20000, start, start + 40) + 1] ^= 0x40
    file.write_bytes(content)

    table = DeltaTable(tmp_path)
    for condition in ("id = 110000", "id < 50000"):
        with pytest.raises((DeltaError, pa.ArrowException, OSError), match=file.name):
            pa.table(table.scan(predicate=condition))
        with pytest.raises(DeltaError, match=file.name):
            table.update({"id": "-id"}, predicate=condition)
    assert DeltaTable(tmp_path).version() == 0


def test_a_wrong_encoding_in_a_pages_header_gives_no_wrong_value(tmp_path):
    few = numpy.random.default_rng(0).integers(0, 50, ROWS) * 10**12
    write_deltalake(tmp_path, pa.table({"id": numpy.arange(ROWS), "few": few}))
    (file,) = tmp_path.glob("*.parquet")
    start = pq.read_metadata(file).row_group(0).column(1).data_page_offset
    content = bytearray(file.read_bytes())
    count_and_dictionary_encoding = b"\x15\xc0\xb8\x02\x15\x10"
    content[content.index(count_and_dictionary_encoding, start, start + 40) + 5] ^= 0x10
    file.write_bytes(content)

    with pytest.raises((DeltaError, pa.ArrowException, OSError), match=file.name):
        pa.table(DeltaTable(tmp_path).scan(predicate="id = 5"))
