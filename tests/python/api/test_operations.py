"""What Fluvial adds to the interface of `deltalake`, corrects in it, or refuses."""

import datetime as dt
import os
import shutil
from decimal import Decimal
from html.parser import HTMLParser

import deltalake
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

import fluvial
from fluvial import CommitProperties, DeltaTable, Transaction, write_deltalake
from fluvial.exceptions import CommitFailedError, DeltaError, DeltaProtocolError, DeltaWarning

ROWS = pa.table({"id": [1, 2, 3], "unit price": [1.5, 2.5, None]})
MODERN = {"delta.enableDeletionVectors": "true", "delta.columnMapping.mode": "name"}


@pytest.fixture
def table(tmp_path):
    write_deltalake(tmp_path / "table", ROWS, configuration=MODERN)
    return DeltaTable(tmp_path / "table")


def rows_of(data):
    return [tuple(row.values()) for row in pa.table(data).sort_by("id").to_pylist()]


def peer_rows(table):
    return rows_of(deltalake.DeltaTable(table.table_uri).scan())


def test_a_delete_writes_a_vector_and_no_data_file(table):
    files = table.file_uris()
    assert table.delete("id = 2")["num_copied_rows"] == 0
    assert table.file_uris() == files
    assert (table.count(), peer_rows(table)) == (2, [(1, 1.5), (3, None)])
    theirs = deltalake.DeltaTable(table.table_uri).deletion_vectors()
    assert pa.table(table.deletion_vectors()) == pa.table(theirs)


def test_columns_are_renamed_and_dropped(table):
    table.alter.rename_column("unit price", "a.b`c")
    assert table.to_pyarrow_table() == ROWS.rename_columns(["id", "a.b`c"])
    table.optimize.z_order(["a.b`c"])
    table.update(new_values={"a.b`c": 0.5})
    assert peer_rows(table) == [(1, 0.5), (2, 0.5), (3, 0.5)]
    table.alter.drop_columns("a.b`c")
    assert peer_rows(table) == [(1,), (2,), (3,)]


def test_dropping_a_column_without_column_mapping_says_how(tmp_path):
    write_deltalake(tmp_path, pa.table({"a": [1], "b": [2]}))
    with pytest.raises(DeltaError, match=r"delta\.columnMapping\.mode"):
        DeltaTable(tmp_path).alter.drop_columns(["a"])


def test_a_clone_is_of_the_loaded_version_and_changes_apart(table, tmp_path):
    table.delete("id = 1")
    table.load_as_version(0)
    clone = table.clone(tmp_path / "clone", configuration={"owner": "me"})
    assert clone.file_uris() == table.file_uris()
    clone.delete("id = 3")
    assert (rows_of(clone), peer_rows(table)) == ([(1, 1.5), (2, 2.5)], [(2, 2.5), (3, None)])
    assert clone.metadata().configuration["owner"] == "me"
    with pytest.raises(DeltaError, match="already a table"):
        table.clone(tmp_path / "clone")


def test_verify_reports_damage(table):
    assert table.verify() == {
        "problems": [],
        "num_commits": 1,
        "num_checkpoints": 0,
        "num_data_files": 1,
    }
    (file,) = table.file_uris()
    os.remove(file)
    assert [(each["location"], each["code"]) for each in table.verify()["problems"]] == [(file, 60)]


def test_sql_joins_frames_and_tables_and_changes_tables(table, tmp_path):
    result = fluvial.sql(
        "SELECT id, word, text.n FROM t JOIN words USING (id) JOIN text USING (id)",
        t=table,
        words=pd.DataFrame({"id": [1, 2], "word": ["a", "b"]}),
        text=pl.DataFrame({"id": [2], "n": [7]}),
    )
    assert rows_of(result) == [(2, "b", 7)]
    result = fluvial.sql(
        f"""DELETE FROM t WHERE id IN (SELECT id FROM gone);
            CREATE TABLE delta.`{tmp_path}/copy` AS SELECT id FROM t""",
        t=table,
        gone=pa.table({"id": [1]}),
    )
    assert isinstance(pa.table(result), pa.Table)
    assert (table.version(), rows_of(DeltaTable(tmp_path / "copy"))) == (1, [(2,), (3,)])
    assert pa.table(fluvial.sql("CREATE TEMP VIEW v AS SELECT 1")).shape == (0, 0)


def test_sql_reads_a_table_at_its_loaded_version(table):
    table.delete("id = 1")
    table.load_as_version(0)
    assert rows_of(fluvial.sql("FROM t", t=table)) == rows_of(ROWS)
    with pytest.raises(DeltaError, match="update_incremental"):
        fluvial.sql("DELETE FROM t", t=table)


@pytest.mark.parametrize(
    "value",
    [
        "'; DROP TABLE t --",
        "a\\'b\\\\n\0é\n",
        b"\0\xff",
        True,
        -(2**63),
        np.int8(3),
        0.1,
        float("-inf"),
        Decimal("-12345678901234567890.10"),
        dt.date(1, 1, 1),
        dt.datetime(2025, 3, 1, 12, 0, 0, 1),
        dt.datetime(2025, 3, 1, 12, tzinfo=dt.timezone(dt.timedelta(hours=2))),
    ],
    ids=ascii,
)
def test_a_python_value_arrives_as_it_is(value, tmp_path):
    write_deltalake(tmp_path, pa.table({"x": pa.array([None], pa.scalar(value).type)}))
    table = DeltaTable(tmp_path)
    table.update(new_values={"x": value})
    found = table.to_pyarrow_table(filters=[("x", "in", [value])], engine="datafusion")
    assert found["x"].to_pylist() == [value]


def test_a_repeated_application_version_writes_nothing_and_says_so(table):
    once = CommitProperties(app_transactions=[Transaction("job", 4)])
    racer = DeltaTable(table.table_uri)
    write_deltalake(table, ROWS, mode="append", commit_properties=once)
    with pytest.warns(DeltaWarning, match="nothing was written"):
        write_deltalake(table, ROWS, mode="append", commit_properties=once)
    with pytest.raises(CommitFailedError):
        write_deltalake(racer, ROWS, mode="append", commit_properties=once)
    assert DeltaTable(table.table_uri).count() == 6


def test_several_matches_for_one_row_are_an_error(table):
    merger = table.merge(pa.table({"id": [1, 1]}), "source.id = target.id")
    with pytest.raises(DeltaError, match="source rows"):
        merger.when_matched_update_all().execute()


def test_other_libraries_take_a_table_for_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_deltalake("table", pa.table({"id": [1]}))
    pl.DataFrame({"id": [2]}).write_delta(DeltaTable("table"), mode="append")
    assert (os.listdir(), rows_of(DeltaTable("table"))) == (["table"], [(1,), (2,)])


def test_a_call_that_engines_read_differently_is_refused(table):
    for condition in ("LOG (greatest(id, 1)) > 0", "rtrim(concat('a', ','), ')') = 'a'"):
        with pytest.raises(DeltaError, match="engines disagree"):
            table.delete(condition)
    assert (
        table.delete("log(2, id) = 1 AND trim(concat('log(1)', ' ')) != ''")["num_deleted_rows"]
        == 1
    )


def test_a_vacuum_leaves_a_table_at_an_old_version_there(table):
    table.delete("id = 1")
    table.load_as_version(0)
    table.vacuum(dry_run=False)
    assert table.version() == 0


def test_a_table_that_was_made_anew_is_refused_until_it_is_loaded(table, tmp_path):
    dataset = table.to_pyarrow_dataset()
    shutil.rmtree(tmp_path / "table")
    write_deltalake(tmp_path / "table", pa.table({"id": [7, 8]}))
    with pytest.raises(CommitFailedError, match="replaced"):
        table.delete()
    table.update_incremental()
    table.delete("id = 7")
    assert (rows_of(table), len(dataset.schema)) == ([(8,)], 2)


def test_a_merge_takes_its_frame_as_it_is_at_the_start(table):
    frame = pd.DataFrame({"id": [1], "unit price": [9.0]})
    merger = table.merge(frame, "source.id = target.id")
    frame["unit price"] = 0.0
    merger.when_matched_update_all(except_cols="id").execute()
    assert rows_of(table)[0] == (1, 9.0)


def test_a_merge_runs_once(table):
    merger = table.merge(ROWS.to_reader(), "source.id = target.id")
    merger.when_not_matched_by_source_delete().execute()
    with pytest.raises(DeltaError, match="has been run"):
        merger.execute()
    assert table.count() == 3


def test_the_historys_times_lead_to_their_versions(table):
    for _ in range(5):
        write_deltalake(table, ROWS, mode="append")
    for commit in table.history():
        table.load_as_version(dt.datetime.fromtimestamp(commit["timestamp"] / 1000, dt.UTC))
        assert table.version() == commit["version"]
    with pytest.raises(DeltaError, match="oldest"):
        table.load_as_version("2000-01-01")


def test_an_unknown_feature_is_refused_by_name(table, tmp_path):
    (tmp_path / "table/_delta_log/00000000000000000001.json").write_text(
        '{"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, '
        '"readerFeatures": ["futureThing"], "writerFeatures": ["futureThing"]}}'
    )
    with pytest.raises(DeltaProtocolError, match="futureThing"):
        table.update_incremental()


def test_column_properties_reach_the_files(table):
    bloom = fluvial.BloomFilterProperties(True, fpp=0.1)
    column = fluvial.ColumnProperties(None, "NONE", bloom, "DELTA_BINARY_PACKED")
    properties = fluvial.WriterProperties(compression="brotli", column_properties={"id": column})
    table.optimize.z_order(["id"], writer_properties=properties)
    chunk = pq.read_metadata(table.file_uris()[0]).row_group(0).column(0)
    assert (chunk.compression, chunk.is_stats_set) == ("BROTLI", False)
    assert "DELTA_BINARY_PACKED" in chunk.encodings
    assert chunk.bloom_filter_length > 0


def test_hooks_hold_back_a_checkpoint(table, tmp_path):
    table.alter.set_table_properties({fluvial.TableProperty.CHECKPOINT_INTERVAL: "2"})
    hooks = fluvial.PostCommitHookProperties(create_checkpoint=False)
    with pytest.warns(DeprecationWarning, match="by keyword"):
        table.delete("id = 1", None, hooks, CommitProperties({"run": 1}))
    assert (next(table.history())["run"], list(tmp_path.rglob("*.checkpoint.*"))) == (1, [])


def test_a_storage_option_is_never_silently_ignored(table):
    with pytest.raises(DeltaError, match="no storage option 'aws_regoin'"):
        DeltaTable(table.table_uri, storage_options={"aws_regoin": "b"})
    with pytest.raises(DeltaError, match="no storage option 'aws_regoin'"):
        write_deltalake(table, ROWS, mode="append", storage_options={"aws_regoin": "b"})
    with pytest.warns(DeltaWarning, match="keeps those that it was opened with"):
        write_deltalake(table, ROWS, mode="append", storage_options={"aws_region": "b"})


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda t: t.to_pandas(filesystem=pyarrow.fs.LocalFileSystem()), "filesystem"),
        (lambda t: t.to_pyarrow_dataset(parquet_read_options=object()), "parquet_read_options"),
        (lambda t: t.to_pyarrow_table(columns=["__filename"]), "__filename"),
        (lambda t: t.optimize.compact(min_commit_interval=0), "min_commit_interval"),
        (lambda t: t.merge(ROWS, "true", max_temp_directory_size=1), "max_temp_directory_size"),
        (lambda t: fluvial.QueryBuilder({"datafusion.x": "1"}), "session_config"),
    ],
)
def test_an_argument_that_cannot_be_honoured_raises(call, name, table):
    with pytest.raises(NotImplementedError, match=name):
        call(table)
    assert DeltaTable(table.table_uri).version() == 0


def test_a_restore_never_lowers_the_protocol(table):
    table.alter.add_feature(fluvial.TableFeatures.ChangeDataFeed)
    with pytest.raises(NotImplementedError, match="protocol_downgrade_allowed"):
        table.restore(0, protocol_downgrade_allowed=True)
    table.restore(0)
    assert "changeDataFeed" in table.protocol().writer_features


@pytest.mark.parametrize(
    "call",
    [
        lambda t: t.scan(columns="id"),
        lambda t: t.delete(5),
        lambda t: t.delete(commit_properties={"custom_metadata": {}}),
        lambda t: t.vacuum(dry_run="no"),
        lambda t: t.vacuum(0, True, False, None, None, True),
        lambda t: t.alter.set_table_properties({"delta.appendOnly": True}),
        lambda t: write_deltalake(t, ROWS, mode="append", target_file_size=1.5),
    ],
)
def test_a_value_of_the_wrong_type_is_refused(call, table):
    with pytest.raises(TypeError, match=r"needed|Give"):
        call(table)


def test_a_path_need_not_be_text(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9 100%")
    write_deltalake(path, pa.table({"id": [1]}))
    table = DeltaTable(DeltaTable(path).table_uri)
    assert table.file_uris() == [str(file) for file in path.glob("*.parquet")]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_a_notebook_shows_a_summary_and_the_first_rows_as_text(tmp_path):
    rows = pa.table({"<i>": ["<script>", None, "x" * 999, *"abcdefghijklmnop"], "n": range(19)})
    write_deltalake(tmp_path, rows, name="<u>", configuration=MODERN)
    table = DeltaTable(tmp_path)
    assert repr(table) == f"DeltaTable({str(tmp_path)!r}, version=0)"
    page = Page(table._repr_html_())
    assert not page.tags & {"i", "u", "script"}
    assert {"<u>", "<i>", "long", "<script>", "null", "x" * 79 + "…", "g"} <= set(page.texts)
    assert "h" not in page.texts
    assert "version 0 · 19 rows · 2 columns · 1 file ·" in "".join(page.texts)

    os.remove(table.file_uris()[0])
    assert ".parquet" in table._repr_html_()
