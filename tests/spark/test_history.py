"""The same statements leave the same history in both engines."""

import re

import pytest
from engines import actions_of, create_numbers, insert_numbers, merge_numbers, name_of, numbers

UPSERT = """WHEN MATCHED AND s.id = 4 THEN DELETE
    WHEN MATCHED THEN UPDATE SET *
    WHEN NOT MATCHED THEN INSERT *"""
# Tried only with deletion vectors. Without, Spark copies every row, and Fluvial fewer.
SYNCHRONIZE = merge_numbers(f"{UPSERT} WHEN NOT MATCHED BY SOURCE AND t.id = 8 THEN DELETE", 3, 11)
ROW_CHANGES = [
    "DELETE FROM {t} WHERE id = 1",
    "UPDATE {t} SET n = 0 WHERE id IN (2, 5)",
    merge_numbers(UPSERT, 4, 6, 9),
    merge_numbers("WHEN NOT MATCHED THEN INSERT *", 9, 10),
]
OTHER_STATEMENTS = [
    "OPTIMIZE {t} ZORDER BY (n)",
    "DELETE FROM {t} WHERE part = 1",
    "RESTORE {t} TO VERSION AS OF 2",
    "INSERT OVERWRITE {t} " + numbers(1, 2),
    "ALTER TABLE {t} SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'owner.team' = 'a')",
    "ALTER TABLE {t} UNSET TBLPROPERTIES ('owner.team')",
    "ALTER TABLE {t} ADD COLUMNS (added STRING)",
    "ALTER TABLE {t} ALTER COLUMN added COMMENT 'text'",
    "ALTER TABLE {t} RENAME COLUMN added TO renamed",
    "ALTER TABLE {t} DROP COLUMN renamed",
    "ALTER TABLE {t} ADD CONSTRAINT positive CHECK (id > 0)",
    "ALTER TABLE {t} DROP CONSTRAINT positive",
    "VACUUM {t}",
    "CREATE OR REPLACE TABLE {t} USING delta AS SELECT 1 AS id",
    "TRUNCATE TABLE {t}",
]


def entries(table):
    """What does not depend on the engine's clock, file sizes or way of printing expressions."""
    return [
        {
            "operation": info["operation"],
            # Spark also lists some parameters that were not given, as null. Fluvial does not.
            "parameters": {k for k, v in info["operationParameters"].items() if v is not None},
            "metrics": sorted(metrics := info.get("operationMetrics", {})),
            "rows": {name: value for name, value in metrics.items() if re.search("Rows", name)},
        }
        for info in actions_of(table, "commitInfo")
    ]


@pytest.mark.parametrize(
    ("table_options", "statements"),
    [
        ({"layout": "PARTITIONED BY (part)"}, ROW_CHANGES + OTHER_STATEMENTS),
        (
            {"enableDeletionVectors": True, "enableChangeDataFeed": True},
            [*ROW_CHANGES, SYNCHRONIZE, "REORG TABLE {t} APPLY (PURGE)"],
        ),
    ],
    ids=["rewrites", "vectors"],
)
def test_statements_leave_sparks_history(spark, fluvial, tmp_path, table_options, statements):
    histories = []
    for engine in (spark, fluvial):
        table, clone = (tmp_path / f"{type(engine).__name__}-{name}" for name in ("table", "clone"))
        create_numbers(engine, table, **table_options)
        engine.run(table, *statements)
        engine.run(clone, f"CREATE TABLE {{t}} SHALLOW CLONE {name_of(table)}")
        histories.append(entries(table) + entries(clone))
    theirs, ours = histories
    assert [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]] == []


def test_each_engine_lists_the_others_commits(spark, fluvial, table):
    create_numbers(spark, table)
    fluvial.run(table, *ROW_CHANGES, insert_numbers(11))
    fields = ("version", "timestamp", "operation", "operationParameters", "operationMetrics")
    theirs, ours = (
        [{name: row[name] for name in fields} for row in rows]
        for rows in (
            spark.query(table, "DESCRIBE HISTORY {t}"),
            fluvial.printed_rows("history", table),
        )
    )
    assert len(theirs) == 8
    assert ours == theirs
