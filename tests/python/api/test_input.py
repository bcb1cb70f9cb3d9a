"""What can be written: kinds of object, Arrow's types, and pandas' frames."""

import datetime as dt
import gc
import io
import json
import subprocess
import sys
import weakref
from decimal import Decimal

import deltalake
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

import fluvial
from fluvial import DeltaTable, write_deltalake
from fluvial.exceptions import DeltaError, DeltaWarning, SchemaMismatchError

ROWS = pa.table({"id": [1, 2, 3], "name": ["a", None, "c"]})


def read(path):
    """By the peer."""
    return pa.table(deltalake.DeltaTable(path).scan())


def types_of(path):
    return {field.name: field.type.type for field in DeltaTable(path).schema().fields}


class OnlyStream:
    def __init__(self, source):
        self.__arrow_c_stream__ = source.__arrow_c_stream__


@pytest.mark.parametrize(
    "make",
    [
        lambda: ROWS.to_batches()[0],
        lambda: ROWS.to_batches(1),
        lambda: ROWS.to_reader(1),
        lambda: OnlyStream(ROWS),
        lambda: (ROWS.slice(i, 1) for i in range(3)),
        lambda: pa.concat_tables([ROWS] * 3).to_struct_array().combine_chunks().slice(3, 3),
        ROWS.to_pandas,
        lambda: iter([ROWS.to_pandas()[:1], ROWS.to_pandas()[1:]]),
        lambda: pyarrow.dataset.dataset(ROWS),
        lambda: pl.DataFrame(ROWS),
        lambda: pl.LazyFrame(ROWS),
        lambda: duckdb.connect().from_arrow(ROWS),
        lambda: fluvial.sql("FROM rows", rows=ROWS),
        lambda: fluvial.sql("FROM rows", rows=ROWS).read_all(),
    ],
)
def test_any_arrow_source_is_written_and_merged(make, tmp_path):
    write_deltalake(tmp_path, make())
    assert read(tmp_path).to_pylist() == ROWS.to_pylist()
    merger = DeltaTable(tmp_path).merge(make(), "source.id = target.id")
    assert merger.when_matched_delete().execute()["num_target_rows_deleted"] == 3


def test_a_table_can_be_written_over_itself(tmp_path):
    write_deltalake(tmp_path, ROWS)
    table = DeltaTable(tmp_path)
    write_deltalake(table, table, mode="append")
    assert table.count() == 6


def test_rows_are_not_copied_on_their_way_in_or_out():
    numbers = np.arange(1000)
    for data in (pa.table({"n": numbers}), pd.DataFrame({"n": numbers}, copy=False)):

        def then_changed(data=data):
            yield data
            numbers[0] += 7  # Seen only if the engine holds this very memory.

        first = pa.table(fluvial.sql("SELECT n FROM t LIMIT 1", t=then_changed()))
        assert first["n"].to_pylist() == [numbers[0]]


def test_a_lazy_source_is_let_go_of_as_it_is_written(tmp_path):
    alive = []
    most_alive = 0

    def batches():
        nonlocal most_alive
        for _ in range(250):
            numbers = np.zeros(1_000_000)
            alive.append(weakref.ref(numbers))
            most_alive = max(most_alive, sum(each() is not None for each in alive))
            yield pa.record_batch({"n": numbers})

    write_deltalake(tmp_path, batches())
    assert DeltaTable(tmp_path).count() == 250_000_000
    assert most_alive < 100
    assert [each for each in alive if each() is not None] == []


def test_a_query_lets_go_of_its_frames():
    numbers = np.arange(100_000)
    alive = weakref.ref(numbers)
    assert len(pa.table(fluvial.sql("FROM t LIMIT 1", t=pa.table({"n": numbers})))) == 1
    del numbers
    gc.collect()
    assert alive() is None


def test_the_chunks_of_a_csv_file_take_the_types_of_the_first(tmp_path):
    text = "n,x,word\n1,0.5,a\n2,1.5,b\n,3,\n4,4,\n"
    write_deltalake(tmp_path, pd.read_csv(io.StringIO(text), chunksize=2))
    assert read(tmp_path).to_pydict() == {
        "n": [1, 2, None, 4],
        "x": [0.5, 1.5, 3, 4],
        "word": ["a", "b", None, None],
    }
    with pytest.raises(pa.ArrowInvalid, match="column 'n'"):
        write_deltalake(tmp_path / "lossy", pd.read_csv(io.StringIO(text + "5.5,,"), chunksize=2))


class OwnError(Exception):
    pass


@pytest.mark.parametrize("kind", [OwnError, KeyboardInterrupt, FileNotFoundError])
@pytest.mark.parametrize("good_batches", [0, 2])
@pytest.mark.parametrize(
    "wrap", [iter, lambda batches: pa.RecordBatchReader.from_batches(ROWS.schema, batches)]
)
def test_an_exception_of_the_source_comes_back_as_itself(kind, good_batches, wrap, tmp_path):
    write_deltalake(tmp_path, ROWS)
    table, files = DeltaTable(tmp_path), set(tmp_path.rglob("*"))
    error = kind("the user's own")

    def failing():
        yield from ROWS.to_batches() * good_batches
        raise error

    for use in (
        lambda data: write_deltalake(table, data, mode="overwrite"),
        lambda data: table.merge(data, "false").when_not_matched_by_source_delete().execute(),
        lambda data: fluvial.sql("FROM t", t=data),
    ):
        with pytest.raises(kind) as raised:
            use(wrap(failing()))
        assert raised.value is error
    assert set(tmp_path.rglob("*")) == files


def test_a_foreign_stream_that_fails_gives_its_message(tmp_path):
    def failing():
        yield from ROWS.to_batches()
        raise OwnError("the user's own")

    with pytest.raises(DeltaError, match="the user's own"):
        write_deltalake(
            tmp_path, OnlyStream(pa.RecordBatchReader.from_batches(ROWS.schema, failing()))
        )
    assert not DeltaTable.is_deltatable(tmp_path)


@pytest.mark.parametrize(
    ("data", "kind", "message"),
    [
        ([], DeltaError, "it is empty"),
        (pa.array([1]), DeltaError, "one column"),
        (
            [ROWS, ROWS.cast(ROWS.schema.set(0, pa.field("id", "int8")))],
            DeltaError,
            "type of column 'id'",
        ),
        ([ROWS, ROWS.rename_columns(["name", "id"])], DeltaError, "type of column 'id'"),
        ([ROWS, 5], ValueError, "not Arrow data"),
        ("rows.csv", ValueError, "not Arrow data"),
        (pd.DataFrame({"p": pd.period_range("2025", periods=1, freq="D")}), TypeError, "'p'"),
        (pd.DataFrame({"mixed": [1, "a"]}), pa.ArrowInvalid, "'mixed'"),
        (pd.DataFrame({("a", "b"): [1]}), TypeError, "several levels"),
    ],
)
def test_what_is_not_rows_is_refused(data, kind, message, tmp_path):
    with pytest.raises(kind, match=message):
        write_deltalake(tmp_path, data)
    assert list(tmp_path.rglob("*.*")) == []


def test_a_stream_that_has_been_read_does_not_pass_for_an_empty_one(tmp_path):
    write_deltalake(tmp_path, ROWS)
    rows = DeltaTable(tmp_path).scan()
    assert duckdb.sql("SELECT count(*) FROM rows").fetchall() == [(3,)]
    with pytest.raises(DeltaError, match="already been read"):
        write_deltalake(tmp_path, rows, mode="overwrite")


def test_unsigned_integers_are_widened(tmp_path):
    highest = {f"uint{bits}": 2**bits - 1 for bits in (8, 16, 32, 64)}
    write_deltalake(tmp_path, pa.table({k: pa.array([v], k) for k, v in highest.items()}))
    assert read(tmp_path).to_pylist() == [highest]
    assert list(types_of(tmp_path).values()) == ["short", "integer", "long", "decimal(20,0)"]


@pytest.mark.parametrize(
    "encode",
    [
        pa.Array.dictionary_encode,
        lambda texts: texts.cast(pa.large_string()),
        lambda texts: texts.cast(pa.string_view()),
    ],
)
def test_an_encoding_is_no_type(encode, tmp_path):
    texts = encode(pa.array(["b", None, "a", "b"]))
    write_deltalake(tmp_path, pa.table({"part": texts, "text": texts}), partition_by="part")
    assert types_of(tmp_path) == {"part": "string", "text": "string"}
    files = pa.table(deltalake.DeltaTable(tmp_path).get_add_actions(flatten=True))
    files = files.select(["partition.part", "min.text", "num_records"]).sort_by("min.text")
    assert [list(row.values()) for row in files.to_pylist()] == [
        ["a", "a", 1],
        ["b", "b", 2],
        [None, None, 1],
    ]


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_times_keep_their_instant_and_their_kind(unit, tmp_path):
    noon = dt.datetime(2025, 3, 1, 12)
    zoned = noon.replace(tzinfo=dt.timezone(dt.timedelta(hours=2)))
    columns = {
        "zoned": pa.array([zoned], pa.timestamp(unit, "+02:00")),
        "plain": pa.array([noon], pa.timestamp(unit)),
    }
    write_deltalake(tmp_path, pa.table(columns))
    assert types_of(tmp_path) == {"zoned": "timestamp", "plain": "timestamp_ntz"}
    assert DeltaTable(tmp_path).protocol().reader_features == ["timestampNtz"]
    assert read(tmp_path).to_pylist() == [
        {"zoned": dt.datetime(2025, 3, 1, 10, tzinfo=dt.UTC), "plain": noon}
    ]


def test_nanoseconds_are_cut_off_towards_the_past(tmp_path):
    write_deltalake(tmp_path, pa.table({"t": pa.array([1999, -1], pa.timestamp("ns", "UTC"))}))
    assert read(tmp_path)["t"].cast("int64").to_pylist() == [1, -1]
    assert DeltaTable(tmp_path).scan(predicate="t < '1970-01-01'").read_all().num_rows == 1


def test_a_null_column_fits_any_type_and_is_void_in_a_new_table(tmp_path):
    nulls = pa.table({"id": [4], "name": pa.nulls(1)})
    write_deltalake(tmp_path / "old", ROWS)
    write_deltalake(tmp_path / "old", nulls, mode="append")
    assert {"id": 4, "name": None} in read(tmp_path / "old").to_pylist()
    assert types_of(tmp_path / "old")["name"] == "string"

    write_deltalake(tmp_path / "new", nulls)
    assert types_of(tmp_path / "new")["name"] == "void"
    assert DeltaTable(tmp_path / "new").to_pyarrow_table() == nulls
    for hopeless in (nulls.select(["name"]), pa.table({"id": [1], "list": [[None]]})):
        with pytest.raises(DeltaError, match="void"):
            write_deltalake(tmp_path / "refused", hopeless)


@pytest.mark.parametrize(
    ("stored", "given"),
    [
        (pa.array([1]), pa.array([dt.date(2025, 3, 1)])),
        (pa.array([1]), pa.array([1.5])),
        (pa.array([1]), pa.array(["abc"])),
        (pa.array([1], "int8"), pa.array([300])),
        (pa.array([Decimal("1.5")]), pa.array([Decimal("123.45")])),
    ],
)
def test_no_value_is_changed_to_fit_its_column(stored, given, tmp_path):
    write_deltalake(tmp_path, pa.table({"x": stored}))
    with pytest.raises(DeltaError):
        write_deltalake(tmp_path, pa.table({"x": given}), mode="append")
    assert DeltaTable(tmp_path).version() == 0


def test_the_table_decides_what_may_be_null(tmp_path):
    table = DeltaTable.create(tmp_path, pa.schema([pa.field("id", "int64", nullable=False)]))
    write_deltalake(table, pa.table({"id": [1]}), mode="overwrite")
    assert not table.schema().fields[0].nullable
    with pytest.raises(DeltaError, match="NOT NULL"):
        write_deltalake(table, pa.table({"id": [1, None]}), mode="overwrite")


def test_a_refusal_names_the_remedy_in_pythons_words(tmp_path):
    write_deltalake(tmp_path, ROWS.select(["id"]))
    with pytest.raises(SchemaMismatchError, match='schema_mode="merge"'):
        write_deltalake(tmp_path, ROWS, mode="append")


def test_an_index_without_a_name_is_no_column(tmp_path):
    frame = pd.DataFrame({"n": range(4)})
    write_deltalake(tmp_path, frame.iloc[[0, 1, 3]])
    write_deltalake(tmp_path, frame, mode="append")
    assert sorted(DeltaTable(tmp_path).to_pandas()["n"]) == [0, 0, 1, 1, 2, 3, 3]
    with pytest.warns(DeltaWarning, match="index has no name") as caught:
        write_deltalake(tmp_path, frame.set_axis(list("abcd")), mode="append")
    assert caught[0].filename == __file__
    assert list(types_of(tmp_path)) == ["n"]


@pytest.mark.parametrize(
    "index",
    [
        lambda frame: frame.set_index("id"),
        lambda frame: frame.set_index("id", drop=False),
        lambda frame: frame.set_index("id", append=True),
        lambda frame: frame.drop(columns="id").set_axis(pd.RangeIndex(1, 4, name="id")),
    ],
)
def test_an_index_with_a_name_is_a_column(index, tmp_path):
    write_deltalake(tmp_path, index(ROWS.to_pandas()))
    assert read(tmp_path).to_pylist() == ROWS.to_pylist()


FRAME = """
import datetime as dt, decimal, sys
import pandas as pd
frame = pd.DataFrame({
    "int": [1, 2, 3], "small": pd.array([1, None, 3], "Int16"), "float": [0.5, float("nan"), 2],
    "flag": [True, False, True], "maybe": [True, None, False], "text": ["a", None, "é"],
    "kind": pd.Categorical(["x", None, "x"]), "bytes": [b"\\0", None, b""], "none": [None] * 3,
    "time": pd.to_datetime(["1969-12-31 23:59:59.9999999", None, "2025-03-01"], format="mixed"),
    "zoned": pd.to_datetime(["2025-03-01 12:00+02:00", None, "2025-03-02 00:00+02:00"]),
    "autumn": pd.date_range("2024-10-27 00:30Z", periods=3, freq="h", unit="ns").tz_convert("CET"),
    "half": pd.Series([0.5, None, 2], dtype="float16"),
    "day": [dt.date(2025, 3, 1), None, dt.date(1, 1, 1)],
    "price": [decimal.Decimal("-10.5"), None, decimal.Decimal("0.25")],
}).iloc[::-1]
"""


def test_pyarrow_is_needed_only_for_its_own_types(tmp_path):
    script = f"""
import sys
sys.modules["pyarrow"] = None
{FRAME}
import json, fluvial
fluvial.write_deltalake("without", frame)
fluvial.write_deltalake("big-endian", frame[["int"]].astype(">i4"))
assert fluvial.DeltaTable("big-endian").scan().read_all()["int"].to_pylist() == [3, 2, 1]
table = fluvial.DeltaTable("without")
table.merge(frame, "false").when_matched_delete().execute()
table._repr_html_()
try:
    table.to_pandas()
except ImportError as error:
    counts = [len(table.scan().read_all()), len(table.to_polars().collect())]
    print(json.dumps([counts, len(table.get_add_actions()), str(error)]))
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    counts, files, message = json.loads(output)
    assert (counts, files) == ([3, 3], 1)
    assert "pip install pyarrow" in message
    made = {}
    exec(FRAME, made)
    write_deltalake(tmp_path / "with", made["frame"])
    tables = [DeltaTable(tmp_path / name).to_pyarrow_table() for name in ("with", "without")]
    assert tables[0].schema == tables[1].schema
    assert tables[0] == tables[1]
