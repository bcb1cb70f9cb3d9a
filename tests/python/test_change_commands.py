"""The commands that change and maintain tables, checked by deltalake where it can read them."""

import json
import math

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder

PEOPLE = "id,name,score\n1,Ada,10\n2,Bo,\n3,Cy,30\n"


def peer_rows(table, sql="SELECT * FROM t ORDER BY id"):
    rows = pa.table(QueryBuilder().register("t", DeltaTable(table)).execute(sql).read_all())
    return [tuple(row.values()) for row in rows.to_pylist()]


def values(importer, *flags):
    return sorted(tuple(row.values()) for row in importer.rows(*flags))


@pytest.mark.parametrize("vectors", ["true", "false"])
def test_deltalake_reads_what_each_command_leaves(fluvial, importer, vectors):
    table = importer.table
    importer.load(PEOPLE, "--property", f"delta.enableDeletionVectors={vectors}")
    done = fluvial("update", table, "--set", "score = score+1", "name='a=b'", "--where=score < 20")
    assert done.stdout == f"Updated 1 row as version 1 of {table}.\n"
    assert "Deleted 1 row as version 2" in fluvial("delete", table, "--where", "id = 3").stdout
    done = fluvial("merge", table, importer.put("ID;Score\n2;5\n4;40\n"), "--on", "id")
    assert "Inserted 1 row, updated 1 row and deleted 0 rows as version 3" in done.stdout
    expected = [(1, "a=b", 11), (2, "Bo", 5), (4, None, 40)]
    assert peer_rows(table) == expected

    fluvial("optimize", table, "--zorder-by", "id,score")
    assert peer_rows(table) == expected
    fluvial("restore", table, "--version", 2)
    fluvial("vacuum", table, "--retain-hours", 0, "--force", "--execute")
    assert peer_rows(table) == [(1, "a=b", 11), (2, "Bo", None)]
    assert "is sound" in fluvial("verify", table).stdout


def test_the_change_feed_is_the_same_in_deltalake_whoever_wrote_it(fluvial, importer):
    table = importer.table
    importer.load(PEOPLE, "--property=delta.enableChangeDataFeed=true", "--partition-by=name")
    fluvial("update", table, "--set", "name='Di'", "--where", "id = 1")
    DeltaTable(table).update({"score": "7"}, predicate="id = 2")
    fluvial("merge", table, importer.put("id\n3\n9\n"), "--on=id", "--delete-missing")

    def key(row):
        return row["_commit_version"], row["id"], row["_change_type"], row["name"], row["score"]

    printed = fluvial("changes", table, "--from-version", 1, "--format", "json").stdout
    ours = sorted(key(json.loads(line)) for line in printed.splitlines())
    theirs = pa.table(DeltaTable(table).load_cdf(starting_version=1).read_all())
    assert ours == sorted(map(key, theirs.to_pylist()))
    assert len(ours) == 9


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--no-insert"], [(1, "Al", 10), (2, "Bo", None), (3, "Cy", 30)]),
        (["--when-matched=delete"], [(2, "Bo", None), (3, "Cy", 30)]),
        (["--when-matched=ignore", "--delete-missing"], [(1, "Ada", 10), (4, "Di", None)]),
    ],
)
def test_merge_flags_choose_the_clauses(fluvial, importer, flags, expected):
    importer.load(PEOPLE)
    fluvial("merge", importer.table, "-", "--on=id", *flags, input="id,name\n1,Al\n4,Di\n")
    assert values(importer) == expected


def test_merge_takes_any_name_as_a_key_and_new_columns_only_when_asked(fluvial, importer):
    importer.load("unit `no`.,v\n007,1\n")
    source = importer.put("unit `no`.,v,note\n007,2,x\n")
    command = ["merge", importer.table, source, "--on", "`unit ``no``.`"]
    assert "--merge-schema" in fluvial(*command, check=False).stderr
    fluvial(*command, "--merge-schema")
    assert values(importer) == [("007", 2, "x")]


@pytest.mark.parametrize(
    "arguments",
    [
        ["delete"],
        ["delete", "--all", "--where", "id = 1"],
        ["update", "--where", "id = 1"],
        ["update", "--set", "score"],
        ["merge", "in.csv"],
        ["changes"],
        ["restore"],
        ["vacuum", "--retain-hours", "soon"],
        ["optimize", "--purge", "--full"],
    ],
    ids=" ".join,
)
def test_bad_usage_changes_nothing(fluvial, importer, arguments):
    importer.load(PEOPLE)
    assert fluvial(arguments[0], importer.table, *arguments[1:], check=False).returncode == 2
    assert DeltaTable(importer.table).version() == 0


def test_an_empty_condition_is_not_all_rows(fluvial, importer):
    importer.load(PEOPLE)
    for command in (["delete"], ["update", "--set", "id=0"]):
        assert fluvial(*command, "--where", "", importer.table, check=False).returncode != 0
    assert DeltaTable(importer.table).version() == 0


def test_a_repeated_application_version_changes_nothing(fluvial, importer):
    importer.load(PEOPLE)
    for _ in range(2):
        fluvial("update", importer.table, "--set=id=id+10", "--app-id=job", "--app-version=1")
    assert importer.column("id") == [11, 12, 13]


def test_vacuum_only_lists_until_it_is_told_to_execute(fluvial, importer):
    importer.load(PEOPLE)
    [old] = importer.table.glob("*.parquet")
    fluvial("delete", importer.table, "--all")
    command = ["vacuum", importer.table, "--retain-hours=0"]
    assert "--force" in fluvial(*command, "--execute", check=False).stderr
    assert fluvial(*command, "--force").stdout == f"{old.name}\n"
    assert old.exists()
    assert "Deleted 1 file" in fluvial(*command, "--force", "--execute").stdout
    assert not old.exists()


def test_verify_names_a_missing_file_and_fails(fluvial, importer):
    importer.load(PEOPLE)
    [lost] = importer.table.glob("*.parquet")
    lost.unlink()
    done = fluvial("verify", importer.table, check=False)
    assert done.returncode == 1
    assert done.stdout.startswith(f"{lost}: the data file is missing")


class TestConvert:
    @staticmethod
    def put(importer, path, columns, **options):
        (importer.table / path).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), importer.table / path, **options)

    def test_folders_become_typed_partitions_and_footers_statistics(self, fluvial, importer):
        first = {"id": [1, 2], "x": [1.0, math.nan]}
        self.put(importer, "year=2024/zip=007/a b.parquet", first, row_group_size=1)
        second = {"id": [3], "extra": ["e"]}
        self.put(importer, "year=__HIVE_DEFAULT_PARTITION__/zip=1%2F2/b.parquet", second)
        (importer.table / "_SUCCESS").touch()
        assert "Took in 2 files as version 0" in fluvial("convert", importer.table).stdout
        assert (importer.types()["year"], importer.types()["zip"]) == ("long", "string")
        assert peer_rows(importer.table, "SELECT id, year, zip, extra FROM t ORDER BY id") == [
            (1, 2024, "007", None),
            (2, 2024, "007", None),
            (3, None, "1/2", "e"),
        ]
        files = fluvial("files", importer.table, "--format=json").stdout.splitlines()
        assert [json.loads(file)["max"]["id"] for file in files] == [2, 3]
        assert values(importer, "--where", "x > 5", "--columns", "id") == [(2,)]
        assert "Delta table already" in fluvial("convert", importer.table).stderr

    def test_given_types_and_column_mapping_keep_the_rows(self, fluvial, importer):
        self.put(importer, "month=03/a.parquet", {"id": [1]})
        flags = ["--partition=month=int", "--property=delta.columnMapping.mode=name"]
        fluvial("convert", importer.table, *flags, "--no-statistics")
        assert values(importer) == [(1, 3)]

    @pytest.mark.parametrize(
        ("path", "columns", "flags", "message"),
        [
            ("p=b/b.parquet", {"id": ["1"]}, [], "'id' is string"),
            ("p=b/b.parquet", {"t": pa.array([1], pa.timestamp("ns"))}, [], "nanoseconds"),
            ("b.parquet", {"id": [1]}, [], "same levels"),
            ("p=b/b.parquet", {"id": [1]}, ["--partition=p=int"], "is no integer"),
            ("p=b/b.parquet", {"id": [1]}, ["--partition=q=string"], "partitioned by p"),
            ("p=b/b.parquet", {"id": [1, 2], "p": ["b", "c"]}, [], "other values in column 'p'"),
            ("p=b/_delta_log/0.checkpoint.parquet", {"id": [1]}, [], "table of its own"),
            ("p=b/notes.txt", None, [], "Move it out"),
        ],
    )
    def test_what_would_be_misread_is_refused(
        self, fluvial, importer, path, columns, flags, message
    ):
        self.put(importer, "p=a/a.parquet", {"id": [1]})
        self.put(importer, path, columns or {"id": [1]})
        if columns is None:
            (importer.table / path).write_text("some notes")
        assert message in fluvial("convert", importer.table, *flags, check=False).stderr
        assert not (importer.table / "_delta_log").exists()

    def test_a_link_is_not_passed_over(self, fluvial, importer):
        self.put(importer, "a.parquet", {"id": [1]})
        (importer.table / "b.parquet").symlink_to("a.parquet")
        assert "'b.parquet' is a link" in fluvial("convert", importer.table, check=False).stderr


def test_a_merge_keeps_the_columns_that_its_files_lack(fluvial, importer):
    importer.load(PEOPLE)
    fluvial("sql", "-c", f"ALTER TABLE delta.`{importer.table}` ALTER COLUMN name SET NOT NULL")
    scores, names = importer.put("id,score\n1,11\n", "a.csv"), importer.put("id,name\n2,Bob\n")
    done = fluvial("merge", importer.table, scores, names, "--on=id", check=False)
    assert "one at a time" in done.stderr
    fluvial("merge", importer.table, scores, "--on=id")
    leavers = importer.put("id,reason\n3,moved\n")
    fluvial("merge", importer.table, leavers, "--on=id", "--when-matched=delete")
    assert values(importer) == [(1, "Ada", 11), (2, "Bo", None)]


def test_an_import_may_lack_what_the_table_supplies(fluvial, importer):
    columns = "n BIGINT NOT NULL GENERATED ALWAYS AS IDENTITY, id INT, v INT NOT NULL DEFAULT 7"
    fluvial("sql", "-c", f"CREATE TABLE delta.`{importer.table}` ({columns})")
    assert importer.load("id\n5\n") == ""
    assert values(importer) == [(1, 5, 7)]
    other = importer.put("id,v\n6,1\n", "other.csv")
    assert "one at a time" in importer.refusal("id\n5\n", other)


def test_no_table_is_made_unawares_among_parquet_files(fluvial, importer, tmp_path):
    importer.load(PEOPLE)
    raw = tmp_path / "raw"
    (raw / "y=1").mkdir(parents=True)
    fluvial("export", importer.table, raw / "y=1/only-copy.parquet")
    for command in (["sql", "-c", f"CREATE TABLE delta.`{raw}` (x INT)"], ["clone", "table", raw]):
        assert "convert" in fluvial(*command, check=False, cwd=tmp_path).stderr
    assert not (raw / "_delta_log").exists()
    assert "vacuum would delete" in fluvial("import", raw, "-", input=PEOPLE).stderr
