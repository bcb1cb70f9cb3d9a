"""The command line itself: usage, printing, terminals and signals."""

import contextlib
import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

COMMANDS = ["import", "show", "export", "history", "describe", "files", "checkpoint"]
MANY_ROWS = "n,text\n" + "".join(f"{n},row {n}\n" for n in range(100_000))


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_help_has_examples(fluvial, command: list[str]) -> None:
    assert f"Examples:\n  fluvial {''.join(command)}" in fluvial(*command, "--help").stdout


def test_prints_its_version(fluvial) -> None:
    assert fluvial("--version").stdout.startswith("fluvial 0.")


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("", "command"),
        ("shew t", "'shew'"),
        ("show", "TABLE"),
        ("show t --nope", "--nope"),
        ("show t --limit -1", "--limit"),
        ("show t --format xml", "table|"),
        ("show t --timestamp noon", "noon"),
        ("show t --columns a,,b", "--columns"),
        ("show t --version 0 --timestamp 2024-01-01", "not both"),
        ("show t --memory-budget lots", "--memory-budget"),
        ("import t", "FILE"),
        ("import t a.csv --property novalue", "NAME=VALUE"),
        ("import t a.csv --mode append --replace-where a=1", "--mode overwrite"),
        ("import t a.csv --merge-schema --overwrite-schema", "not both"),
        ("import t a.csv --decimal-comma --decimal-point", "not both"),
        ("import t a.csv --app-id job", "--app-version"),
    ],
)
def test_bad_usage_exits_2(fluvial, tmp_path: Path, line: str, named: str) -> None:
    result = fluvial(*line.split(), check=False, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert named in result.stderr


@pytest.mark.parametrize("line", ["show t", "history t", "import t missing.csv", "import t ."])
def test_failure_exits_1_and_creates_nothing(fluvial, tmp_path: Path, line: str) -> None:
    result = fluvial(*line.split(), check=False, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("error: ")
    assert not os.listdir(tmp_path)


def test_modes_replace_what_they_say(importer) -> None:
    def values() -> list[int]:
        return sorted(importer.column("n"))

    importer.load("p,n\na,1\nb,2\n", "--partition-by", "p", "--mode", "error")
    assert "already exists" in importer.refusal("p,n\na,3\n", "--mode", "error")
    importer.load("p,n\na,3\n", "--mode", "ignore")
    assert values() == [1, 2]
    importer.load("p,n\na,4\n", "--replace-where", "p = 'a'")
    assert values() == [2, 4]
    importer.load("p,n\nb,5\n", "--dynamic-partitions")
    assert values() == [4, 5]
    importer.load("p,n\nc,6\n", "--mode", "overwrite")
    assert values() == [6]
    importer.load("n\nx\n", "--overwrite-schema", "--partition-by", "")
    assert importer.rows() == [{"n": "x"}]
    assert importer.rows("--version", "1", "--columns", "N", "--where", "p = 'a'") == [{"n": 4}]


def test_flags_reach_the_commit(importer) -> None:
    flags = ["--app-id", "job", "--app-version", "1", "--user-metadata", "nightly"]
    flags += ["--property", "owner=a=b", "--property", "team=x"]
    importer.load("n\n1\n", *flags)
    importer.load("n\n1\n", *flags)
    commit = json.loads(importer.run("history", importer.table, "--format", "json").stdout)
    assert (commit["version"], commit["userMetadata"]) == (0, "nightly")
    detail = json.loads(importer.run("describe", importer.table, "--format", "json").stdout)
    assert detail["properties"] == {"owner": "a=b", "team": "x"}


def test_names_with_commas_go_in_backticks(importer) -> None:
    importer.load('"a,b",c d,e\n1,2,3\n')
    assert importer.rows("--columns", "c d , `a,b`") == [{"c d": 2, "a,b": 1}]


def test_tables_are_aligned_and_harmless(importer) -> None:
    importer.load('city,n,note\n北京,1,"a\nb"\nZoe\u0308,200,\x1b[2J\nNULL,,\n')
    assert importer.run("show", importer.table).stdout.splitlines() == [
        "city       n  note",
        "------  ----  -------",
        "北京       1  a\\nb",
        "Zoe\u0308      200  \\x1b[2J",
        '"NULL"  NULL  NULL',
    ]


def test_reports_fit_a_terminal(importer) -> None:
    importer.load("p,price\na,1.5\n", "--partition-by", "p")
    reports = {name: importer.run(name, importer.table).stdout for name in COMMANDS[3:]}
    assert "numOutputRows: 1" in reports["history"]
    assert "price  double" in reports["describe"]
    assert "min: {price: 1.5}" in reports["files"]
    assert "version 0" in reports["checkpoint"]
    assert max(len(line) for text in reports.values() for line in text.splitlines()) <= 130


def lines_on_a_terminal(*words: str | Path) -> list[str]:
    controller, terminal = pty.openpty()
    with subprocess.Popen(["fluvial", *words], stdout=terminal, stderr=terminal):
        os.close(terminal)
        output = b""
        with open(controller, "rb", buffering=0) as screen, contextlib.suppress(OSError):
            while True:  # Until the last writer closes it, which Linux reports as an error.
                output += screen.read(65536)
    return output.decode().splitlines()


def test_only_a_table_on_a_terminal_is_shortened(importer) -> None:
    importer.load(MANY_ROWS)
    lines = lines_on_a_terminal("show", importer.table)
    assert len(lines) == 103
    assert "--all" in lines[-1]
    assert len(lines_on_a_terminal("show", importer.table, "--all")) == 100_002
    assert len(lines_on_a_terminal("show", importer.table, "--format", "csv")) == 100_001
    assert importer.run("show", importer.table).stdout.count("\n") == 100_002


def start(*words: str | Path) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    return subprocess.Popen(["fluvial", *words], stdin=pipe, stdout=pipe, stderr=pipe)


def test_a_closed_pipe_is_quiet(importer) -> None:
    importer.load(MANY_ROWS)
    with start("show", importer.table) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("feeder_ends", [False, True])
def test_a_signal_stops_an_import_from_a_pipe(
    tmp_path: Path, number: int, feeder_ends: bool
) -> None:
    with start("import", tmp_path / "table", "-") as process:
        assert process.stdin
        # More than a pipe holds, so that the import is under way once this returns.
        process.stdin.write(MANY_ROWS.encode())
        process.stdin.flush()
        process.send_signal(number)
        if feeder_ends:
            process.stdin.close()
        assert process.wait() == 130
    assert not os.listdir(tmp_path)


def test_a_signal_stops_output_that_nobody_reads(importer) -> None:
    importer.load(MANY_ROWS)
    with start("export", importer.table, "-") as process:
        assert process.stdout
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
