"""`fluvial ingest` on inputs that stand still while it runs."""

import gzip
import json
import zlib
from decimal import Decimal

import pytest
from deltalake import DeltaTable


class Ingester:
    """Ingests one growing file into an importer's table."""

    def __init__(self, importer):
        self.importer = importer
        self.file = importer.folder / "input"

    def __getattr__(self, name):
        return getattr(self.importer, name)

    def grow(self, content):
        with self.file.open("ab") as file:
            file.write(content.encode() if isinstance(content, str) else content)

    def ingest(self, content, *flags, check=True):
        self.grow(content)
        return self.run("ingest", self.table, self.file, "--app-id", "a", *flags, check=check)

    def pipe(self, content, *flags, check=True):
        return self.run("ingest", self.table, "--app-id", "a", *flags, input=content, check=check)

    def failure(self, content, *flags):
        done = self.ingest(content, *flags, check=False)
        assert done.returncode == 1, done.stdout + done.stderr
        return done.stderr


@pytest.fixture
def stream(importer):
    return Ingester(importer)


def lines(*ids):
    return "".join(f'{{"id": {number}}}\n' for number in ids)


def test_creates_the_table_and_commits_by_rows(stream):
    flags = ["--batch-rows", 2, "--partition-by", "p", "--property", "owner=me"]
    done = stream.ingest("id,p\n1,x\n\n2,y\n3,x\n4,y\n5,x\n", *flags)
    assert [line.split()[1] for line in done.stdout.splitlines()] == ["2", "2", "1"]
    metadata = DeltaTable(stream.table).metadata()
    assert (metadata.partition_columns, metadata.configuration) == (["p"], {"owner": "me"})
    assert "no new rows" in stream.ingest("", *flags).stdout
    assert sorted(stream.column("id")) == [1, 2, 3, 4, 5]


def test_commits_by_bytes(stream):
    assert stream.ingest(lines(*range(6)), "--batch-size", 20).stdout.count("Wrote 2 rows") == 3


def test_the_position_is_stored_as_documented(stream):
    text = b"id;day\n1;14.03.2025\n"
    stream.ingest(text + b"2;")
    log = (stream.table / "_delta_log" / f"{0:020}.json").read_text().splitlines()
    stored = {a["txn"]["appId"]: a["txn"]["version"] for a in map(json.loads, log) if "txn" in a}
    reading = (
        '{"format":"csv","encoding":"UTF-8","delimiter":";","skipRows":0,"firstRowEnd":7,'
        '"dateOrder":"dmy","source":"file"}'
    )
    assert stored == {
        "a": len(text),
        "a#ingest.lines": 2,
        "a#ingest.check": 1 << 32 | zlib.crc32(text + text),
        "a#ingest.reading" + reading: 1,
    }


def test_resumes_after_another_engine_has_written_a_checkpoint(stream):
    stream.ingest(lines(1, 2), "--batch-rows", 1)
    DeltaTable(stream.table).create_checkpoint()
    (stream.table / "_delta_log" / f"{0:020}.json").unlink()
    stream.ingest(lines(3))
    assert sorted(stream.column("id")) == [1, 2, 3]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_large_file_is_resumed_with_its_true_line_numbers(stream, encoding):
    text = "id,text\n" + "".join(f"{n},{'é' * 30}\n" for n in range(60_000))
    whole = (text + "60000,a\nbad,b\n").encode(encoding)
    cut = len(text.encode(encoding))
    stream.ingest(whole[:cut], "--batch-size", "1MB")
    assert "line 60003, column 1 ('id')" in stream.failure(whole[cut:])
    assert stream.column("id") == list(range(60_001))


def test_a_moved_or_copied_file_is_resumed(stream, fluvial):
    stream.ingest(lines(1))
    fluvial("ingest", stream.table, stream.put(lines(1, 2), "copy"), "--app-id", "a")
    assert stream.column("id") == [1, 2]


@pytest.mark.parametrize("other", ["", lines(1), lines(1, 3), lines(3, 2, 4), "id\n1\n" * 9])
def test_a_truncated_or_replaced_file_is_refused(stream, other):
    stream.ingest(lines(1, 2))
    stream.file.unlink()
    assert "truncated, rotated or replaced" in stream.failure(other)
    assert stream.column("id") == [1, 2]


def test_an_id_that_something_else_uses_is_refused(stream):
    stream.load("id\n1\n", "--app-id", "a", "--app-version", "3")
    assert "not as the position of an ingest" in stream.failure("id\n2\n")


def test_a_last_csv_line_waits_for_its_end_or_for_the_flag(stream):
    assert "line 3: 1 bytes wait" in stream.ingest("id\n1\n2").stderr
    stream.ingest("2", "--finished")
    stream.ingest("\r", "--finished", "--keep-empty-rows")
    stream.ingest("\n3", "--finished", "--keep-empty-rows")
    assert "line 4: the table has this row as it was" in stream.failure("3\n")
    assert stream.column("id") == [1, 22, 3]


def test_each_pipe_is_new_input_and_its_end_ends_its_last_line(stream):
    stream.pipe("id\n1\n2")
    stream.pipe(lines(1))
    assert stream.column("id") == [1, 2, 1]
    assert "several pipes" in stream.pipe("id\n1\n2", "--replay", check=False).stderr


def test_a_replayed_pipe_skips_what_the_table_has(stream):
    stream.pipe("id\n1\n")
    stream.pipe("id\n1\n2\n3", "--replay")
    stream.pipe("id\n1\n2\n33\n", "--replay")
    assert "does not start with" in stream.pipe("id\n1\n2\n44\n5\n", "--replay", check=False).stderr
    assert "give --replay" in stream.pipe("id\n1\n2\n33\n", check=False).stderr
    assert stream.column("id") == [1, 2, 33]


def test_what_the_first_rows_settle_holds_after_a_resume(stream):
    stream.ingest("Sales\n\nday;price;note\n14.03.2025;1,5;a\n")
    stream.ingest("03.04.2025;1.234;b,c,d,e\n")
    assert "line 6" in stream.failure("03.14.2025;1;c\n")
    assert stream.rows() == [
        {"day": "2025-03-14", "price": Decimal("1.5"), "note": "a"},
        {"day": "2025-04-03", "price": 1234, "note": "b,c,d,e"},
    ]
    for flags in (["--date-order", "mdy"], ["--decimal-point"], ["--delimiter", ","]):
        assert f"Leave out {flags[0]}" in stream.failure("", *flags)


def test_a_decimal_point_that_was_assumed_is_not_taken_back(stream):
    stream.ingest("id\tprice\n1\t1.234\n")
    assert "line 3" in stream.failure("2\t2,5\n3\t1.234\n")
    assert "with a decimal point" in stream.failure("", "--decimal-comma")
    assert stream.column("price") == [Decimal("1.234")]


def test_an_ambiguous_value_waits_for_its_flag(stream):
    stream.ingest("id,day\n1,2025-01-01\n")
    assert "--date-order" in stream.failure("2,03/04/2025\n")
    stream.ingest("", "--date-order", "mdy")
    stream.ingest("3,05/06/25\n")
    assert stream.column("day") == ["2025-01-01", "2025-03-04", "2025-05-06"]


def test_reading_flags_are_remembered(stream):
    flags = ["--no-header", "--encoding", "GBK", "--null", "-", "--trim", "--escape", "\\"]
    stream.ingest("1,中\n".encode("gbk"), *flags)
    stream.ingest('2, 文 \n3,-\n4,"\\""\n'.encode("gbk"))
    assert stream.column("_c1") == ["中", "文", None, '"']


def test_no_row_is_taken_for_a_title_or_a_footer(stream):
    assert "line 3: the row looks like totals" in stream.ingest("name,n\nx,1\nTotal,1\n").stderr
    stream.ingest("# remark,\n,\nname,n\nSum,2\n", "--batch-rows", 1)
    assert stream.column("name") == ["x", "Total", "# remark", "Sum"]


@pytest.mark.parametrize(
    "bad", ['{"id": "x"}', '{"id": 3', '{"id": 3, "new": 1}', '{"id": -1}', "\udcff", "[1]"]
)
def test_a_bad_record_stops_it_after_the_good_ones(stream, fluvial, bad):
    stream.ingest(lines(0))
    fluvial("sql", "-c", f"ALTER TABLE delta.`{stream.table}` ADD CONSTRAINT c CHECK (id >= 0)")
    text = lines(1, 2) + "\n" + bad + "\n" + lines(4, 5)
    message = stream.failure(text.encode(errors="surrogateescape"))
    assert "before line 5 are committed" in message
    assert "--skip-line 5" in message
    assert stream.column("id") == [0, 1, 2]
    stream.ingest("", "--skip-line", 5)
    assert stream.column("id") == [0, 1, 2, 4, 5]


def test_a_bad_record_of_several_lines_has_them_all_named(stream):
    stream.ingest("n,note\n1,a\n")
    assert "spans the lines 4 to 5" in stream.failure('\nbad,"see\n5,b"\n2,c\n')
    stream.ingest("", "--skip-line", 4, "--skip-line", 5)
    assert stream.column("n") == [1, 2]


def test_an_object_that_is_cut_short_is_reported_on_its_own_line(stream):
    assert "input, line 2, column" in stream.failure(lines(1) + '{"id": 2\n' + lines(3))


def test_a_first_line_in_brackets_is_no_array_and_can_be_left_out(stream):
    assert "--skip-line 1" in stream.failure("[INFO] started\n" + lines(1), "--format=json")
    stream.ingest("", "--format=json", "--skip-line", 1)
    assert stream.column("id") == [1]


def test_a_bad_record_of_a_pipe_says_what_to_send_again(stream):
    done = stream.pipe("a,b\n1,2\n3,4\n5\n6,7\n", check=False)
    assert done.returncode == 1
    assert "before line 4 are committed" in done.stderr
    assert stream.column("a") == [1, 3]


def test_a_record_beyond_the_limit_is_refused(stream):
    message = stream.failure('id,text\n1,a\n2,"' + "x" * (66 << 20), "--batch-seconds", 600)
    assert "line 3: the record is longer than 64 MiB" in message
    assert stream.column("id") == [1]


def test_new_columns_and_chosen_types(stream):
    flags = ["--batch-rows", 1, "--merge-schema", "--type", "price=double"]
    stream.ingest(lines(1) + '{"price": 2}\n{"id": 3, "tags": ["a"]}\n', *flags)
    assert stream.types() == {"id": "long", "price": "double", "tags": "array<string>"}


def test_a_missing_key_gets_its_default_whatever_is_in_its_batch(stream, fluvial):
    columns = "(id LONG, n LONG DEFAULT 7)"
    feature = "TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported')"
    fluvial("sql", "-c", f"CREATE TABLE delta.`{stream.table}` {columns} {feature}")
    stream.ingest(lines(1, 2) + '{"id": 3, "n": 1}\n{"id": 4, "n": null}\n' + lines(5))
    assert stream.column("n") == [7, 7, 1, None, 7]


@pytest.mark.parametrize(
    ("content", "flags", "remedy"),
    [
        (gzip.compress(b"id\n1\n", mtime=0), [], "zcat FILE"),
        ('[{"id": 1}]', [], "jq -c"),
        (b"PAR1\x15\n", [], "fluvial import"),
        ("id\n1\n", ["--skip-footer", 1], "--skip-footer needs the whole file"),
        (lines(1), ["--delimiter", ";"], "applies only to CSV"),
    ],
    ids=["gzip", "array", "parquet", "footer", "flag"],
)
def test_what_cannot_be_streamed_is_refused_by_name(stream, content, flags, remedy):
    assert remedy in stream.failure(content, *flags)
    assert not stream.table.exists()


@pytest.mark.parametrize("content", ["", "\n", "id,name\n", "Report\nid;name\n"])
def test_an_input_without_rows_makes_no_table(stream, content):
    assert "no new rows" in stream.ingest(content).stdout
    assert not stream.table.exists()


@pytest.mark.parametrize(
    "flags",
    [[], ["--app-id=a", "--batch-rows=0"], ["--app-id=a", "--batch-seconds=nan"]],
    ids=str,
)
def test_bad_usage(stream, fluvial, flags):
    assert fluvial("ingest", stream.table, *flags, check=False).returncode == 2
