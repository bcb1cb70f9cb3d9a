"""Makes small tables and stream offsets with this version, for later ones to open."""

import json
import subprocess
from pathlib import Path

import pyarrow as pa

from fluvial.streaming import StreamSink, StreamSource
from stores.lake_server import start_lake_server

ROWS = """SELECT range AS id, ['a', 'b/c', NULL][range % 3 + 1] AS p, 'é' || range AS s,
    (range / 4)::DECIMAL(9, 2) AS m, range * 1.5::DOUBLE AS d, range % 2 = 0 AS b,
    DATE '2024-02-27' + range::INT AS day, to_timestamp(1700000000 + range) AS t,
    [range, NULL] AS l, {'x': range, 'y': MAP {'k': 'v'}} AS r FROM range"""
CHANGES = """INSERT INTO {table} {rows}(6, 9);
    DELETE FROM {table} WHERE id = 1;
    UPDATE {table} SET s = 'changed' WHERE id = 3;
    OPTIMIZE {table};
    INSERT INTO {table} {rows}(9, 11);"""
EVERY_FEATURE = {
    "delta.enableDeletionVectors": "true",
    "delta.enableChangeDataFeed": "true",
    "delta.columnMapping.mode": "name",
    "delta.enableRowTracking": "true",
    "delta.enableInCommitTimestamps": "true",
    "delta.checkpointPolicy": "v2",
}
MANAGED = "TBLPROPERTIES ('delta.feature.catalogManaged' = 'supported')"
LAKE = f"""CREATE SCHEMA shop COMMENT 'kept';
    CREATE TABLE shop.people (id INT PRIMARY KEY, name STRING UNIQUE) {MANAGED};
    CREATE TABLE shop.orders (person INT REFERENCES shop.people) {MANAGED};
    BEGIN; INSERT INTO shop.people VALUES (1, 'a'); INSERT INTO shop.orders VALUES (1); COMMIT;
    INSERT INTO shop.orders VALUES (1);
    CREATE TABLE events LOCATION 'events';
    CREATE VIEW buyers (who) AS SELECT name FROM shop.people, shop.orders WHERE id = person;
    CREATE USER ana; CREATE GROUP staff; ALTER GROUP staff ADD USER ana;
    GRANT SELECT ON buyers TO staff; ALTER TABLE shop.people OWNER TO ana"""
INGESTED = "id;price\n1;1,5\n2;2,5\n"


def fluvial(folder, *arguments):
    command = ["fluvial", *arguments]
    return subprocess.check_output(command, cwd=folder, stdin=subprocess.DEVNULL, text=True)


def make(folder: Path):
    for name, features in (("plain", {}), ("features", EVERY_FEATURE)):
        table = f"delta.`{name}`"
        settings = features | {"delta.checkpointInterval": "3"}
        properties = ", ".join(f"'{key}' = '{value}'" for key, value in settings.items())
        fluvial(
            folder,
            "sql",
            "-c",
            f"CREATE TABLE {table} PARTITIONED BY (p) TBLPROPERTIES ({properties}) AS {ROWS}(6)",
        )
        if features:
            fluvial(folder, "tail", name, "--change-feed", "--offset-file", "changes.offset")
        fluvial(folder, "sql", "-c", CHANGES.format(table=table, rows=ROWS))
    fluvial(
        folder,
        "sql",
        "-c",
        """ALTER TABLE delta.`features` RENAME COLUMN s TO renamed;
        ALTER TABLE delta.`features` ADD CONSTRAINT positive CHECK (id >= 0)""",
    )
    (folder / "events.csv").write_text(INGESTED)
    fluvial(folder, "ingest", "events", "events.csv", "--app-id", "loader")
    fluvial(folder, "tail", "events", "--offset-file", "appends.offset")
    copy_events(folder)
    fluvial(folder, "sql", "--catalog", "lake.db", "-c", LAKE)
    token = fluvial(
        folder, "sql", "--catalog=lake.db", "--format=json", "-c", "CREATE TOKEN FOR ana"
    )
    (folder / "token.json").write_text(token)


def copy_events(folder: Path):
    sink = StreamSink(folder / "copy", "copier")
    for batch in StreamSource(folder / "events", offset=sink.last_offset()):
        sink.write(batch)


def readings(folder: Path):
    """By name, the sorted rows. It changes the folder: each stream goes on from where it stood."""

    def rows(*arguments):
        lines = fluvial(folder, *arguments, "--format", "json").splitlines()
        return sorted(map(json.loads, lines), key=json.dumps)

    found = {
        f"{table} at {version}": rows("show", table, "--version", str(version))
        for table in ("plain", "features")
        for version in range(6)
    }
    found["a lookup"] = rows("show", "plain", "--where", "id = 7")
    found["the renamed column"] = rows("show", "features", "--columns", "id,renamed")
    found["the change feed"] = rows(
        "changes", "features", "--from-version", "0", "--to-version", "5"
    )
    found["resumed changes"] = rows(
        "tail",
        "features",
        "--change-feed",
        "--allow-schema-changes",
        "--offset-file",
        "changes.offset",
    )
    (folder / "events.csv").write_text(INGESTED + "3;1.000\n")
    fluvial(folder, "ingest", "events", "events.csv", "--app-id", "loader")
    found["resumed appends"] = rows("tail", "events", "--offset-file", "appends.offset")
    copy_events(folder)
    found["a resumed sink"] = rows("show", "copy")
    for query in (
        "FROM buyers",
        "SHOW USERS",
        "SHOW GRANTS",
        "BEGIN VERSION AS OF 4; FROM shop.orders",
        "SELECT table_name, table_type, version FROM information_schema.tables",
        "SELECT constraint_name, referenced_table FROM information_schema.table_constraints",
        "SELECT lake_version, table_name, version, operation FROM information_schema.history",
    ):
        found[query] = rows("sql", "--catalog", "lake.db", "-c", query)
    token = json.loads((folder / "token.json").read_text())["token"]
    with start_lake_server(str(folder / "lake.db"), folder) as server:
        found["a token's grants"] = pa.table(server.connect(token).sql("SHOW GRANTS")).to_pylist()
    return found
