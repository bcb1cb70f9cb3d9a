"""Compression, pipes, columnar files, and several files at once."""

import datetime
import gzip
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

CSV = b"n,text\n" + b"".join(b"%d,row %d\n" % (n, n) for n in range(2000))
TABLE = pa.table({"n": [1, 2]})


def compress(extension: str, content: bytes) -> bytes:
    if extension == "gz":
        return gzip.compress(content)
    return bytes(pa.compress(content, "zstd", asbytes=True))


def serialize(table: pa.Table, kind: str, **options: bool) -> bytes:
    sink = pa.BufferOutputStream()
    if kind == "parquet":
        pq.write_table(table, sink, **options)
    else:
        with (pa.ipc.new_file if kind == "arrow" else pa.ipc.new_stream)(sink, table.schema) as out:
            out.write(table)
    return bytes(sink.getvalue())


@pytest.mark.parametrize("extension", ["gz", "zst"])
def test_every_member_of_a_compressed_file_is_read(importer, extension: str) -> None:
    content = b"".join(compress(extension, part) for part in (CSV[:1000], b"", CSV[1000:]))
    importer.load(content, name=f"IN.CSV.{extension.upper()}")
    assert importer.column("n") == list(range(2000))


@pytest.mark.parametrize("extension", ["gz", "zst"])
@pytest.mark.parametrize("missing", [1, 8, 1000])
def test_a_truncated_compressed_file_is_refused(importer, extension: str, missing: int) -> None:
    content = compress(extension, CSV)[:-missing]
    assert "cut short" in importer.refusal(content, name=f"in.csv.{extension}")


@pytest.mark.parametrize(
    "content",
    [
        b"n\n1\n2\n",
        b'{"n": 1}\n{"n": 2}\n',
        gzip.compress(b'[{"n": 1}, {"n": 2}]'),
        serialize(TABLE, "parquet"),
        gzip.compress(serialize(TABLE, "parquet")),
        serialize(TABLE, "arrow"),
        serialize(TABLE, "stream"),
    ],
    ids=["csv", "jsonl", "json.gz", "parquet", "parquet.gz", "arrow", "arrow stream"],
)
def test_a_pipe_is_known_by_its_content(importer, content: bytes) -> None:
    subprocess.run(["fluvial", "import", importer.table, "-"], input=content, check=True)
    assert importer.column("n") == [1, 2]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"", "in.csv", "is empty"),
        (b"\n\n", "in.csv", "no rows"),
        (b"PK\3\4....", "in.xlsx", "Excel"),
        (serialize(TABLE, "parquet")[:-9], "in.parquet", "in.parquet is damaged"),
        (serialize(TABLE, "arrow")[:-9], "in.arrow", "in.arrow is damaged"),
    ],
    ids=["empty", "blank", "xlsx", "parquet", "arrow"],
)
def test_a_failed_export_does_not_overwrite_a_table(
    importer, content: bytes, name: str, message: str
) -> None:
    importer.load("n\n1\n")
    assert message in importer.refusal(content, "--mode", "overwrite", name=name)


def test_int96_times_outside_the_range_of_nanoseconds_survive(importer) -> None:
    time = datetime.datetime(9999, 12, 31, 1, 2, 3, 456789)
    times = pa.array([{"k": [time]}], pa.map_(pa.string(), pa.list_(pa.timestamp("us"))))
    table = pa.table({"at": [time], "nested": [{"times": [time]}], "map": times})
    content = serialize(table, "parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    importer.load(content, name="in.parquet")
    text = "9999-12-31T01:02:03.456789Z"
    assert importer.rows() == [{"at": text, "nested": {"times": [text]}, "map": {"k": [text]}}]


def test_several_files_make_one_version(importer) -> None:
    files = [
        importer.put("id,price\n1,2\n", "a.csv"),
        importer.put("PRICE;Id\n2,5;2\n", "b.csv"),
        importer.put('{"id": 3, "note": "x"}', "c.json"),
        importer.put(serialize(pa.table({"ID": pa.array([4], pa.int8())}), "arrow"), "d.arrow"),
        importer.put(serialize(pa.table({"id": [2**40]}), "parquet"), "e.parquet"),
    ]
    assert "as version 0" in importer.run("import", importer.table, *files).stdout
    assert [list(row.values()) for row in importer.rows()] == [
        [1, 2, None],
        [2, 2.5, None],
        [3, None, "x"],
        [4, None, None],
        [2**40, None, None],
    ]


def test_a_fault_in_the_last_file_names_it_and_commits_nothing(importer) -> None:
    importer.load("n\n1\n")
    first = importer.put("n\n2\n", "first.csv")
    last = importer.put("n\nx\n", "last.csv")
    result = importer.run("import", importer.table, first, last, check=False)
    assert "last.csv, line 2" in result.stderr
    assert importer.column("n") == [1]


def test_many_files_need_few_descriptors(importer) -> None:
    files = [importer.put(f"n\n{n}\n", f"{n}.csv") for n in range(300)]
    command = ["bash", "-c", 'ulimit -n 40; exec fluvial import "$@"', "-"]
    subprocess.run([*command, importer.table, *files], check=True)
    assert importer.column("n") == list(range(300))


def parquet(**columns: object) -> bytes:
    return serialize(pa.table(columns), "parquet")


def test_a_columnar_file_is_appended_by_the_rules_of_text(importer) -> None:
    importer.load("unit_price,at,note\n1,2024-01-01T00:00:00Z,x\n")
    at = datetime.datetime(2024, 3, 4, 1)
    content = parquet(**{"unit price": [2.0**62, None], "at": [at, None]})
    assert "has no column 'note'" in importer.load(content, name="in.parquet")
    assert importer.column("unit_price") == [1, 2**62, None]
    assert importer.column("at")[1] == "2024-03-04T01:00:00Z"
    message = importer.refusal(parquet(unit_price=[1.0, 2.5]), name="in.parquet")
    assert "in.parquet: row 2 ('unit_price'): '2.5'" in message
    assert "--type 'note=string'" in importer.refusal(parquet(note=[1.0]), name="in.parquet")


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (pa.array([7]), "string", "7"),
        (pa.array([b"ab"]), "string", "ab"),
        (pa.array(["14 Mar 2025"]), "date", "2025-03-14"),
        (pa.array([1001], pa.timestamp("ns")), "timestamp", "1970-01-01T00:00:00.000001Z"),
        (pa.array([datetime.time(1, 2, 3)]), "string", "01:02:03.000000"),
        (pa.array([5], pa.duration("s")), "long", 5),
    ],
)
def test_a_columnar_file_takes_the_chosen_type(
    importer, values: pa.Array, kind: str, expected: object
) -> None:
    importer.load(parquet(v=values), "--type", f"v={kind}", name="in.parquet")
    assert (importer.types()["v"], importer.column("v")) == (kind, [expected])


def test_a_time_of_day_names_the_flag_that_imports_it(importer) -> None:
    assert "--type 't=string'" in importer.refusal(parquet(t=[datetime.time(1)]), name="in.parquet")


def test_columnar_files_may_differ_in_their_types(importer) -> None:
    long, double, text = (importer.put(parquet(n=[n]), f"{n}.parquet") for n in (1, 2.5, "x"))
    result = importer.run("import", importer.table, long, text, check=False)
    assert "long in another file" in result.stderr
    importer.run("import", importer.table, long, double)
    assert importer.column("n") == [1, 2.5]


def test_partition_folders_are_mentioned_or_read(importer) -> None:
    files = []
    for folder in ("year=2024/region=a%2Fb", "year=2025/region=__HIVE_DEFAULT_PARTITION__"):
        (importer.folder / "hive" / folder).mkdir(parents=True)
        files.append(importer.put(parquet(n=[1]), f"hive/{folder}/part.parquet"))
    result = importer.run("import", importer.table, importer.folder / "hive", check=False)
    assert "hive/*/*/*.parquet --partition-folders" in result.stderr
    assert "--partition-folders" in importer.run("import", importer.folder / "flat", *files).stderr
    importer.run("import", importer.table, *files, "--partition-folders")
    assert importer.rows() == [
        {"n": 1, "year": 2024, "region": "a/b"},
        {"n": 1, "year": 2025, "region": None},
    ]


def test_a_forgotten_table_is_pointed_out(importer) -> None:
    result = importer.run("import", importer.put(CSV, "a.csv"), importer.put(CSV), check=False)
    assert "a.csv is a file, not a table" in result.stderr
