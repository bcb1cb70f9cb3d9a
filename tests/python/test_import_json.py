"""JSON arrays and JSON Lines."""

import json
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import write_deltalake

ROWS = [
    {
        "id": 1,
        "text": 'Zoë 👩 "}{\\',
        "tags": ["a"],
        "at": {"day": "2024-03-04", "x": [{"y": 0.5}]},
    },
    {"id": 2, "text": None, "tags": [], "at": None},
]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)

SAME_TABLE: dict[str, str | bytes] = {
    "lines": LINES,
    "array": json.dumps(ROWS, ensure_ascii=False),
    "indented array": json.dumps(ROWS, indent=2),
    "indented objects": "".join(json.dumps(row, indent=2) for row in ROWS),
    "blank lines and crlf": LINES.replace("\n", "\r\n \r\n"),
    "utf-16": LINES.encode("utf-16"),
    "keys missing or in another order": json.dumps([ROWS[0], {"tags": [], "ID": 2}]),
}


@pytest.mark.parametrize("name", ["in.json", "in.JSONL", "in.txt"])
@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_gives_the_same_table(importer, content: str | bytes, name: str) -> None:
    importer.load(content, name=name)
    assert importer.rows() == ROWS


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (["1", "2.5", "NaN", '"-Infinity"'], "double", [1, 2.5, "NaN", "-Infinity"]),
        (["9223372036854775807"], "long", [2**63 - 1]),
        (["12345678901234567890", "1"], "string", ["12345678901234567890", "1"]),
        (["12345678901234567.89"], "decimal(38,2)", [Decimal("12345678901234567.89")]),
        (['"1"', '"true"'], "string", ["1", "true"]),
        (["1.50", '"x"', '{"a": [1, "b c"]}'], "string", ["1.50", "x", '{"a":[1,"b c"]}']),
        (['"2024-03-04T01:00:00Z"', '""'], "timestamp", ["2024-03-04T01:00:00Z", None]),
        (["null"], "string", [None]),
        (["{}"], "string", ["{}"]),
        (["[]", "[null]"], "array<string>", [[], [None]]),
        (["[[1]]", "[[2.5], null]"], "array<array<double>>", [[[1]], [[2.5], None]]),
        (['{"a": 1}', "{}", "null"], "struct<a: long>", [{"a": 1}, {"a": None}, None]),
    ],
)
def test_infers(importer, values: list[str], kind: str, expected: list[object]) -> None:
    importer.load("".join(f'{{"k": 0, "v": {value}}}\n' for value in values), name="in.jsonl")
    assert (importer.types()["v"], importer.column("v")) == (kind, expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n{"é": 2,}\n', "line 2, column 9: expected a key"),
        ('{"a": 1}\n{"a": 2\n{"a": 3}\n', "line 3, column 1: expected ',' or '}'"),
        ('[{"a": 1},\n{"a": 2}', "cut short"),
        ('[{"a": 1}]\n[{"a": 2}]', "line 2, column 1: expected nothing after the array"),
        ('// note\n{"a": 1}', "comments"),
        ("[1, 2]", "an object"),
        ('{"a": 1, "A": 2}', "'A' twice"),
        ('{"a": "\\ud800"}', "surrogate"),
        ('{"a": 01}', "line 1, column 8"),
        ('{"a":' * 100_000, "more than 64 levels"),
        ("".join(f'{{"k{n}": 1}}\n' for n in range(10_001)), "more than 10000 columns"),
        ("[]", "no columns"),
    ],
    ids=lambda text: text[:30],
)
def test_refuses_malformed_json(importer, content: str, message: str) -> None:
    assert message in importer.refusal(content, name="in.json")


def test_a_long_array_is_read_in_blocks_to_its_late_key(importer) -> None:
    rows = [{"n": n, "text": '"}]\\'} for n in range(100_000)]
    importer.load(json.dumps([*rows, {"late": True}]), name="in.json")
    assert importer.column("n") == [*range(100_000), None]
    assert importer.rows("--where", "late") == [{"n": None, "text": None, "late": True}]


def test_the_table_guides_an_append(importer) -> None:
    schema = pa.schema(
        {
            "n": pa.int16(),
            "code": pa.string(),
            "scores": pa.map_(pa.int32(), pa.decimal128(20, 2)),
            "inner": pa.struct({"raw": pa.binary(), "b": pa.int8()}),
        }
    )
    write_deltalake(importer.table, schema.empty_table())
    row = '{"n": "12", "code": 7, "scores": {"1": 123456789012345678.9}, "inner": {"RAW": "AP8="}}'
    importer.load(row, name="in.json")
    assert importer.rows() == [
        {
            "n": 12,
            "code": "7",
            "scores": {"1": Decimal("123456789012345678.90")},
            "inner": {"raw": "AP8=", "b": None},
        }
    ]
    message = importer.refusal('{"n": 1}\n{"inner": {"b": 1.5}}', name="in.json")
    assert "line 2, column 17 ('inner.b'): '1.5'" in message


def test_a_new_nested_key_needs_merge_schema(importer) -> None:
    importer.load('{"s": [{"a": 1}]}', name="in.json")
    assert "b'" in importer.refusal('{"s": [{"b": true}]}', name="in.json")
    importer.load('{"s": [{"b": true}]}', "--merge-schema", name="in.json")
    assert importer.column("s") == [[{"a": 1, "b": None}], [{"a": None, "b": True}]]


def test_objects_can_be_maps_or_variants(importer) -> None:
    row = {"m": {"a": 1, "A": 2}, "v": {"x": [1, "two", None]}}
    flags = ["--type", "m=map<string,int>", "--type", "v=variant"]
    importer.load(json.dumps(row), *flags, name="in.json")
    assert importer.types() == {"m": "map<string, integer>", "v": "variant"}
    assert importer.rows() == [row]


def test_nested_fields_can_be_typed(importer) -> None:
    flags = ["--type", "at.zip=string", "--type", "all.element.n=short"]
    importer.load('{"at": {"x": 1, "zip": 10001}, "all": [{"n": "2"}]}', *flags, name="in.json")
    assert importer.rows() == [{"at": {"x": 1, "zip": "10001"}, "all": [{"n": 2}]}]


def test_a_number_can_mean_null(importer) -> None:
    importer.load('{"n": -999.9}\n{"n": 1}', "--null=-999.9", name="in.json")
    assert (importer.types()["n"], importer.column("n")) == ("long", [None, 1])


def test_joined_files_may_each_have_a_byte_order_mark(importer) -> None:
    importer.load('\ufeff{"n": 1}\n' * 2 + "\x1a", name="in.jsonl")
    assert importer.column("n") == [1, 1]


@pytest.mark.parametrize("flag", ["--skip-rows=1", "--skip-footer=1", "--trim"])
def test_flags_for_csv_are_refused(importer, flag: str) -> None:
    assert "applies only to CSV" in importer.refusal('{"n": 1}', flag, name="in.json")
