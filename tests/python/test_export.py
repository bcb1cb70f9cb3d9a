"""Exports hold every value exactly, and appear whole or not at all."""

import csv
import datetime
import gzip
import json
import os
import stat
import subprocess
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

MOMENT = datetime.datetime(1969, 12, 31, 23, 59, 59, 999999)
EVERY_TYPE = pa.table(
    {
        "flag": [True, False, None, None],
        "small": pa.array([-128, 127, 0, None], pa.int8()),
        "big": [-(2**63), 2**63 - 1, 0, None],
        "single": pa.array([0.1, 3e38, float("-inf"), None], pa.float32()),
        "double": [1.125, 5e-324, 1e22, None],
        "exact": pa.array(
            [Decimal("1" * 30 + ".5"), Decimal("-0.01"), 0, None], pa.decimal128(38, 2)
        ),
        "text": ["", ' a,"b"\r\n\t;', "NA", None],
        "bytes": [b"", b"\0\xff", b"4", None],
        "day": [datetime.date.min, datetime.date.max, MOMENT.date(), None],
        "zoned": pa.array([MOMENT, None, None, None], pa.timestamp("us", "UTC")),
        "local": pa.array([MOMENT, None, None, None], pa.timestamp("us")),
        "list": [["", None, "x"], [], None, None],
        "map": pa.array([{1: "a", 2: None}, {}, None, None], pa.map_(pa.int32(), pa.string())),
        "struct": [{"a": 1.5, "b": MOMENT}, {"a": None, "b": None}, None, None],
    }
)


@pytest.fixture
def table(tmp_path: Path) -> Path:
    write_deltalake(tmp_path / "table", EVERY_TYPE)
    return tmp_path / "table"


@pytest.mark.parametrize(
    "name", ["csv", "tsv", "json", "jsonl", "parquet", "arrow", "csv.gz", "JSONL.ZST", "arrow.zst"]
)
def test_an_export_imports_back_to_the_same_values(fluvial, table: Path, name: str) -> None:
    out = table.with_name(f"out.{name}")
    assert fluvial("export", table, out).stdout == f"Wrote 4 rows to {out}.\n"
    fluvial("import", table, out, "--mode", "overwrite")
    assert pa.table(DeltaTable(table).scan()).to_pylist() == EVERY_TYPE.to_pylist()


def test_other_programs_read_the_exports(fluvial, table: Path, tmp_path: Path) -> None:
    for name in ("out.parquet", "out.arrow", "out.json", "out.csv.gz"):
        fluvial("export", table, tmp_path / name)
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == EVERY_TYPE.to_pylist()
    assert pa.ipc.open_file(tmp_path / "out.arrow").read_all().to_pylist() == EVERY_TYPE.to_pylist()
    with gzip.open(tmp_path / "out.csv.gz", "rt", newline="") as text:
        assert [row["text"] for row in csv.DictReader(text)] == ["", ' a,"b"\r\n\t;', "NA", ""]
    rows = json.loads((tmp_path / "out.json").read_text(), parse_float=Decimal)
    assert rows[0]["exact"] == EVERY_TYPE["exact"][0].as_py()
    assert rows[0]["zoned"] == "1969-12-31T23:59:59.999999Z"
    assert rows[0]["map"] == {"1": "a", "2": None}
    assert rows[2]["single"] == "-Infinity"


@pytest.mark.parametrize("name", ["csv", "jsonl", "parquet", "arrow"])
def test_variants_import_back_as_variants(fluvial, tmp_path: Path, name: str) -> None:
    rows = '{"n":1,"v":{"a":[1,2.50,"x"]}}\n{"n":2,"v":"text"}\n{"n":3,"v":null}\n'
    fluvial("import", "t", "-", "--type", "v=variant", input=rows, cwd=tmp_path)
    fluvial("export", "t", f"out.{name}", cwd=tmp_path)
    fluvial("import", "t", f"out.{name}", cwd=tmp_path)
    assert fluvial("show", "t", "--format", "json", cwd=tmp_path).stdout == rows * 2


@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", "big\n"), ("a.json", "[\n]\n"), ("a.jsonl", "")]
)
def test_no_rows_make_a_valid_file(fluvial, table: Path, name: str, text: str) -> None:
    fluvial("export", table, table.with_name(name), "--columns", "big", "--where", "big = 5")
    assert table.with_name(name).read_text() == text


def test_a_failed_export_leaves_the_old_file(fluvial, table: Path, tmp_path: Path) -> None:
    out = tmp_path / "out.csv"
    out.write_text("old")
    next(table.glob("*.parquet")).write_bytes(b"damaged")
    assert fluvial("export", table, out, check=False).returncode == 1
    assert out.read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["out.csv", "table"]


def test_replacing_keeps_links_and_permissions(fluvial, table: Path, tmp_path: Path) -> None:
    target = tmp_path / "private.csv"
    target.touch(mode=0o600)
    (tmp_path / "link.csv").symlink_to(target)
    fluvial("export", table, tmp_path / "link.csv", "--columns", "small", "--limit", "1")
    assert target.read_text() == "small\n-128\n"
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_a_named_pipe_is_written_to(table: Path, tmp_path: Path) -> None:
    pipe = tmp_path / "pipe.csv"
    os.mkfifo(pipe)
    with subprocess.Popen(["fluvial", "export", table, pipe, "--columns", "small"]) as process:
        assert pipe.read_text() == 'small\n-128\n127\n0\n""\n'
    assert process.returncode == 0
    assert pipe.is_fifo()


@pytest.mark.parametrize("kind", ["csv", "parquet", "arrow"])
def test_a_full_disk_is_an_error(table: Path, kind: str) -> None:
    with Path("/dev/full").open("wb") as full:
        command: list[str | Path] = ["fluvial", "export", table, "-", "--format", kind]
        result = subprocess.run(
            command, stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert result.returncode == 1
    assert "No space left" in result.stderr


def test_an_unknown_extension_is_refused(fluvial, table: Path) -> None:
    assert "--format" in fluvial("export", table, table.with_name("a.xlsx"), check=False).stderr
    assert not table.with_name("a.xlsx").exists()


@pytest.mark.parametrize(
    ("name", "number"), [("/dev/fd/1", 1), ("/dev/stderr", 2), ("/dev/fd/7", 7)]
)
def test_a_redirected_file_is_appended_to(table: Path, name: str, number: int) -> None:
    log = table.with_name("out.log")
    log.write_text("old\n")
    script = f'fluvial export "$1" {name} --format csv --columns small --limit 1 {number}>> "$2"'
    subprocess.run(["bash", "-c", script, "-", table, log], check=True)
    assert log.read_text() == "old\nsmall\n-128\n"


def test_a_column_is_exported_only_once(fluvial, table: Path) -> None:
    assert "twice" in fluvial("export", table, "-", "--columns", "big,BIG", check=False).stderr
