"""The same calls through `fluvial` and `deltalake`: results, rows left, and exception types."""

import datetime as dt
import importlib
import json
import os
import time
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

NOON = dt.datetime(2025, 3, 1, 12, tzinfo=dt.UTC)
ROWS = pa.table(
    {
        "id": [1, 2, 3, 4, 5],
        "city": ["Oslo", "Oslo", "Lima", "a b/%", None],
        "rain": [0.5, None, 2.0, 3.5, 8.0],
        "note": ["C:\\new", "it's", None, "", "x"],
        "at": pa.array([NOON + dt.timedelta(days=i) for i in range(5)], pa.timestamp("us", "UTC")),
        "price": pa.array([Decimal(i) / 4 for i in range(5)], pa.decimal128(9, 2)),
        "place": [{"x": 1, "y": "a"}, None, {"x": 3, "y": None}, {"x": 4, "y": "d"}, {"x": 5}],
        "tags": [["a"], [], None, ["b", None], ["c"]],
    }
)
MORE = ROWS.slice(2).set_column(0, "id", pa.array([3, 6, 7])).set_column(2, "rain", [[9.0] * 3])
WIDER = MORE.append_column("wind", [[1, 2, 3]])
FEED = {"delta.enableChangeDataFeed": "true"}


def rows_of(data, without=()):
    rows = pa.table(data).drop_columns(list(without)).to_pylist()
    return sorted(json.dumps(row, sort_keys=True, default=str) for row in rows)


def keys_and(metrics, *compared):
    return {key: value if key in compared else type(value) for key, value in metrics.items()}


def counts_of(metrics):
    return keys_and(metrics, *(key for key in metrics if "rows" in key and "copied" not in key))


def append(s, data=MORE, **options):
    return s.m.write_deltalake(s.t, data, **{"mode": "append", **options})


def merge(s, source=MORE, **options):
    return s.t.merge(source, "s.id = t.id", "s", "t", **options)


def upsert(s, source=MORE, **options):
    builder = merge(s, source, **options).when_matched_update_all().when_not_matched_insert_all()
    return keys_and(builder.execute(), "num_source_rows", "num_target_rows_inserted")


def replace(name, values):
    return MORE.set_column(MORE.column_names.index(name), name, pa.array(values))


def properties(s, **options):
    return s.m.CommitProperties(**options)


def feed(s, **options):
    s.t.update({"rain": "1.25"}, predicate="id = 1")
    s.t.delete("id = 3")
    changes = pa.table(s.t.load_cdf(**options))
    kinds = {field.name: field.type for field in changes.schema if "_commit" in field.name}
    return kinds, rows_of(changes, without={"_commit_timestamp"} & set(changes.column_names))


def added(s, flatten):
    table = pa.table(s.t.get_add_actions(flatten))
    varying = {"path", "size_bytes", "modification_time"}
    kept = [name for name in table.column_names if name.endswith(("id", "city", "records"))]
    # Fluvial keeps no statistics of lists.
    return (
        sorted(set(table.column_names) - {"null_count.tags"}),
        [table[n].type for n in sorted(varying)],
        rows_of(table.select(kept)),
    )


def folders(paths):
    assert all(map(os.path.isfile, paths))
    return sorted(len(pq.read_table(path, partitioning=None)) for path in paths)


def stale(s, first, second):
    other = SimpleNamespace(m=s.m, t=s.m.DeltaTable(s.path))
    first(other)
    return second(s)


def converted(s, folder, **options):
    root = s.path.parent / "plain"
    (root / folder).mkdir(parents=True)
    pq.write_table(pa.table({"id": [1, 2]}), root / folder / "part.parquet")
    s.m.convert_to_deltalake(root, name="plain", **options)
    table = s.m.DeltaTable(root)
    return table.schema().to_json(), table.metadata().name, rows_of(table.scan())


def year(s):
    return s.m.Schema([s.m.Field("year", "integer")])


def created(s, **options):
    table = s.m.DeltaTable.create(s.path.parent / "new", ROWS.schema, **options)
    metadata = table.metadata()
    return (
        table.schema().to_json(),
        tuple(table.protocol()),
        (metadata.name, metadata.description, metadata.partition_columns, metadata.configuration),
        table.to_pyarrow_table(),
    )


def own_file(s, mode):
    file = s.path / "city=Rome/own.parquet"
    file.parent.mkdir()
    pq.write_table(MORE.drop_columns("city"), file)
    add = importlib.import_module(s.m.__name__ + ".transaction").AddAction(
        "city=Rome/own.parquet", file.stat().st_size, {"city": "Rome"}, 0, True, '{"numRecords": 3}'
    )
    s.t.create_write_transaction([add], mode, s.t.schema(), ["city"])
    s.t.update_incremental()


def repaired(s, **options):
    os.remove(s.t.file_uris([("city", "=", "Lima")])[0])
    result = s.t.repair(**options)
    if options:
        s.t.repair()
    return result["dry_run"], [Path(file).parent.name for file in result["files_removed"]]


def vacuumed(s, **options):
    s.t.delete("city = 'Lima'")
    (s.path / "stray.parquet").touch()
    time.sleep(0.01)  # A retention of 0 spares what is of this very millisecond.
    files = s.t.vacuum(0, enforce_retention_duration=False, **options)
    return sorted((Path(file).parent.name, (s.path / file).exists()) for file in files)


def logged(s, pattern):
    return sorted(file.name for file in (s.path / "_delta_log").glob(pattern))


def parquet_of(s, **options):
    append(s, mode="overwrite", writer_properties=s.m.WriterProperties(**options))
    files = [pq.read_metadata(file) for file in s.t.file_uris()]
    return {(file.num_row_groups, file.row_group(0).column(0).compression) for file in files}


CALLS = {
    # Reading.
    "table": lambda s: (rows_of(s.t.to_pyarrow_table()), s.t.to_pyarrow_table().schema),
    "columns": lambda s: s.t.to_pyarrow_table(columns=["rain", "id"]).sort_by("id"),
    "no columns": lambda s: s.t.to_pyarrow_table(columns=[]).shape,
    "tuples": lambda s: rows_of(s.t.to_pyarrow_table(filters=[("rain", ">", 1), ("id", "<", 5)])),
    "alternatives": lambda s: rows_of(
        s.t.to_pyarrow_table(filters=[[("city", "=", "Lima")], [("id", "in", {1, 9})]])
    ),
    "not in": lambda s: rows_of(s.t.to_pyarrow_table(filters=[("note", "not in", ["x"])])),
    "not in by SQL": lambda s: rows_of(
        s.t.to_pyarrow_table(filters=[("note", "not in", ["x"])], engine="datafusion")
    ),
    "expression": lambda s: rows_of(s.t.to_pyarrow_table(filters=pc.field("place", "x") > 2)),
    "text": lambda s: rows_of(s.t.to_pyarrow_table(filters="id > 3", engine="datafusion")),
    "partition read": lambda s: rows_of(s.t.to_pyarrow_table([("city", "=", "Oslo")])),
    "pandas": lambda s: s.t.to_pandas().sort_values("id", ignore_index=True).to_string(),
    "dtypes": lambda s: s.t.to_pandas().dtypes.to_dict(),
    "scan": lambda s: rows_of(s.t.scan(["id"], "rain IS NULL OR city = 'Lima'").read_all()),
    "backslash": lambda s: rows_of(s.t.scan(["id"], "note IN ('C:\\new', 'it''s')")),
    "function names": lambda s: rows_of(
        s.t.scan(
            ["id"],
            "(STARTS_WITH(city, 'L') OR ends_with(city, 'starts_with(') OR array_has(tags, 'c'))"
            " AND array_has(make_array(3, 5), id) AND at > to_timestamp_seconds(5)",
        )
    ),
    "home": lambda s: s.m.DeltaTable("~/" + os.path.relpath(s.path, Path.home())).version(),
    "dataset": lambda s: (
        isinstance(dataset := s.t.to_pyarrow_dataset(), pyarrow.dataset.FileSystemDataset),
        dataset.count_rows(),
        len(list(dataset.get_fragments())),
        rows_of(dataset.to_table(["id"], pc.field("rain") > 1)),
    ),
    "fragments": lambda s: [
        [rows_of(each.to_table(schema=dataset.schema)) for each in dataset.get_fragments(wanted)]
        for dataset in [s.t.to_pyarrow_dataset()]
        for wanted in (pc.utf8_lower(pc.field("city")) == "lima", pc.field("city").is_null())
    ],
    "export": lambda s: (
        pyarrow.dataset.write_dataset(
            s.t.to_pyarrow_dataset(), s.path.parent / "out", format="parquet"
        ),
        rows_of(pq.read_table(s.path.parent / "out")),
    ),
    "large": lambda s: s.t.to_pyarrow_dataset(as_large_types=True).to_table().sort_by("id"),
    "cast": lambda s: rows_of(
        s.t.to_pyarrow_dataset(
            schema=ROWS.schema.set(0, pa.field("id", pa.float64())).append(pa.field("z", "int8"))
        ).to_table()
    ),
    "query": lambda s: rows_of(
        s.m.QueryBuilder().register("t", s.t).execute("SELECT max(id) AS m FROM t").read_all()
    ),
    "count": lambda s: s.t.count(),
    "schema": lambda s: (repr(s.t.schema()), pa.schema(s.t.schema().to_arrow())),
    "protocol": lambda s: s.t.protocol()._asdict(),
    "uri": lambda s: s.t.table_uri == s.path.as_uri() + "/",
    "exists": lambda s: [s.m.DeltaTable.is_deltatable(p) for p in (s.path, s.path / "none")],
    "partitions": lambda s: sorted(map(str, s.t.partitions())),
    "null partition": lambda s: s.t.partitions(file_pruning_predicate=[("city", "=", "")]),
    "files": lambda s: folders(s.t.file_uris()),
    "pruned": lambda s: folders(s.t.file_uris(file_pruning_predicate="id >= 3 AND city != 'Lima'")),
    "pruned by text": lambda s: folders(s.t.file_uris([("id", "in", ["1", "5"])])),
    "adds": lambda s: added(s, flatten=False),
    "flat adds": lambda s: added(s, flatten=True),
    "vectors": lambda s: pa.table(s.t.deletion_vectors()),
    "history": lambda s: (
        s.t.delete("id = 1") and None,
        [(each["version"], each["operation"]) for each in s.t.history()],
        [type(each["timestamp"]) for each in s.t.history(1)],
    ),
    "travel": lambda s: (append(s), s.t.load_as_version(0), s.t.version(), rows_of(s.t.scan())),
    "future": lambda s: (append(s), s.t.load_as_version("2100-01-01T00:00:00Z"), s.t.version()),
    "pinned": lambda s: stale(s, append, lambda s: (s.t.version(), s.t.count())),
    "refresh": lambda s: stale(s, append, lambda s: (s.t.update_incremental(), s.t.count())),
    "feed": feed,
    "feed range": lambda s: feed(s, starting_version=1, ending_version=1, columns=["id", "rain"]),
    "feed filter": lambda s: feed(s, predicate="city = 'Lima'"),
    "feed beyond": lambda s: feed(s, starting_version=9, allow_out_of_range=True)[1],
    "feed to the end": lambda s: feed(s, ending_version=99),
    "feed by time": lambda s: feed(s, starting_timestamp="2000-01-01T00:00:00Z"),
    # Writing.
    "append": append,
    "batches": lambda s: append(s, MORE.to_batches(1)),
    "frame": lambda s: append(s, MORE.to_pandas()),
    "overwrite": lambda s: append(s, mode="overwrite"),
    "ignore": lambda s: append(s, mode="ignore"),
    "replace where": lambda s: append(s, mode="overwrite", predicate="id >= 3"),
    "new column": lambda s: append(s, WIDER, schema_mode="merge"),
    "fewer columns": lambda s: append(s, MORE.select(["id", "city"]), schema_mode="merge"),
    "new schema": lambda s: append(
        s,
        WIDER.select(["city", "wind"]),
        mode="overwrite",
        schema_mode="overwrite",
        partition_by="city",
    ),
    "kept partitioning": lambda s: (
        append(s, WIDER, mode="overwrite", schema_mode="overwrite"),
        s.t.metadata().partition_columns,
    ),
    "no partitioning": lambda s: (
        append(s, WIDER, mode="overwrite", schema_mode="overwrite", partition_by=[]),
        s.t.metadata().partition_columns,
    ),
    "numbers as text": lambda s: append(s, replace("id", ["7", None, "9"])),
    "floats as decimals": lambda s: append(s, replace("price", [0.5, None, 1.25])),
    "custom metadata": lambda s: (
        append(s, commit_properties=properties(s, custom_metadata={"run": [1]})),
        next(s.t.history())["run"],
    ),
    "applications": lambda s: (
        append(
            s,
            commit_properties=properties(
                s, app_transactions=[s.m.Transaction("a", 3), s.m.Transaction("b", 4)]
            ),
        ),
        [s.t.transaction_version(name) for name in "abc"],
    ),
    "codec": lambda s: parquet_of(s, compression="GZIP", compression_level=3, max_row_group_size=1),
    "create": lambda s: created(
        s, partition_by="city", name="n", description="d", configuration=FEED
    ),
    "convert": lambda s: converted(s, "year=2025", partition_by=year(s), partition_strategy="hive"),
    "convert bare": lambda s: converted(
        s, "2025", partition_by=year(s), partition_strategy="directory"
    ),
    "own file": lambda s: own_file(s, "append"),
    "own file only": lambda s: own_file(s, "overwrite"),
    "stale append": lambda s: stale(s, append, append),
    # Changing.
    "delete": lambda s: counts_of(s.t.delete("rain > 1")),
    "delete all": lambda s: counts_of(s.t.delete()),
    "delete none": lambda s: counts_of(s.t.delete("id = 99")),
    "update": lambda s: counts_of(s.t.update({"rain": "rain * 2", "note": "upper(city)"})),
    "update field": lambda s: counts_of(s.t.update({"place.x": "9"}, predicate="id = 1")),
    "update values": lambda s: counts_of(
        s.t.update(new_values={"note": "a\\b", "at": NOON, "rain": 1, "tags": ["z"]})
    ),
    "update by text": lambda s: counts_of(s.t.update({"id": "'7'"}, predicate="id = 1")),
    "update to null": lambda s: counts_of(
        s.t.update({"rain": "note"}, error_on_type_mismatch=False)
    ),
    "upsert": upsert,
    "upsert some columns": lambda s: upsert(s, MORE.select(["id", "rain"])),
    "upsert new column": lambda s: upsert(s, WIDER, merge_schema=True),
    "upsert extra column": lambda s: upsert(s, WIDER),
    "merge clauses": lambda s: keys_and(
        merge(s)
        .when_matched_delete("t.id = 99")
        .when_matched_update({"note": "s.city"})
        .when_not_matched_insert({"id": "s.id + 10"}, "s.id = 6")
        .when_not_matched_insert_all(except_cols=["rain"])
        .when_not_matched_by_source_delete("t.id = 1")
        .when_not_matched_by_source_update({"rain": "0"})
        .execute(),
        *(f"num_target_rows_{kind}" for kind in ("inserted", "updated", "deleted")),
    ),
    "compact": lambda s: (
        append(s),
        keys_and(s.t.optimize.compact(), "numFilesAdded", "partitionsOptimized", "maxBinSpanFiles"),
    ),
    "z-order": lambda s: keys_and(
        s.t.optimize.z_order(["id"], [("city", "=", "Oslo")]), "numFilesAdded", "plannerStrategy"
    ),
    "restore": lambda s: (append(s), s.t.restore(0)),
    "repair": repaired,
    "dry repair": lambda s: repaired(s, dry_run=True),
    "dry vacuum": vacuumed,
    "vacuum": lambda s: vacuumed(s, dry_run=False),
    "full vacuum": lambda s: vacuumed(s, dry_run=False, full=True),
    "kept version": lambda s: vacuumed(s, dry_run=False, full=True, keep_versions=[0]),
    "checkpoint": lambda s: (
        s.t.create_checkpoint(),
        s.t.cleanup_metadata(),
        logged(s, "*.parquet"),
    ),
    "compact log": lambda s: (
        append(s),
        append(s),
        s.t.compact_logs(0, 2),
        logged(s, "*.compacted.*"),
    ),
    "add columns": lambda s: (
        s.t.alter.add_columns([s.m.Field("wind", "long", metadata={"unit": "kt"})]),
        s.t.schema().to_json(),
    ),
    "constraint": lambda s: (
        s.t.alter.add_constraint({"positive": "id > 0"}),
        s.t.metadata().configuration,
        s.t.alter.drop_constraint("positive"),
        s.t.metadata().configuration,
    ),
    "field metadata": lambda s: (
        s.t.alter.set_column_metadata("id", {"unit": "mm"}),
        s.t.to_pyarrow_table().schema.field("id").metadata,
    ),
    "no such constraint": lambda s: s.t.alter.drop_constraint("none", raise_if_not_exists=False),
    "describe": lambda s: (
        s.t.alter.set_table_name("n"),
        s.t.alter.set_table_description("d"),
        s.t.alter.set_table_properties({"owner": "me"}, raise_if_not_exists=False),
        s.t.alter.set_column_metadata("id", {"comment": "key"}),
        str(s.t.metadata()).split(", ")[1:4],
        s.t.metadata().configuration,
        s.t.schema().fields[0].metadata,
    ),
    "feature": lambda s: (
        s.t.alter.add_feature(s.m.TableFeatures.DeletionVectors, True),
        s.t.protocol()[:2],
        s.t.protocol().reader_features,
    ),
}

REFUSALS = {
    "no table": lambda s: s.m.DeltaTable(s.path / "none"),
    "no version": lambda s: s.m.DeltaTable(s.path, version=9),
    "no time": lambda s: s.t.load_as_version("soon"),
    "version of a wrong type": lambda s: s.t.load_as_version(1.5),
    "exists": lambda s: append(s, mode="error"),
    "create again": lambda s: s.m.DeltaTable.create(s.path, ROWS.schema),
    "convert again": lambda s: s.m.convert_to_deltalake(s.path),
    "no mode": lambda s: append(s, mode="upsert"),
    "not rows": lambda s: append(s, {"id": [1]}),
    "extra column": lambda s: append(s, WIDER),
    "missing column": lambda s: append(s, MORE.drop_columns("rain")),
    "floats for integers": lambda s: append(s, replace("id", [7.0, None, 9.0])),
    "no zone": lambda s: append(s, replace("at", [NOON.replace(tzinfo=None)] * 3)),
    "finer decimals": lambda s: append(s, replace("price", [Decimal("1.000")] * 3)),
    "schema on append": lambda s: append(s, schema_mode="overwrite"),
    "outside predicate": lambda s: append(s, mode="overwrite", predicate="id = 3"),
    "other partitioning": lambda s: append(s, partition_by="id"),
    "unknown property": lambda s: s.t.alter.set_table_properties({"owner": "me"}),
    "unknown key": lambda s: created(s, configuration={"owner": "me"}),
    "generated key": lambda s: append(
        s, commit_properties=properties(s, custom_metadata={"operation": 1})
    ),
    "level": lambda s: s.m.WriterProperties(compression="ZSTD", compression_level=99),
    "syntax": lambda s: s.t.delete("id = = 1"),
    "column in condition": lambda s: s.t.delete("nope = 1"),
    "column in update": lambda s: s.t.update({"nope": "1"}),
    "column in scan": lambda s: s.t.scan(["nope"]),
    "column in table": lambda s: s.t.to_pyarrow_table(columns=["nope"]),
    "column in filter": lambda s: s.t.to_pyarrow_table(filters=[("nope", "=", 1)]),
    "column in pruning": lambda s: s.t.file_uris([("nope", "=", 1)]),
    "operator": lambda s: s.t.file_uris([("id", "~", 1)]),
    "engine": lambda s: s.t.to_pyarrow_table(engine="other"),
    "empty update": lambda s: s.t.update(),
    "value for SQL": lambda s: s.t.update({"id": 1}),
    "bad cast": lambda s: s.t.update({"id": "'x'"}),
    "broken constraint": lambda s: s.t.alter.add_constraint({"big": "id > 3"}),
    "breaks constraint": lambda s: (s.t.alter.add_constraint({"small": "id < 6"}), append(s)),
    "absent constraint": lambda s: s.t.alter.drop_constraint("none"),
    "append only": lambda s: (
        s.t.alter.set_table_properties({"delta.appendOnly": "true"}),
        s.t.delete("id = 1"),
    ),
    "raised protocol": lambda s: s.t.alter.add_feature(s.m.TableFeatures.DeletionVectors),
    "retention": lambda s: s.t.vacuum(0),
    "negative retention": lambda s: s.t.vacuum(-1),
    "order by nothing": lambda s: s.t.optimize.z_order([]),
    "order by partition": lambda s: s.t.optimize.z_order(["city"]),
    "restore to nothing": lambda s: s.t.restore(9),
    "feed beyond": lambda s: s.t.load_cdf(9).read_all(),
    "stale delete": lambda s: stale(
        s, lambda s: s.t.delete("id = 1"), lambda s: s.t.delete("id = 2")
    ),
    "stale overwrite": lambda s: stale(s, *[lambda s: append(s, mode="overwrite")] * 2),
    "stale upsert": lambda s: stale(s, upsert, upsert),
    "stale property": lambda s: stale(
        s,
        lambda s: s.t.alter.set_table_properties({"delta.enableChangeDataFeed": "false"}),
        lambda s: s.t.alter.set_table_properties(FEED),
    ),
    "no retries": lambda s: stale(
        s, append, lambda s: append(s, commit_properties=properties(s, max_commit_retries=0))
    ),
}
# Fluvial raises a subclass of the peer's DeltaError.
NARROWER = {"other partitioning"}


def outcome(package, folder, call):
    module = importlib.import_module(package)
    path = folder / package / "table"
    module.write_deltalake(path, ROWS, partition_by="city", configuration=FEED)
    session = SimpleNamespace(m=module, path=path, t=module.DeltaTable(path))
    try:
        result = call(session)
    except Exception as error:
        result = error
    # Each reads what the other has left.
    other = importlib.import_module("fluvial" if package == "deltalake" else "deltalake")
    return result, session.t.version(), rows_of(other.DeltaTable(path).scan())


@pytest.mark.parametrize("name", CALLS)
def test_a_call_gives_the_same_result_and_leaves_the_same_rows(name, tmp_path):
    theirs = outcome("deltalake", tmp_path, CALLS[name])
    assert not isinstance(theirs[0], Exception)
    assert outcome("fluvial", tmp_path, CALLS[name]) == theirs


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_has_the_same_type_and_leaves_the_same_rows(name, tmp_path):
    their_error, *their_state = outcome("deltalake", tmp_path, REFUSALS[name])
    our_error, *our_state = outcome("fluvial", tmp_path, REFUSALS[name])
    assert isinstance(their_error, Exception)
    ours = type(our_error).__base__ if name in NARROWER else type(our_error)
    assert ours.__name__ == type(their_error).__name__, our_error
    assert our_state == their_state


TYPES = [
    lambda m: m.PrimitiveType("decimal(5, 1)"),
    lambda m: m.PrimitiveType("timestamp_ntz"),
    lambda m: m.ArrayType(m.ArrayType("long", contains_null=False)),
    lambda m: m.MapType("string", m.PrimitiveType("date"), value_contains_null=False),
    lambda m: m.StructType([m.Field("a b", "binary", nullable=False)]),
    lambda m: m.Field("é", "string", metadata={"comment": "x"}),
    lambda m: m.Schema([m.Field("a", "byte", metadata={"n": 1})]),
]


@pytest.mark.parametrize("make", TYPES)
def test_the_schema_classes_agree(make):
    ours, theirs = (make(importlib.import_module(f"{p}.schema")) for p in ("fluvial", "deltalake"))
    assert ours.to_json() == theirs.to_json()
    assert type(ours).from_json(ours.to_json()) == ours
    assert type(ours.to_arrow()) is type(theirs.to_arrow())
    assert pa.field(ours).type == pa.field(theirs).type
    assert type(ours).from_arrow(ours).to_json() == type(theirs).from_arrow(theirs).to_json()
