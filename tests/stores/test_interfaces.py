"""Each way into Fluvial reaches each store."""

import json
import multiprocessing
import pickle

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from places import REMOTE, ids_of, on, rows

import fluvial


def flags_of(store):
    return [f"--storage-option={key}={value}" for key, value in store.options.items()]


@pytest.mark.parametrize(
    ("kind", "given_as"),
    [("local", "variables"), ("s3", "variables"), *((k, "flags") for k in REMOTE)],
)
def test_every_command_takes_a_uri(store, given_as, tmp_path):
    def run(command, *arguments, input=""):
        flags, variables = (flags_of(store), {}) if given_as == "flags" else ([], None)
        return store.command(command, *arguments, *flags, input=input, environment=variables).stdout

    def shown(uri, *flags):
        return sorted(run("show", uri, "--format=csv", *flags).splitlines()[1:])

    uri, clone = store.uri, store.named("clone").uri
    feed = "--property=delta.enableChangeDataFeed=true"
    run("import", uri, "-", feed, input="id,name\n1,a\n2,b\n3,c\n")
    run("delete", uri, "--where=id = 1")
    run("update", uri, "--set=name = 'B'", "--where=id = 2")
    run("merge", uri, "-", "--on=id", input="id,name\n3,C\n4,d\n")
    run("optimize", uri, "--zorder-by=id")
    run("checkpoint", uri)
    run("clone", uri, clone)
    assert shown(uri) == shown(clone) == ["2,B", "3,C", "4,d"]
    assert "update_postimage" in run("changes", uri, "--from-version=2", "--format=csv")
    assert len(run("history", uri, "--format=json").splitlines()) == 5
    assert json.loads(run("describe", uri, "--format=json"))["location"] == uri
    assert ".parquet" in run("files", uri, "--format=csv")
    assert run("sql", "-c", f"SELECT sum(id) AS n FROM delta.`{uri}`", "--format=csv") == "n\n9\n"
    run("restore", uri, "--version=0")
    run("vacuum", uri, "--retain-hours=0", "--force", "--execute")
    run("verify", uri)
    run("export", uri, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["name"].to_pylist() == ["a", "b", "c"]
    assert len(store.data_files()) == 1


@on(*REMOTE)
def test_an_option_comes_before_a_variable(proxied, store):
    store.write(rows([1]))
    uri = store.uri.replace("webhdfs://", "hdfs://")
    store.command("show", uri, *flags_of(store), environment=proxied.environment)
    assert proxied.proxy.requests() == []
    proxied.command("show", uri)
    assert proxied.proxy.requests() != []


@on("hdfs")
def test_a_variable_does_not_replace_the_web_address_in_a_uri(proxied, store):
    store.write(rows([1]))
    proxied.command("show", store.uri)
    assert proxied.proxy.requests() == []


def test_sql_names_a_table_by_its_uri(store, monkeypatch):
    for name, value in store.environment.items():
        monkeypatch.setenv(name, value)
    first, second = (f"delta.`{store.named(name).uri}`" for name in ("first", "second one"))
    result = fluvial.sql(f"""
        CREATE TABLE {first} (id BIGINT, name STRING) USING DELTA;
        INSERT INTO {first} VALUES (1, 'a'), (2, 'b');
        CREATE TABLE {second} USING DELTA AS SELECT id + 1 AS id, 'new' AS name FROM {first};
        MERGE INTO {first} t USING {second} s ON t.id = s.id
          WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *;
        DELETE FROM {first} WHERE id = 1;
        SELECT id, now.name FROM {first} now JOIN {first} VERSION AS OF 1 USING (id)
    """)
    assert pa.table(result).to_pylist() == [{"id": 2, "name": "new"}]
    assert store.named("first").ids() == [2, 3]


def test_an_open_table_brings_its_options_to_other_libraries(store):
    store.write(rows([1, 2], part=["a", "b"]), partition_by="part")
    table = store.open()
    fluvial.sql("INSERT INTO t VALUES (3, 'a')", t=table)
    dataset = table.to_pyarrow_dataset()
    assert duckdb.from_arrow(dataset).sum("id").fetchall() == [(6,)]
    assert dataset.join(rows([2], other=[0]), "id", join_type="inner").to_table().num_rows == 1
    assert table.to_polars().collect()["id"].sum() == table.to_pandas()["id"].sum() == 6


def test_a_pickled_table_opens_again(store):
    store.write(rows([1]))
    pickled = pickle.dumps(store.open())
    store.write(rows([2]))
    table = pickle.loads(pickled)
    assert ids_of(table) == [1]
    table.update_incremental()
    assert ids_of(table) == [1, 2]


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_forked_children_do_not_read_each_others_replies(store):
    store.write(rows(range(4), part=range(4)), partition_by="part")
    table = store.open()
    assert ids_of(table) == [0, 1, 2, 3]

    def work(number):
        for _ in range(15):
            found = pa.table(table.scan(predicate=f"part = {number}"))
            assert found["id"].to_pylist() == [number]
        fluvial.write_deltalake(table, rows([10 + number], part=[9]), mode="append")

    children = [
        multiprocessing.get_context("fork").Process(target=work, args=[n]) for n in (1, 2, 3)
    ]
    for child in children:
        child.start()
    try:
        work(0)
        for child in children:
            child.join(120)
        assert [child.exitcode for child in children] == [0, 0, 0]
    finally:
        for child in children:
            child.kill()
    assert store.ids() == [0, 1, 2, 3, 10, 11, 12, 13]


def test_sql_from_python_takes_options(store):
    store.write(rows([4, 5]))
    text = f"SELECT sum(id)::INT AS n FROM delta.`{store.uri}`"
    assert fluvial.sql(text, storage_options=store.options).read_all()["n"].to_pylist() == [9]
