"""For each writer feature, Spark and Fluvial take turns at changing one table."""

from dataclasses import dataclass, field

import pytest
from engines import RefusedError, actions_of, agreed_rows, column, newest_version


@dataclass
class Feature:
    """A table of id, name and `columns`."""

    name: str
    properties: dict[str, str] = field(default_factory=dict)
    columns: str = ""
    layout: str = ""
    # What new rows bring besides id and name, from `id`, in SQL that both engines read.
    values: dict[str, str] = field(default_factory=dict)
    # For the table's maker after its first rows, and for Spark on its turn.
    setup: tuple[str, ...] = ()
    alter: tuple[str, ...] = ()
    # True of every row, in Spark's SQL.
    holds: str = "TRUE"
    # Statements that Fluvial must refuse, each with a part of its message.
    refused: dict[str, str] = field(default_factory=dict)

    def create(self, engine, table):
        pairs = ", ".join(f"'delta.{key}' = '{value}'" for key, value in self.properties.items())
        columns = ", ".join(filter(None, ["id INT", "name STRING", self.columns]))
        engine.run(
            table,
            f"CREATE TABLE {{t}} ({columns}) USING delta {self.layout}"
            + (f" TBLPROPERTIES ({pairs})" if pairs else ""),
            self.insert(1, 2, 3, 4),
            *self.setup,
        )

    def source(self, name, *ids):
        more = "".join(f", {value} AS {key}" for key, value in self.values.items())
        rows = ", ".join(f"({each})" for each in ids)
        return f"SELECT id, '{name}' AS name{more} FROM (VALUES {rows}) AS v(id)"

    def given(self, prefix=""):
        return ", ".join(prefix + name for name in ["id", "name", *self.values])

    def insert(self, *ids):
        return f"INSERT INTO {{t}} ({self.given()}) {self.source('new', *ids)}"

    def merge(self, updated, deleted, inserted):
        return f"""MERGE INTO {{t}} t USING ({self.source("merged", updated, deleted, inserted)}) s
            ON t.id = s.id
            WHEN MATCHED AND s.id = {deleted} THEN DELETE
            WHEN MATCHED THEN UPDATE SET name = s.name
            WHEN NOT MATCHED THEN INSERT ({self.given()}) VALUES ({self.given("s.")})"""


def mapped(mode):
    return Feature(
        "columnMapping",
        {"columnMapping.mode": mode},
        columns="`a part` INT, point STRUCT<x: INT, y: INT>, old INT",
        layout="PARTITIONED BY (`a part`)",
        values={"`a part`": "id % 2"},
        setup=(
            "UPDATE {t} SET point = named_struct('x', id, 'y', -id), old = 1",
            "ALTER TABLE {t} RENAME COLUMN point.x TO east",
        ),
        alter=("ALTER TABLE {t} DROP COLUMN old",),
        holds="`a part` = id % 2 AND point.east <=> if(id < 5, id, NULL)",
    )


FEATURES = {
    "invariants": Feature(
        "invariants",
        columns="amount INT NOT NULL, code VARCHAR(3)",
        values={"amount": "id", "code": "'abc'"},
        holds="amount = id",
        refused={
            "INSERT INTO {t} (id, amount) VALUES (20, NULL)": "amount",
            "UPDATE {t} SET amount = NULL": "amount",
            "UPDATE {t} SET code = 'abcd'": "code",
        },
    ),
    "constraints": Feature(
        "checkConstraints",
        setup=("ALTER TABLE {t} ADD CONSTRAINT small CHECK (id BETWEEN 1 AND 99)",),
        alter=(
            "ALTER TABLE {t} ADD CONSTRAINT word CHECK (name RLIKE '^[a-z]+$' AND name <> \"no\")",
        ),
        refused={
            "INSERT INTO {t} (id, name) VALUES (100, 'a')": "small",
            "INSERT INTO {t} (id, name) VALUES (NULL, 'a')": "small",
            "UPDATE {t} SET name = 'no'": "word",
            "UPDATE {t} SET name = 'A'": "word",
        },
    ),
    "generated": Feature(
        "generatedColumns",
        columns="""stamp TIMESTAMP, day DATE GENERATED ALWAYS AS (CAST(stamp AS DATE)),
            label STRING GENERATED ALWAYS AS (concat(upper(name), '-', id))""",
        layout="PARTITIONED BY (day)",
        values={"stamp": "CAST(concat('2024-03-0', id % 2 + 1, ' 23:59:59.999999') AS TIMESTAMP)"},
        holds="day = CAST(stamp AS DATE) AND label = concat(upper(name), '-', id)",
        refused={"INSERT INTO {t} (id, name, label) VALUES (20, 'a', 'b')": "label"},
    ),
    "defaults": Feature(
        "allowColumnDefaults",
        {"feature.allowColumnDefaults": "supported"},
        columns="state STRING DEFAULT 'it\\'s new', price DECIMAL(5,2) DEFAULT 1.5",
        alter=("ALTER TABLE {t} ALTER COLUMN price SET DEFAULT 2 + 0.25",),
        holds="state = 'it\\'s new' AND price = if(id < 10, 1.5, 2.25)",
    ),
    "identity": Feature(
        "identityColumns",
        columns="serial BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 100 INCREMENT BY -10)",
        holds="serial <= 100 AND serial % 10 = 0 AND count(*) OVER (PARTITION BY serial) = 1",
        refused={"INSERT INTO {t} (id, serial) VALUES (20, 5)": "serial"},
    ),
    "change-feed": Feature("changeDataFeed", {"enableChangeDataFeed": "true"}),
    "mapping-by-name": mapped("name"),
    "mapping-by-id": mapped("id"),
    "deletion-vectors": Feature("deletionVectors", {"enableDeletionVectors": "true"}),
    "timestamp-ntz": Feature(
        "timestampNtz",
        columns="seen TIMESTAMP_NTZ, part TIMESTAMP_NTZ",
        layout="PARTITIONED BY (part)",
        values={"seen": "'1969-12-31 23:59:59.999999'", "part": "'2024-03-01 12:30:00.5'"},
        holds="seen = '1969-12-31 23:59:59.999999' AND part = '2024-03-01 12:30:00.5'",
    ),
    "type-widening": Feature(
        "typeWidening",
        {"enableTypeWidening": "true"},
        columns="n SMALLINT, price DECIMAL(5,2)",
        values={"n": "id", "price": "id + 0.25"},
        setup=("ALTER TABLE {t} ALTER COLUMN n TYPE INT",),
        alter=(
            "ALTER TABLE {t} ALTER COLUMN n TYPE BIGINT",
            "ALTER TABLE {t} ALTER COLUMN price TYPE DECIMAL(22,4)",
        ),
        holds="n = id AND price = id + 0.25",
    ),
    "variant": Feature(
        "variantType",
        columns="doc VARIANT",
        alter=("""UPDATE {t} SET doc = parse_json('{"a": [1, 2.5, null]}') WHERE id IN (1, 3)""",),
        holds="doc IS NULL OR variant_get(doc, '$.a[1]', 'double') = 2.5",
    ),
    "domain-metadata": Feature("domainMetadata", {"feature.domainMetadata": "supported"}),
    "row-tracking": Feature(
        "rowTracking",
        {"enableRowTracking": "true"},
        holds="count(*) OVER (PARTITION BY _metadata.row_id) = 1",
    ),
    "in-commit-timestamps": Feature("inCommitTimestamp", {"enableInCommitTimestamps": "true"}),
    "v2-checkpoints": Feature(
        "v2Checkpoint", {"checkpointPolicy": "v2", "checkpointInterval": "4"}
    ),
    "clustering": Feature(
        "clustering", layout="CLUSTER BY (id)", alter=("ALTER TABLE {t} CLUSTER BY (name, id)",)
    ),
    "vacuum-protocol-check": Feature(
        "vacuumProtocolCheck", {"feature.vacuumProtocolCheck": "supported"}
    ),
}

# The writer version that implies each feature from before they had names.
LEGACY_VERSIONS = {
    "invariants": 2,
    "checkConstraints": 3,
    "changeDataFeed": 4,
    "generatedColumns": 4,
    "columnMapping": 5,
    "identityColumns": 6,
}


def supports(table, name):
    protocol = actions_of(table, "protocol")[-1]
    if "writerFeatures" in protocol:
        return name in protocol["writerFeatures"]
    return protocol["minWriterVersion"] >= LEGACY_VERSIONS[name]


def names_read_by_both(spark, fluvial, table, feature):
    rows = spark.query(table, f"SELECT *, {feature.holds} AS holds FROM {{t}} ORDER BY id")
    assert [row.pop("holds") for row in rows] == [True] * len(rows), rows
    assert fluvial.rows(table) == rows
    return [(row["id"], row["name"]) for row in rows]


@pytest.mark.parametrize("feature", FEATURES.values(), ids=FEATURES)
def test_the_engines_take_turns(spark, fluvial, maker, table, feature):
    feature.create(maker, table)
    fluvial.run(
        table,
        feature.insert(5, 6, 7),
        "DELETE FROM {t} WHERE id = 2",
        "UPDATE {t} SET name = 'updated' WHERE id = 3",
        feature.merge(updated=4, deleted=5, inserted=8),
    )
    kept = [(1, "new"), (3, "updated"), (4, "merged")]
    expected = [*kept, (6, "new"), (7, "new"), (8, "merged")]
    assert names_read_by_both(spark, fluvial, table, feature) == expected

    spark.run(
        table,
        "DELETE FROM {t} WHERE id = 6",
        "ALTER TABLE {t} ADD COLUMN added BIGINT",
        *feature.alter,
        feature.insert(10, 11, 12),
    )
    assert column(fluvial.rows(table), "id") == [1, 3, 4, 7, 8, 10, 11, 12]

    version = newest_version(table)
    for statement, message in feature.refused.items():
        with pytest.raises(RefusedError, match=rf"(?s)\): .*{message}"):
            fluvial.run(table, statement)
    assert newest_version(table) == version

    fluvial.run(
        table,
        feature.merge(updated=10, deleted=11, inserted=13),
        "UPDATE {t} SET added = id WHERE id IN (1, 12)",
        "DELETE FROM {t} WHERE id = 7",
    )
    expected = [*kept, (8, "merged"), (10, "merged"), (12, "new"), (13, "merged")]
    assert names_read_by_both(spark, fluvial, table, feature) == expected
    assert column(fluvial.rows(table), "added") == [1, None, None, None, None, 12, None]
    assert supports(table, feature.name)
    spark.check_checksum(table)


def test_an_append_only_table_takes_only_new_rows(spark, fluvial, maker, table):
    feature = Feature("appendOnly", {"appendOnly": "true"})
    feature.create(maker, table)
    fluvial.run(
        table,
        feature.insert(5),
        f"""MERGE INTO {{t}} t USING ({feature.source("merged", 5, 6)}) s ON t.id = s.id
            WHEN NOT MATCHED THEN INSERT *""",
    )
    spark.run(table, feature.insert(7), "ALTER TABLE {t} ADD COLUMN added BIGINT")
    for statement in ("DELETE FROM {t}", "UPDATE {t} SET id = 0", feature.merge(1, 2, 9)):
        for engine in (spark, fluvial):
            with pytest.raises(RefusedError, match="appendOnly"):
                engine.run(table, statement)
    fluvial.run(table, feature.insert(8))
    assert column(agreed_rows(spark, fluvial, table), "id") == [1, 2, 3, 4, 5, 6, 7, 8]
