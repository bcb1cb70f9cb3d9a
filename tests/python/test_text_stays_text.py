"""No value or name becomes a command to a terminal or a spreadsheet."""

import csv
import io
import os
import re

import pyarrow as pa
import pytest

from fluvial import CommitProperties, write_deltalake

ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b31m\r\b\u202e"
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
FORMULAS = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", "\n=1", "  =1", "＝1", '=A1,"x"']


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A table with them in every place that holds a user's text."""
    table = tmp_path_factory.mktemp("hostile") / "table"
    name = "c" + ESCAPES
    rows = pa.table({name: [ESCAPES], "p": [ESCAPES], "nested": [{name: [ESCAPES]}]})
    properties = {
        "delta.enableChangeDataFeed": "true",
        "delta.columnMapping.mode": "name",
        ESCAPES: ESCAPES,
    }
    write_deltalake(
        table,
        rows,
        partition_by="p",
        name=ESCAPES,
        description=ESCAPES,
        configuration=properties,
        commit_properties=CommitProperties(custom_metadata={"userMetadata": ESCAPES}),
    )
    (table / f"{ESCAPES}.parquet").touch()
    (table / f"{ESCAPES}.txt").touch()
    return table


@pytest.mark.parametrize(
    "arguments",
    [
        ["show"],
        ["show", "--format=vertical"],
        ["describe"],
        ["history"],
        ["files"],
        ["tail"],
        ["changes", "--from-version=0"],
        ["vacuum", "--retain-hours=0", "--force"],
        ["show", "--columns=missing"],
        ["show", "--where=CAST(p AS INT) = 1"],
        ["show", f"--where='{ESCAPES}' +"],
    ],
    ids=lambda arguments: ascii(" ".join(arguments)),
)
def test_terminal_escapes_are_shown_and_not_obeyed(fluvial, hostile, arguments):
    done = fluvial(arguments[0], hostile, *arguments[1:], check=False)
    assert "title" in done.stdout + done.stderr
    assert not CONTROLS.search(done.stdout + done.stderr)


@pytest.mark.parametrize(
    "statement", ["SELECT * FROM", "DESCRIBE", "SHOW TBLPROPERTIES", "SELECT p::INT FROM"]
)
def test_terminal_escapes_are_harmless_in_sql_too(fluvial, hostile, statement):
    done = fluvial("sql", "-c", f"{statement} delta.`{hostile}`", check=False)
    assert "title" in done.stdout + done.stderr
    assert not CONTROLS.search(done.stdout + done.stderr)


@pytest.mark.parametrize(("kind", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_an_export_can_make_formulas_inert(fluvial, tmp_path, kind, delimiter):
    texts = [*FORMULAS, "a=b", "plain", ""]
    write_deltalake(tmp_path, pa.table({"@name": texts, "number": [-1.5] * len(texts)}))

    def cells(*flags):
        text = fluvial("export", tmp_path, "-", "--format", kind, *flags).stdout
        return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))

    assert cells() == [["@name", "number"], *([text, "-1.5"] for text in texts)]
    marked = ["'" + text if text in FORMULAS else text for text in texts]
    assert cells("--inert-formulas") == [["'@name", "number"], *([text, "-1.5"] for text in marked)]


def test_sql_and_tail_can_too(fluvial, tmp_path):
    write_deltalake(tmp_path, pa.table({"a": ["=1"]}))
    for command in (["sql", "-c", f"FROM delta.`{tmp_path}`"], ["tail", tmp_path]):
        assert fluvial(*command, "--format=csv", "--inert-formulas").stdout == "a\n'=1\n"


def test_a_file_name_takes_one_line_of_utf8(fluvial, tmp_path):
    write_deltalake(tmp_path, pa.table({"a": [1]}))
    (tmp_path / os.fsdecode("é\n".encode() + b"\x9b\xe2\x80.parquet")).touch()
    listed = fluvial("vacuum", tmp_path, "--retain-hours=0", "--force").stdout
    assert listed == "é\\x0a\\x9b\\xe2\\x80.parquet\n"


def test_inert_formulas_are_refused_for_other_formats(fluvial, hostile, tmp_path):
    done = fluvial("export", hostile, tmp_path / "out.json", "--inert-formulas", check=False)
    assert "only for CSV and TSV" in done.stderr
    assert list(tmp_path.iterdir()) == []
