"""CSV files as people save them give the table that a clean one does, or say why not."""

import gzip
from decimal import Decimal

import pytest

CLEAN = 'id,name,price\n1,Zoë,1234.5\n2,"Li, Wei",-0.25\n'
ROWS = [
    {"id": 1, "name": "Zoë", "price": Decimal("1234.5")},
    {"id": 2, "name": "Li, Wei", "price": Decimal("-0.25")},
]

SAME_TABLE: dict[str, str | bytes] = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-le without bom": CLEAN.encode("utf-16-le"),
    "utf-16-be without bom": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no final line end": CLEAN.rstrip(),
    "gzip under a plain name": gzip.compress(CLEAN.encode()),
    "semicolons": "id;name;price\n1;Zoë;1.234,5\n2;Li, Wei;-0,25\n",
    "tabs": "id\tname\tprice\n1\tZoë\t1234.5\n2\tLi, Wei\t-0.25\n",
    "pipes": "id|name|price\n1|Zoë|1234.5\n2|Li, Wei|-0.25\n",
    "sep line": "sep=^\nid^name^price\n1^Zoë^1234.5\n2^Li, Wei^-0.25\n",
    "all quoted": '"id","name","price"\n"1","Zoë","1,234.5"\n"2","Li, Wei","(0.25)"\n',
    "spaces after commas": 'id, name, price\n1, Zoë, 1234.5\n2, "Li, Wei", -0.25\n',
    "spaces after names": CLEAN.replace("id,name,price", "id ,name ,price "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": CLEAN.replace("price", "price,"),
    "trailing separators in the rows": CLEAN.replace("5\n", "5,\n"),
    "empty rows": "\n" + CLEAN.replace("\n2", "\n\n  \n,,\n2") + ",,\n\n",
    "title": "Sales report\n" + CLEAN,
    "padded title": "Sales report,,\n,,\n" + CLEAN,
    "title with a comma": "Sales, March\n\n" + CLEAN,
    "comments": "# Exported: 2024-01-01\n# By: a, b, c, d\n" + CLEAN,
    "title with a comma, adjoining": "Sales, March\n" + CLEAN,
    "title and spacer": 'Sales,,,\n,,,\nid,name,,price\n1,Zoë,,1234.5\n2,"Li, Wei",,-0.25\n',
    "title over a margin": "Sales,,,,\n,,,,\n,," + CLEAN.replace("\n", "\n,,", 2),
    "repeated header": CLEAN.replace("\n2", "\nid,name,price\n2"),
    "repeated header with bom": CLEAN.replace("\n2", '\n\ufeff"id","name","price"\n2'),
    "ctrl-z": CLEAN + "\x1a",
    "row of groups": "Who,,What\n" + CLEAN,
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_gives_the_same_table_when_creating_and_appending(importer, content: str | bytes) -> None:
    importer.load(content)
    assert importer.types() == {"id": "long", "name": "string", "price": "double"}
    importer.load(content)
    assert importer.rows() == ROWS + ROWS


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("GBK", "北京"), ("Windows-1252", "€ Zoë"), ("shift_jis", "表\\"), ("latin-1", "é")],
)
def test_other_encodings_are_refused_until_named(importer, encoding: str, text: str) -> None:
    content = f"n,text\n1,a\n2,{text}\n".encode(encoding)
    message = importer.refusal(content)
    assert "line 3, column 3" in message
    assert "--encoding" in message
    importer.load(content, "--encoding", encoding)
    assert importer.column("text") == ["a", text]


def test_bytes_outside_the_named_encoding_are_refused(importer) -> None:
    assert "line 3" in importer.refusal(b"a,b\n1,x\n2,\x81\n", "--encoding", "GBK")
    assert "no encoding 'nope'" in importer.refusal("a\n1\n", "--encoding", "nope")


def test_characters_survive_the_seams_of_a_long_encoded_file(importer) -> None:
    texts = [f"{n}𠀀北京" for n in range(100_000)]
    importer.load(("text\n" + "\n".join(texts)).encode("utf-16"))
    assert importer.column("text") == texts


def test_rows_that_are_left_out_are_mentioned(importer) -> None:
    notices = importer.load("Sales report\n" + CLEAN + ",,\n")
    assert "took line 2 for the header" in notices
    assert "left out 1 empty row, from line 5" in notices


def test_text_above_digits_is_data_where_the_table_has_text(importer) -> None:
    importer.load("a,b\nx,y\n")
    importer.load("a,b\n,kg\nx,1\n")
    assert importer.column("b") == ["y", "kg", "1"]


def test_a_tie_between_delimiters_is_mentioned(importer) -> None:
    assert "--delimiter" in importer.load("item;price, net\nnail;0,5\n")
    assert importer.rows() == [{"item": "nail", "price, net": 0.5}]


def test_empty_rows_can_be_kept(importer) -> None:
    importer.load("a\nx\n\ny\n", "--keep-empty-rows")
    assert importer.column("a") == ["x", None, "y"]


@pytest.mark.parametrize(
    ("content", "remedy", "flags", "rows"),
    [
        ("1,2.5\n2,3.5\n", "--no-header", [], [[1, 2.5], [2, 3.5]]),
        ("a,b\nx,1\nTotal,1\n", "--skip-footer", ["1"], [["x", 1]]),
        ("a,b\nx,1\nTotal,1\n", "--skip-footer", ["0"], [["x", 1], ["Total", 1]]),
        ("a,b\nx,1\nPage 1\n\n", "--skip-footer", ["1"], [["x", 1]]),
        ("Title,\nname,city\nAnn,Oslo\n", "--skip-rows", ["1"], [["Ann", "Oslo"]]),
        ("Report,2025\nid,n\n1,5\n", "--skip-rows", ["1"], [[1, 5]]),
        ("a,b,,\nx,y,c,d\nx,y,1,2\n", "--skip-rows", ["1"], [["x", "y", 1, 2]]),
        ("```csv\na,b\nx,1\n```\n", "--skip-rows", ["1", "--skip-footer", "1"], [["x", 1]]),
        ('a,b\n1,"a \\"b\\", \\\\"\n2,""\n', "--escape", ["\\"], [[1, 'a "b", \\'], [2, ""]]),
        ("a,b\n,kg\nx,1\n", "--skip-after-header", ["1"], [["x", 1]]),
        ("a,b\n,kg\nx,1\n", "--skip-after-header", ["0"], [[None, "kg"], ["x", "1"]]),
        ("Cities\nname,land\nRome,IT\n", "--skip-rows", ["1"], [["Rome", "IT"]]),
        ("name\nLi, Wei\nWu, Bo\n", "--delimiter", [";"], [["Li, Wei"], ["Wu, Bo"]]),
        ("price\n1,5\n2,5\n", "--delimiter", [";"], [[1.5], [2.5]]),
        ('a\tb\n1\t"Al" Y\n', "--no-quotes", [], [[1, '"Al" Y']]),
    ],
)
def test_a_doubtful_layout_is_refused_with_the_flag_that_settles_it(
    importer, content: str, remedy: str, flags: list[str], rows: list[list[object]]
) -> None:
    assert remedy in importer.refusal(content)
    importer.load(content, remedy, *flags)
    assert [list(row.values()) for row in importer.rows()] == rows


@pytest.mark.parametrize(
    ("content", "place"),
    [
        ('a,b\n"x\ny",1\n2\n', "in.csv, line 4, column 2"),
        ("a,b\r\n1,2\r\n1,2,3\r\n", "in.csv, line 3, column 3"),
        ("a,b\nx,y,z\nx,y,1\nx,y,z\n", "in.csv, line 2, column 3"),
        ("a,b\nx,y,z\nx,y,1\n", "in.csv, line 2, column 3"),
        ('a,b\n1,2\n3,"open\n4,5\n', "in.csv, line 3, column 2"),
        ('a,b\n"x\ny","open\n4,"5"\n', "in.csv, line 3, column 2"),
    ],
)
def test_a_bad_row_is_reported_with_its_place(importer, content: str, place: str) -> None:
    assert place in importer.refusal(content)


def test_lines_are_counted_and_rows_kept_across_blocks(importer) -> None:
    count = 150_000
    content = "n,text\r\n" + "".join(f'{n},"a,\r\n""b"" {n}"\r\n' for n in range(count))
    assert f"line {2 * count + 2}," in importer.refusal(content + "1,2,3\r\n")
    importer.load(content)
    assert importer.rows() == [{"n": n, "text": f'a,\r\n"b" {n}'} for n in range(count)]


def test_names_are_kept_as_typed_and_made_unique(importer) -> None:
    notices = importer.load(',Unit price (€),城市,a,A," b "\n0,1,2,3,4,5\n')
    assert list(importer.types()) == ["_c0", "Unit price (€)", "城市", "a", "A_2", " b "]
    assert "'A_2'" in notices


def test_a_header_of_years_is_a_header(importer) -> None:
    importer.load("land,2020,2021\nIT,1,2\n")
    assert importer.rows() == [{"land": "IT", "2020": 1, "2021": 2}]


def test_spaces_in_text_are_kept_unless_trimmed(importer) -> None:
    importer.load('n,a\n 1 , x \n2,""\n3,\n')
    importer.load('n,a\n4, x \n5," x "\n', "--trim")
    assert importer.column("a") == [" x ", "", None, "x", " x "]


def test_five_thousand_columns_import_and_more_than_the_limit_do_not(importer) -> None:
    def wide(count: int) -> str:
        return ",".join(f"c{n}" for n in range(count)) + "\n" + ",".join(map(str, range(count)))

    assert "more than 10000 columns" in importer.refusal(wide(10_001))
    importer.load(wide(5000))
    assert importer.rows() == [{f"c{n}": n for n in range(5000)}]


def test_a_long_value_imports_and_an_endless_one_does_not(importer) -> None:
    assert "line 2: the row is longer than 64 MiB" in importer.refusal('a,b\n1,"' + "x\n" * 2**26)
    importer.load("a,b\n1,x\n2," + "y" * 5_000_000 + "\n3,z\n")
    assert [len(text) for text in importer.column("b")] == [1, 5_000_000, 1]


@pytest.mark.parametrize(
    ("footer", "lines"),
    [
        ("Total,4,100%\n", 1),
        ("Total:,$3,\n", 1),
        ("Subtotal,4,\nTotal,4,\n", 2),
        ("Total (2 rows),11,\n", 1),
        ("Total,11,\n\nSource: ERP\n\n", 3),
    ],
)
def test_totals_are_refused_until_skipped(importer, footer: str, lines: int) -> None:
    content = "a,b,c\nx,1,2\n" + footer
    assert f"--skip-footer {lines} " in importer.refusal(content)
    assert f"--skip-footer {lines + 1} " in importer.refusal(
        content.rstrip() + "\nPage 1\n", "--skip-footer", "1"
    )
    importer.load(content, "--skip-footer", str(lines))
    assert importer.rows() == [{"a": "x", "b": 1, "c": 2}]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (
            "name,city,,\nAnn,Oslo,,\nBob,Rome,Rate,Limit\nCid,Bern,0.5,100\nDan,Kyiv,,\n",
            ["Ann", "Bob", "Cid", "Dan"],
        ),
        ("Sales report,,,,\n,,,,\nname,Q1,Q2,,\nAnn,1,2,,\nBob,3,4,,check\n", ["Ann", "Bob"]),
        ("Title,,\nname,2024,2025\nAnn,1,2\n", ["Ann"]),
    ],
)
def test_the_header_of_a_sheet_is_found(importer, content: str, names: list[str]) -> None:
    importer.load(content)
    assert importer.column("name") == names


def test_units_are_noticed_among_given_nulls(importer) -> None:
    assert "--skip-after-header" in importer.refusal("a,b\n-,kg\nx,1\ny,-\n", "--null", "-")


def test_a_utf8_file_keeps_its_text_under_another_encoding(importer) -> None:
    files = [importer.put("a\nZoë\n".encode(name), f"{name}.csv") for name in ("utf8", "cp1252")]
    result = importer.run("import", importer.table, *files, "--encoding", "Windows-1252")
    assert "utf8.csv is UTF-8" in result.stderr
    assert importer.column("a") == ["Zoë", "Zoë"]


def test_a_named_encoding_holds_where_utf8_fits_by_chance(importer) -> None:
    assert "valid UTF-8 too" in importer.load("a\n女\n".encode("GBK"), "--encoding", "GBK")
    assert importer.column("a") == ["女"]


def test_columns_without_a_header_are_named_by_position(importer) -> None:
    flags = ["--no-header", "--delimiter", "\\x01"]
    assert "'_c0', '_c1'" in importer.refusal("1\x012\n", *flags, "--type", "zip=string")
    assert "needs a header" in importer.refusal("1\x012\n", *flags, "--skip-after-header", "1")
    importer.load("1\x012\n", *flags, "--type", "_c1=string")
    assert importer.rows() == [{"_c0": 1, "_c1": "2"}]


def test_latin1_is_read_as_windows_writes_it(importer) -> None:
    importer.load("a\n€é\n".encode("cp1252"), "--encoding", "latin1")
    assert importer.column("a") == ["€é"]
