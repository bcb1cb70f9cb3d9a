"""What is far beyond real use is refused in little memory, and what is merely large works."""

import json
import subprocess

import pyarrow as pa
import pytest

from fluvial import DeltaTable, write_deltalake

MAX_MEMORY_KIB = 1 << 20
MAX_CPU_SECONDS = 30
MILLION = 10**6


def capped(*arguments):
    """The caps end the process with a signal or another error, which fails the test."""
    script = f'ulimit -d {MAX_MEMORY_KIB} -t {MAX_CPU_SECONDS} && exec fluvial "$@" --threads=2'
    command = ["bash", "-c", script, "-", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def table(tmp_path):
    write_deltalake(tmp_path / "table", pa.table({"id": range(10), "s": list("abcdefghij")}))
    return tmp_path / "table"


def require_refusal(done, table, words):
    assert done.returncode == 1, done.stderr[:1000]
    assert words in done.stderr
    assert len(done.stderr) < 2000
    assert DeltaTable(table).version() == 0


STATEMENTS = {
    "brackets": (lambda: "DELETE FROM {} WHERE " + "(" * MILLION + "true" + ")" * MILLION, "256"),
    "operators": (lambda: "DELETE FROM {} WHERE 1 = id" + " + 1" * (MILLION // 4), "256"),
    "negations": (lambda: "DELETE FROM {} WHERE " + "NOT " * MILLION + "true", "256"),
    "terms": (lambda: "DELETE FROM {} WHERE id IN (" + "1," * (30 * MILLION) + "1)", "4,000,000"),
    "a query's brackets": (
        lambda: "SELECT " + "(" * MILLION + "1" + ")" * MILLION + " FROM {}",
        "256",
    ),
    "a statement's length": (
        lambda: "DELETE FROM {} WHERE s = '" + "x" * (70 * MILLION) + "'",
        "64 MiB",
    ),
    "types": (
        lambda: "ALTER TABLE {} ADD COLUMN a " + "ARRAY<" * 100_000 + "INT" + ">" * 100_000,
        "64",
    ),
    "columns": (
        lambda: (
            "ALTER TABLE {} ADD COLUMNS (" + ",".join(f"c{i} INT" for i in range(200_000)) + ")"
        ),
        "20,000",
    ),
    "a new table's columns": (
        lambda: "REPLACE TABLE {} (" + ",".join(f"c{i} INT" for i in range(200_000)) + ")",
        "20,000",
    ),
}


@pytest.mark.parametrize("name", STATEMENTS)
def test_a_statement_past_a_limit_is_refused(table, tmp_path, name):
    make, words = STATEMENTS[name]
    (tmp_path / "script.sql").write_text(make().format(f"delta.`{table}`"))
    require_refusal(capped("sql", "-f", tmp_path / "script.sql"), table, words)


FILES = {
    "a long row.csv": (lambda: "id,s\n1,a\n2," + "x" * (200 * MILLION), "64 MiB"),
    "an open quote.csv": (lambda: 'id,s\n1,a\n2,"' + "x\n" * (100 * MILLION), "64 MiB"),
    "a long header.csv": (lambda: "c," * (50 * MILLION), "2 MiB"),
    "columns.csv": (lambda: ",".join(f"c{i}" for i in range(50_000)) + "\n", "10000"),
    "a long line.jsonl": (lambda: '{"s":"' + "x" * (200 * MILLION) + '"}', "64 MiB"),
    "nesting.jsonl": (lambda: '{"a":' + "[" * MILLION + "]" * MILLION + "}", "64"),
    "columns.jsonl": (lambda: "".join(f'{{"c{i}":1}}\n' for i in range(MILLION)), "10000"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit_is_refused(table, tmp_path, name):
    make, words = FILES[name]
    (tmp_path / name).write_text(make())
    done = capped("import", table, tmp_path / name, "--merge-schema")
    (tmp_path / name).unlink()
    require_refusal(done, table, words)


@pytest.mark.parametrize("action", ["commitInfo", "add"])
def test_a_commit_that_is_nested_too_deeply_is_refused(table, action):
    commit = table / f"_delta_log/{1:020}.json"
    commit.write_text(f'{{"{action}":{{"x":' + "[" * MILLION + "]" * MILLION + "}}\n")
    done = capped("show", table)
    assert done.returncode == 1
    assert commit.name in done.stderr


def test_a_list_of_100_000_values_works(table, tmp_path):
    numbers = ",".join(map(str, range(5, 100_005)))
    texts = ",".join(f"'{letter}{i or ''}'" for letter in "ab" for i in range(50_000))
    (tmp_path / "script.sql").write_text(f"""
        DELETE FROM delta.`{table}` WHERE id IN ({numbers});
        UPDATE delta.`{table}` SET id = -1 WHERE s IN ({texts});
        SELECT sum(id) AS total FROM delta.`{table}` WHERE id NOT IN ({numbers})""")
    done = capped("sql", "-f", tmp_path / "script.sql", "--format=csv")
    assert done.stdout.endswith("total\n7\n"), done.stderr


def test_another_writers_wider_table_can_be_altered_but_not_widened(fluvial, tmp_path):
    fluvial("import", tmp_path, "-", input="a\n1\n")
    commit = (tmp_path / f"_delta_log/{0:020}.json").read_text().splitlines()
    action = next(json.loads(line) for line in commit if line.startswith('{"metaData"'))
    fields = [{"name": f"c{i}", "type": "long", "nullable": True} for i in range(20_005)]
    action["metaData"]["schemaString"] = json.dumps({"type": "struct", "fields": fields})
    (tmp_path / f"_delta_log/{1:020}.json").write_text(json.dumps(action))
    alter = f"ALTER TABLE delta.`{tmp_path}`"
    fluvial("sql", "-c", f"{alter} SET TBLPROPERTIES ('a' = 'b')")
    assert "20,000" in fluvial("sql", "-c", f"{alter} ADD COLUMN z INT", check=False).stderr


def test_5_000_columns_work(tmp_path):
    names = [f"c{i}" for i in range(5000)]
    lines = [names, *([str(row + i) for i in range(5000)] for row in range(20))]
    (tmp_path / "wide.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    table = tmp_path / "wide"
    for arguments in (
        ["import", table, tmp_path / "wide.csv"],
        ["merge", table, tmp_path / "wide.csv", "--on=c0"],
        ["update", table, "--set=c4999=0", "--where=c0=3"],
        ["delete", table, "--where=c1 > 4"],
        ["checkpoint", table],
        ["verify", table],
        ["show", table, "--where=c4999=0", "--format=json"],
    ):
        done = capped(*arguments)
        assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {name: (3 + i) * (i < 4999) for i, name in enumerate(names)}
