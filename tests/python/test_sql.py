"""`fluvial sql` with text, files and pipes. The statements themselves are tested by tests/sql."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = """-- Two rows; it's a start.
CREATE TABLE delta.`t` (id INT, name STRING);;

/* The names
   have; marks */
INSERT INTO delta.`t` VALUES
\t(1, 'Zoë; 😀'),  -- first
\t(2, 'b');
SELECT name FROM delta.`t` WHERE id = 1"""


@pytest.fixture
def sql(fluvial, tmp_path):
    """Returns the rows that the statements print."""

    def run(text, **options):
        done = fluvial("sql", "--format", "json", "-c", text, cwd=tmp_path, **options)
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


def test_each_format_prints_rows_and_only_a_table_adds_words(fluvial, tmp_path):
    def shown(*flags):
        return fluvial("sql", "-c", text, *flags, cwd=tmp_path).stdout

    text = "CREATE OR REPLACE TABLE delta.`t` AS SELECT 1 AS a, 'x,y' AS b; FROM delta.`t`"
    assert shown() == "Committed version 0.\na  b\n-  ---\n1  x,y\n"
    assert shown("--format", "csv") == 'a,b\n1,"x,y"\n'
    assert shown("--format", "json") == '{"a":1,"b":"x,y"}\n'
    text = "DELETE FROM delta.`t` WHERE a = 2"
    assert shown().startswith("Nothing changed; the table is at version 2.\nnum_affected_rows\n")
    text = "describe detail delta.`t`"
    assert re.search(r"^numFiles +1$", shown(), re.MULTILINE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("piped", [False, True])
def test_scripts_run_as_people_save_them(fluvial, tmp_path, encoding, line_end, piped):
    mark = "\ufeff" if "16" in encoding else ""
    content = (mark + SCRIPT.replace("\n", line_end)).encode(encoding)
    (tmp_path / "my script.sql").write_bytes(content)
    flags = [] if piped else ["-f", "my script.sql"]
    done = fluvial("sql", "--format", "csv", *flags, input=content if piped else b"", cwd=tmp_path)
    assert done.stdout == 'name\n"Zoë; 😀"\n'


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("INSERT INTO delta.`t`\n  VALUES (1 2, 'x');", "(line 11, column 13)"),
        ("SELECT 1,\n  nope;", "(line 11, column 3)"),
        ("INSERT INTO delta.`t` VALUES ('x', 'x');", "'id'"),
        ("SELECT 'never closed;", "(line 10, column 8)"),
    ],
)
def test_a_script_stops_at_its_first_error_and_names_the_line(
    fluvial, sql, tmp_path, fault, message
):
    (tmp_path / "s.sql").write_text(f"{SCRIPT};\n{fault}\nDELETE FROM delta.`t`;", newline="\r\n")
    done = fluvial("sql", "-f", "s.sql", cwd=tmp_path, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("error: in the statement at s.sql, line 10: ")
    assert message in done.stderr
    assert sql("SELECT count(*) AS n FROM delta.`t`") == [{"n": 2}]


def test_bad_usage_and_missing_scripts(fluvial, tmp_path):
    assert fluvial("sql", "-c", "SELECT 1", "-f", "x", check=False).returncode == 2
    for path in (tmp_path, tmp_path / "missing.sql"):
        done = fluvial("sql", "-f", path, check=False)
        assert (done.returncode, str(path) in done.stderr) == (1, True)
    assert fluvial("sql", input="-- nothing to do").stdout == ""


def test_the_helps_examples_run(fluvial, tmp_path):
    (tmp_path / "sales.csv").write_text("region,amount\nnorth,2\nnorth,3\n")
    (tmp_path / "nightly.sql").write_text("OPTIMIZE delta.`sales`")
    examples = fluvial("sql", "--help").stdout.partition("Examples:")[2]
    shown = subprocess.check_output(["bash", "-ec", examples], cwd=tmp_path, text=True)
    assert "north,5" in shown


def test_the_manuals_examples_run(fluvial, tmp_path):
    page = (ROOT / "docs/sql.md").read_text()
    blocks = re.findall(r"^```sql\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", page, re.M | re.S)
    shown = fluvial("sql", input="".join(script for script, _ in blocks), cwd=tmp_path).stdout
    outputs = [output for _, output in blocks if output]
    assert outputs
    assert [output for output in outputs if output not in shown] == []


def test_the_manuals_dialect_differences_are_true(sql):
    page = (ROOT / "docs/sql.md").read_text().partition("## The two dialects")[2]
    rows = re.findall(r"^\| `(.+)` \| `(.+)` \| `(.+)` \|$", page, re.MULTILINE)
    assert len(rows) > 5
    for expression, in_statement, in_query in rows:
        found = sql(
            f"""CREATE OR REPLACE TABLE delta.`t` (s STRING);
            INSERT INTO delta.`t` VALUES ({expression});
            INSERT INTO delta.`t` SELECT {expression};
            SELECT coalesce(s, 'NULL') AS s FROM delta.`t`"""
        )
        assert [row["s"] for row in found] == [in_statement, in_query], expression


def test_queries_read_plain_files(sql, tmp_path):
    (tmp_path / "a [1].csv").write_text("\ufeffzip;city\r\n01234;Köln\r\n", encoding="utf-8")
    (tmp_path / "b.jsonl").write_text('{"zip": "01234", "n": {"x": 2}}\n')
    for day in (1, 2):
        (tmp_path / f"hive/day={day}").mkdir(parents=True)
        rows = pa.table({"zip": ["01234"], "v": pa.array([day], pa.uint8())})
        pq.write_table(rows, tmp_path / f"hive/day={day}/part.parquet")
    (tmp_path / "hive/_SUCCESS").touch()

    query = """SELECT city, n.x, day, v FROM csv.`a [1].csv` JOIN json.`b.jsonl` USING (zip)
               JOIN parquet.`hive` USING (zip) WHERE day = 2"""
    assert sql(query) == [{"city": "Köln", "x": 2, "day": 2, "v": 2}]
    twice = "CREATE TEMP VIEW v AS FROM csv.`a [1].csv`; SELECT a.zip FROM v a, v b"
    assert sql(twice) == [{"zip": "01234"}]
    assert sql("SELECT sum(v) AS n FROM 'hive/*/*.parquet'") == [{"n": 3}]
    assert sql("FROM read_csv('b.jsonl', header = false, sep = '!', quote = '') LIMIT 0") == []


def test_a_file_with_several_readings_says_where_options_go(fluvial, tmp_path):
    (tmp_path / "a.csv").write_text("day\n03/04/2020\n")
    done = fluvial("sql", "-c", "FROM csv.`a.csv`", cwd=tmp_path, check=False)
    assert "--date-order" in done.stderr
    assert "read_csv" in done.stderr


def test_what_is_noticed_in_a_file_reaches_the_user(fluvial, tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n,\n3,4\n")
    imported = fluvial("import", "t", tmp_path / "a.csv", cwd=tmp_path).stderr
    done = fluvial("sql", "-c", "INSERT INTO delta.`t` FROM csv.`a.csv`", cwd=tmp_path)
    assert "empty row" in imported
    assert done.stderr == imported


def test_a_table_is_not_read_as_a_folder_of_files(fluvial, sql, tmp_path):
    sql("CREATE TABLE delta.`t` AS SELECT 1 AS a")
    done = fluvial("sql", "-c", "FROM parquet.`t`", cwd=tmp_path, check=False)
    assert "is a Delta table" in done.stderr


def test_convert_makes_a_table_of_a_hive_folder(sql, tmp_path):
    for name in ("guessed", "typed"):
        pq.write_to_dataset(pa.table({"v": [1, 2], "p": ["07", "8"]}), tmp_path / name, ["p"])
    sql("CONVERT TO DELTA parquet.`guessed`")
    sql("CONVERT TO DELTA parquet.`typed` NO STATISTICS PARTITIONED BY (p INT)")
    assert sql("SELECT max(max.v) AS v FROM table_files(delta.`guessed`)") == [{"v": 2}]
    assert sql("SELECT max(max.v) AS v FROM table_files(delta.`typed`)") == [{"v": None}]
    assert sql("FROM delta.`typed` WHERE p = 7") == [{"v": 1, "p": 7}]
    assert DeltaTable(tmp_path / "typed").to_pyarrow_table().num_rows == 2


def test_deltalake_and_sql_share_a_table(sql, tmp_path):
    write_deltalake(tmp_path / "t", pa.table({"id": [1, 2], "v": ["a", "b"]}))
    sql(
        """COMMENT ON TABLE delta.`t` IS 'shared';
        MERGE INTO delta.`t` USING (VALUES (2, 'B'), (3, 'C')) s(id, v) ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""
    )
    table = DeltaTable(tmp_path / "t")
    assert table.to_pyarrow_table().sort_by("id")["v"].to_pylist() == ["a", "B", "C"]
    assert table.metadata().description == "shared"
    detail = sql("COMMENT ON TABLE delta.`t` IS NULL; DESCRIBE DETAIL delta.`t`")
    assert (detail[0]["description"], detail[0]["numRecords"]) == (None, 3)
    assert [row["version"] for row in sql("DESCRIBE HISTORY delta.`t` LIMIT 2")] == [3, 2]


def test_queries_are_in_utc_whatever_the_environment(sql):
    found = sql(
        "SELECT year(t) AS y, hour(t) AS h FROM (SELECT TIMESTAMPTZ '2024-01-01 00:00:00Z' AS t)",
        env={"TZ": "America/New_York", "LC_ALL": "th_TH.UTF-8"},
    )
    assert found == [{"y": 2024, "h": 0}]


def test_queries_leave_no_files_behind(sql, tmp_path):
    assert sql("SELECT 1 AS a", env={"TMPDIR": str(tmp_path), "HOME": str(tmp_path)}) == [{"a": 1}]
    assert list(tmp_path.iterdir()) == []


def test_only_a_query_loads_duckdb_and_only_the_shell_libedit(fluvial, tmp_path):
    def loaded(*arguments):
        log = fluvial(*arguments, cwd=tmp_path, env={"LD_DEBUG": "files"}).stderr
        return {name for name in ("libduckdb", "libedit") if name in log}

    assert loaded("sql", "-c", "CREATE TABLE delta.`t` (a INT)") == set()
    assert loaded("sql", "-c", "INSERT INTO delta.`t` VALUES (1)") == set()
    assert loaded("show", "t") == set()
    assert loaded("sql", "-c", "FROM delta.`t`") == {"libduckdb"}


def start(text, folder):
    command = ["fluvial", "sql", "--format", "csv", "-c", text]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=folder, **pipes)


def test_ctrl_c_stops_a_script_and_says_what_was_committed(sql, tmp_path):
    os.mkfifo(tmp_path / "gate")
    script = """CREATE TABLE delta.`t` AS SELECT 1 AS a;
        INSERT INTO delta.`t` SELECT count(*) FROM csv.`gate`, range(1000000000000000)
        WHERE hash(range) = 1;
        DELETE FROM delta.`t`"""
    with start(script, tmp_path) as process:
        (tmp_path / "gate").write_text("a\n1\n")
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=120)
    assert process.returncode == 130
    assert "stopped the statement at line 2. Any before it have been run." in errors
    assert sql("FROM delta.`t`") == [{"a": 1}]


@pytest.mark.parametrize(("rest", "status"), [("", 0), ("; CREATE TABLE delta.`t` (a INT)", 1)])
def test_a_reader_that_leaves_is_an_error_only_if_statements_remain(tmp_path, rest, status):
    with start("FROM range(1000000000000000)" + rest, tmp_path) as process:
        assert process.stdout.readline() == "range\n"
        process.stdout.close()
        assert process.wait(timeout=120) == status
        assert ("were not run" in process.stderr.read()) == bool(rest)
    assert not (tmp_path / "t").exists()
