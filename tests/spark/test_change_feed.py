"""Both engines read the same changes, whichever wrote them."""

import pytest
from engines import create_numbers, insert_numbers, merge_numbers

STATEMENTS = [
    "DELETE FROM {t} WHERE id = 1",
    "UPDATE {t} SET n = n + 1, part = 0 WHERE id = 3",
    merge_numbers(
        """WHEN MATCHED AND s.id = 4 THEN DELETE
        WHEN MATCHED THEN UPDATE SET n = -s.n
        WHEN NOT MATCHED THEN INSERT *
        WHEN NOT MATCHED BY SOURCE AND t.id = 8 THEN DELETE""",
        4,
        6,
        9,
    ),
    "OPTIMIZE {t} ZORDER BY (n)",
    "DELETE FROM {t} WHERE part = 1",
    insert_numbers(10),
    "RESTORE {t} TO VERSION AS OF 7",
]
CHANGES = [
    (3, 1, 10, "delete"),
    (4, 3, 31, "update_postimage"),
    (4, 3, 30, "update_preimage"),
    (5, 4, 40, "delete"),
    (5, 6, -60, "update_postimage"),
    (5, 6, 60, "update_preimage"),
    (5, 8, 80, "delete"),
    (5, 9, 90, "insert"),
    (7, 5, 50, "delete"),
    (7, 7, 70, "delete"),
    (7, 9, 90, "delete"),
    (8, 10, 100, "insert"),
]
TABLES = {
    "partitioned": {"layout": "PARTITIONED BY (part)"},
    "vectors": {"enableDeletionVectors": True, "enableInCommitTimestamps": True},
    "mapped": {"layout": "PARTITIONED BY (part)", "columnMapping.mode": "name"},
}


@pytest.mark.parametrize("kind", TABLES)
def test_both_read_the_same_feed(spark, fluvial, maker, table, kind):
    create_numbers(fluvial, table, enableChangeDataFeed=True, **TABLES[kind])
    maker.run(table, *STATEMENTS)
    feed = spark.changes(table, 0)
    assert fluvial.changes(table, 0) == feed
    changes = [(row["_commit_version"], row["id"], row["n"], row["_change_type"]) for row in feed]
    assert [change for change in changes if 3 <= change[0] <= 8] == CHANGES
    assert (9, 10, 100, "delete") in changes
