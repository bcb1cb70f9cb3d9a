"""`fluvial tail`."""

import json
import select
import signal
import subprocess
from contextlib import contextmanager

import pytest


@pytest.fixture
def table(tmp_path):
    return tmp_path / "events"


@pytest.fixture
def append(fluvial, table):
    def run(*ids):
        rows = "id\n" + "".join(f"{number}\n" for number in ids)
        fluvial("import", table, "-", "--property=delta.enableChangeDataFeed=true", input=rows)

    run(1, 2)
    run(3)
    return run


@pytest.fixture
def offset(tmp_path):
    return tmp_path / "offset"


@pytest.fixture
def tail(fluvial, table, append):
    return lambda *flags, **options: fluvial("tail", table, "--format=csv", *flags, **options)


@contextmanager
def started(table, *flags):
    command = ["fluvial", "tail", table, "--format=csv", "--poll-millis=5", *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child
        finally:
            child.kill()


def test_batches_share_one_header_and_a_run_resumes_where_the_last_ended(tail, append, offset):
    flags = ["--from-version=0", "--max-files=1", "--offset-file", offset]
    assert tail(*flags).stdout == "id\n1\n2\n3\n"
    assert tail(*flags).stdout == ""
    append(4)
    assert tail(*flags, "--no-header").stdout == "4\n"
    assert json.loads(offset.read_text())["version"] == 3
    assert {path.name for path in offset.parent.iterdir()} == {"events", "offset", ".offset.lock"}


def test_a_file_that_is_appended_to_keeps_one_header(table, append, offset, tmp_path):
    for number in (4, 5):
        append(number)
        with (tmp_path / "out.csv").open("a") as out:
            flags = ["--format=csv", "--from-version=1", "--offset-file", offset]
            subprocess.run(["fluvial", "tail", table, *flags], stdout=out, check=True)
    assert (tmp_path / "out.csv").read_text() == "id\n3\n4\n5\n"


@pytest.fixture
def tail_into_file(table, offset, tmp_path):
    def run(*flags):
        with (tmp_path / "out").open("a") as out:
            command = ["fluvial", "tail", table, "--offset-file", offset, *flags]
            done = subprocess.run(command, stdout=out, stderr=subprocess.PIPE, check=False)
        assert bool(done.returncode) == bool(done.stderr)
        return done.stderr.decode()

    return run


@pytest.mark.parametrize(("kind", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_rows_are_not_appended_under_a_header_of_other_columns(
    fluvial, table, tail_into_file, tmp_path, kind, delimiter
):
    for _ in range(2):
        fluvial("import", table, "-", input='"a,""",b\n1,2\n')
        assert tail_into_file("--format", kind) == ""
    fluvial("sql", "-c", f"ALTER TABLE delta.`{table}` ALTER COLUMN b FIRST")
    fluvial("import", table, "-", input='"a,""",b\n1,2\n')
    assert "does not start with the header" in tail_into_file("--format", kind)
    assert tail_into_file("--format", kind, "--no-header") == ""
    rows = (tmp_path / "out").read_text().replace(delimiter, "|").splitlines()[1:]
    assert rows == ["1|2", "1|2", "2|1"]


def test_rows_are_not_appended_to_a_line_that_was_cut(append, tail_into_file, tmp_path):
    tail_into_file("--format=csv", "--from-version=1")
    append(456)
    (tmp_path / "out").write_text("id\n3\n45")
    assert "middle of a line" in tail_into_file("--format=csv")
    (tmp_path / "out").write_text("id\n3\n")
    assert tail_into_file("--format=csv") == ""
    assert (tmp_path / "out").read_text() == "id\n3\n456\n"


def test_an_offset_file_is_for_one_process_at_a_time(table, tail, offset):
    with started(table, "--follow", "--offset-file", offset) as child:
        assert child.stdout.readline() == "id\n"
        refused = tail("--offset-file", offset, check=False)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "another process" in refused.stderr
    tail("--offset-file", offset)


def test_the_latest_is_that_of_the_first_run(tail, append, offset):
    assert tail("--from-latest", "--offset-file", offset).stdout == ""
    append(4)
    assert tail("--from-latest", "--offset-file", offset).stdout == "id\n4\n"


def test_a_delete_stops_it_after_the_rows_before(fluvial, table, tail, append, offset):
    fluvial("delete", table, "--where", "id = 1")
    append(4)
    stopped = tail("--from-version=0", "--offset-file", offset, check=False)
    assert (stopped.returncode, stopped.stdout) == (1, "id\n1\n2\n3\n")
    assert "--skip-change-commits" in stopped.stderr
    assert tail("--skip-change-commits", "--offset-file", offset).stdout == "id\n4\n"
    changes = fluvial("tail", table, "--change-feed", "--from-version=2", "--format=json").stdout
    assert [(row["id"], row["_change_type"]) for row in map(json.loads, changes.splitlines())] == [
        (1, "delete"),
        (4, "insert"),
    ]


def test_following_prints_each_commit_until_a_signal(table, append):
    with started(table, "--follow", "--from-version=1") as child:
        assert [child.stdout.readline() for _ in range(2)] == ["id\n", "3\n"]
        append(4)
        assert child.stdout.readline() == "4\n"
        child.send_signal(signal.SIGINT)
        assert (child.wait(timeout=60), child.stdout.read()) == (130, "")


def test_following_an_idle_table_ends_when_the_reader_leaves(table, append):
    with started(table, "--follow", "--from-version=1") as child:
        assert child.stdout.readline() == "id\n"
        child.stdout.close()
        assert child.wait(timeout=60) == 0


@pytest.mark.parametrize("after_the_rows_are_in_it", [False, True])
def test_a_pipe_that_is_closed_unread_does_not_move_the_offset(
    table, tail, offset, after_the_rows_are_in_it
):
    with started(table, "--from-version=0", "--offset-file", offset) as child:
        if after_the_rows_are_in_it:
            assert select.select([child.stdout], [], [], 60)[0]
        child.stdout.close()
        assert child.wait(timeout=60) == 0
    assert tail("--offset-file", offset).stdout == "id\n1\n2\n3\n"


def test_a_full_disk_does_not_move_the_offset(table, tail, offset):
    with open("/dev/full", "w") as full:
        command = ["fluvial", "tail", table, "--from-version=1", "--offset-file", offset]
        assert subprocess.run(command, stdout=full, stderr=subprocess.PIPE, check=False).returncode
    assert tail("--offset-file", offset).stdout == "id\n3\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "is empty"), ("3\n", "not the offset"), ('{"format":2}', "Upgrade")],
)
def test_a_bad_offset_file_is_refused_and_kept(tail, offset, content, cause):
    offset.write_text(content)
    refused = tail("--offset-file", offset, check=False)
    assert (refused.returncode, refused.stdout, offset.read_text()) == (1, "", content)
    assert cause in refused.stderr


def test_an_offset_that_cannot_be_stored_is_found_before_any_row(tail, tmp_path):
    for path in (tmp_path, tmp_path / "missing" / "offset"):
        refused = tail("--offset-file", path, check=False)
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "offset file" in refused.stderr


def test_flags_that_contradict_each_other_are_bad_usage(tail):
    for flags in (
        ["--from-latest", "--from-version=0"],
        ["--change-feed", "--skip-change-commits"],
        ["--max-files=0"],
    ):
        assert tail(*flags, check=False).returncode == 2
