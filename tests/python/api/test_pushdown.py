"""DuckDB, Polars and pyarrow query a table lazily."""

import datetime as dt
import operator
import os
import pickle
import random
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from fluvial import DeltaTable, write_deltalake
from fluvial._arrow_filter import analyse
from fluvial.exceptions import DeltaError

MODERN = {"delta.enableDeletionVectors": "true", "delta.columnMapping.mode": "name"}
NOON = dt.datetime(2025, 3, 1, 12)
NAN = float("nan")
VALUES = {
    "int": [-1, 0, 7, 2**40],
    "double": [NAN, -0.0, 0.0, 0.1, float("inf")],
    "float": [NAN, 0.1, 0.5, -3.0],
    "odd `name": ["", "a", "it's", "back\\slash", "é"],
    "bytes": [b"", b"\xff"],
    "flag": [True, False],
    "day": [dt.date(1, 1, 1), NOON.date()],
    "plain": [NOON, NOON.replace(microsecond=1)],
    "zoned": [NOON.replace(tzinfo=dt.UTC), NOON.replace(microsecond=999, tzinfo=dt.UTC)],
    "price": [Decimal("-0.50"), Decimal("1.25"), Decimal("10.00")],
}
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Small files of every type, and their live rows."""
    folder, chance = tmp_path_factory.mktemp("mixed"), random.Random(1)
    columns = {name: chance.choices([*each, None], k=120) for name, each in VALUES.items()}
    columns["float"] = pa.array(columns["float"], "float32")
    nested = [chance.choice([None, {"x": None}, {"x": 0}, {"x": 7}]) for _ in range(120)]
    rows = pa.table({"row": range(120), **columns, "nested": nested})
    for start in range(0, 120, 4):
        write_deltalake(
            folder, rows.slice(start, 4), mode="append", partition_by="flag", configuration=MODERN
        )
    table = DeltaTable(folder)
    table.delete("row % 7 = 0")
    return table, rows.filter(pa.array([row % 7 != 0 for row in range(120)]))


def random_filter(chance, column, member, is_null, depth=3):
    if depth > 0 and chance.random() < 0.6:
        left, right = (random_filter(chance, column, member, is_null, depth - 1) for _ in "lr")
        return chance.choice([left & right, left | right, ~left])
    name = chance.choice([*VALUES, "nested"])
    values = VALUES.get(name, VALUES["int"])
    match chance.randrange(6):
        case 0:
            return is_null(column(name), chance.random() < 0.5)
        case 1:
            return member(column(name), [chance.choice(values), chance.choice([*values, None])])
        case 2:
            return column("row") * 2 > 100  # Never pushed down.
    return chance.choice(COMPARISONS)(column(name), chance.choice(values))


def test_pyarrows_filters_keep_just_the_rows_that_pyarrow_keeps(mixed):
    table, rows = mixed
    dataset, exact = table.to_pyarrow_dataset(), 0
    for seed in range(600):
        wanted = random_filter(
            random.Random(seed),
            lambda name: pc.field("nested", "x") if name == "nested" else pc.field(name),
            lambda column, values: column.isin(values),
            lambda column, nan: column.is_null(nan_is_null=nan),
        )
        found = dataset.to_table(["row"], wanted)["row"].to_pylist()
        assert sorted(found) == rows.filter(wanted)["row"].to_pylist(), (seed, wanted)
        exact += analyse(wanted, table.schema())[0].is_exact
    assert exact > 200


def test_polars_filters_keep_just_the_rows_that_polars_keeps(mixed):
    table, rows = mixed
    lazy, eager = table.to_polars(), pl.DataFrame(rows)
    for seed in range(300):
        wanted = random_filter(
            random.Random(seed),
            lambda name: pl.col(name).struct.field("x") if name == "nested" else pl.col(name),
            lambda column, values: (
                column.is_between(values[0], values[0])
                if isinstance(values[0], float | Decimal)
                else column.is_in(values)
            ),
            lambda column, negated: column.is_not_null() if negated else column.is_null(),
        )
        found = lazy.filter(wanted).select("row").collect()["row"]
        assert sorted(found) == list(eager.filter(wanted)["row"]), (seed, wanted)


@pytest.mark.parametrize(
    "condition",
    [
        "int > 0 AND flag",
        "int IN (0, 7) OR day < '2000-01-01'",
        """"odd `name" = 'back\\slash'""",
        "double > 0.05 AND float IS NOT NULL",
        "zoned > '2025-03-01 12:00:00.0005+00' AND plain <= '2025-03-01 12:00:00'",
        "price BETWEEN 0 AND 1.25 AND nested.x = 7",
        "int IN (SELECT 7)",
    ],
)
def test_duckdb_finds_the_rows_that_it_finds_in_its_own_table(mixed, condition):
    connection = duckdb.connect()
    connection.register("dataset", mixed[0].to_pyarrow_dataset())
    connection.from_arrow(mixed[1]).create("own")
    found, expected = (
        connection.sql(f"SELECT row FROM {name} WHERE {condition} ORDER BY row").fetchall()
        for name in ("dataset", "own")
    )
    assert found == expected != []


@pytest.fixture
def damaged(tmp_path):
    """Only the columns `key` and `n`, and only of the first of three files, can be read."""
    for start in (0, 10, 20):
        numbers = range(start, start + 10)
        rows = pa.table({"id": numbers, "n": numbers, "wide": [str(n) * 50 for n in numbers]})
        write_deltalake(tmp_path, rows, mode="append", configuration=MODERN)
    table = DeltaTable(tmp_path)
    table.delete("id = 2")
    table.alter.rename_column("id", "key")
    assert table.deletion_vectors().read_all().num_rows == 1
    (first,) = map(Path, table.file_uris(file_pruning_predicate="key < 10"))
    chunk = pq.read_metadata(first).row_group(0).column(2)
    with first.open("r+b") as file:
        file.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
        file.write(b"\xff" * chunk.total_compressed_size)
    for file in table.file_uris(file_pruning_predicate="key >= 10"):
        os.remove(file)
    for unreadable in (table.scan(["n"]), table.scan(predicate="key < 10")):
        with pytest.raises(DeltaError):
            unreadable.read_all()
    return table


@pytest.mark.parametrize("condition", ["key <= 3", "key IN (0, 1, 2, 3)", "key < 9 AND n * 2 < 7"])
def test_duckdb_reads_only_the_files_and_columns_that_it_needs(damaged, condition):
    dataset = damaged.to_pyarrow_dataset()  # noqa: F841
    assert duckdb.sql(f"SELECT n FROM dataset WHERE {condition}").fetchall() == [(0,), (1,), (3,)]


@pytest.mark.parametrize(
    "condition",
    [
        pl.col("key") <= 3,
        pl.col("key").is_in([0, 1, 2, 3]),
        (pl.col("key") < 9) & (pl.col("n") * 2 < 7),
    ],
)
def test_polars_reads_only_the_files_and_columns_that_it_needs(damaged, condition):
    assert list(damaged.to_polars().filter(condition).select("n").collect()["n"]) == [0, 1, 3]


def test_polars_reads_the_dataset_likewise(damaged):
    lazy = pl.scan_pyarrow_dataset(damaged.to_pyarrow_dataset())
    assert list(lazy.filter(pl.col("key") <= 3).select("n").collect()["n"]) == [0, 1, 3]


def test_a_limit_comes_before_or_after_a_filter_as_polars_means_it(mixed):
    lazy, eager = mixed[0].to_polars(), pl.DataFrame(mixed[0])
    for query in (
        lambda frame: frame.head(9).filter(pl.col("int") > 0).select("row"),
        lambda frame: frame.filter(pl.col("int") > 0).head(9).select("row"),
        lambda frame: frame.sort("row", descending=True).head(2).select("row"),
        lambda frame: frame.select(pl.len()),
        lambda frame: frame.filter(pl.col("row") < 0),
    ):
        assert query(lazy).collect().equals(query(eager))


def test_the_dataset_does_what_a_dataset_does(mixed):
    table, rows = mixed
    ours = table.to_pyarrow_dataset()
    theirs = ds.dataset(table.to_pyarrow_table())
    early, odd = pc.field("row") < 50, pc.bit_wise_and(pc.field("row"), 1) == 1
    other = pa.table({"row": [0, 1, 2], "word": list("abc")})
    for use in (
        lambda dataset: dataset.head(5, ["row"], odd),
        lambda dataset: dataset.head(0, ["row"]),
        lambda dataset: dataset.take([3, 1], columns=["row"]),
        lambda dataset: [dataset.count_rows(), dataset.count_rows(odd), dataset.count_rows(early)],
        lambda dataset: dataset.to_table({"twice": pc.field("row") * 2}, early),
        lambda dataset: dataset.to_table(["nested.x", "row", "row"]),
        lambda dataset: dataset.filter(early).filter(odd).to_table(["row"], pc.field(0) > 9),
        lambda dataset: {len(batch) for batch in dataset.to_batches(batch_size=1)},
        lambda dataset: dataset.scanner(["row"], odd).to_reader().read_all(),
        # These read the files in C++.
        lambda dataset: dataset.sort_by("row").to_table(["row", "int"]),
        lambda dataset: ds.Scanner.from_dataset(dataset.filter(early), columns=["row"]).to_table(),
        lambda dataset: ds.dataset([dataset, ds.dataset(other)]).count_rows(),
    ):
        assert use(ours) == use(theirs)
    again = pickle.loads(pickle.dumps(ours.filter(early)))
    assert again.count_rows() == len(rows.filter(early))


def test_a_filter_beyond_the_engines_limits_is_left_to_pyarrow(mixed):
    wanted = pc.field("row") == 1
    for _ in range(300):
        wanted = ~(~wanted & (pc.field("row") != 2))
    assert mixed[0].to_pyarrow_dataset().count_rows(wanted) == 2
