"""Random statements do on Spark what they do under the `fluvial` command, which shares no join."""

import os
import random
import shutil

import pytest
from changing import FEED, MAPPING, NO_VECTORS, TRACKING, VECTORS, Peer

# For a longer search, set ROW_SEEDS=100.
SEEDS = range(int(os.environ.get("ROW_SEEDS", "2")))
LONG = "x" * 40
# The target's type, the source's, and values that statistics or casts could get wrong.
KEYS = [
    ("STRING", "STRING", ["", "a", LONG, LONG + "a", LONG + "é", "\uffff", "\U0001f600" * 40]),
    ("INT", "BIGINT", ["-2147483648", "-1", "0", "150", "399", "2147483647"]),
    ("DOUBLE", "DOUBLE", ["-Infinity", "-0.0", "0.0", "0.1", "Infinity", "NaN"]),
    ("TIMESTAMP", "TIMESTAMP", [f"1969-12-31 23:59:59.{n}" for n in ("0", "000001", "999999")]),
    ("DECIMAL(20, 2)", "DECIMAL(22, 3)", ["-0.01", "0", "150", "123456789012345678.01"]),
    ("BIGINT", "INT", ["-5", "0", "100", "250", "1000"]),
    ("DATE", "DATE", ["0001-01-01", "1969-12-31", "2024-02-29", "9999-12-31"]),
]
OF_TARGET = ["t.n > 4", "t.p = 'a'", "t.p IS NULL", "t.n IS NULL", "t.p <> 'b'", "t.n % 2 = 0"]
OF_SOURCE = ["s.n < 6", "s.p = 'b'", "s.n IS NOT NULL"]
OF_BOTH = ["t.n < s.n", "t.p = s.p", "t.p <=> s.p", "(t.n = s.n OR s.p = 'a')"]


class Statements:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.key_type, self.source_type, texts = KEYS[seed % len(KEYS)]
        self.keys = ["NULL", *(f"'{text}'" for text in texts)]

    def rows(self, key_type, count):
        rows = [
            f"(CAST({key} AS {key_type}), CAST({self.random.choice([*range(9), 'NULL'])} AS INT), "
            f"CAST({self.random.choice(['NULL', repr('a'), repr('b')])} AS STRING))"
            for key in self.random.sample(self.keys, count)
        ]
        return f"SELECT * FROM (VALUES {', '.join(rows)}) v(k, n, p)"

    def source(self):
        rows = self.rows(self.source_type, self.random.randint(1, 4))
        kind = self.random.random()
        # Spark's GROUP BY turns -0.0 into 0.0, and the command's does not.
        if kind < 0.15 and self.key_type != "DOUBLE":
            return "SELECT k, max(n) + 1 AS n, min(p) AS p FROM {t} WHERE n > 2 GROUP BY k"
        if kind < 0.35 and self.source_type not in ("DATE", "TIMESTAMP"):
            # Too many keys to list.
            key = f"CAST(i AS {self.source_type})"
            return f"{rows} UNION ALL SELECT {key}, 7, 'b' FROM range(151, 390) r(i)"
        return rows

    def clauses(self, when, conditions, actions):
        count = self.random.choice([0, 1, 1, 2])
        return [
            f"WHEN {when}"
            + (
                f" AND {self.random.choice(conditions)}"
                * (i < count - 1 or self.random.random() < 0.5)
            )
            + f" THEN {self.random.choice(actions)}"
            for i in range(count)
        ]

    def merge(self):
        on = [self.random.choice(["t.k = s.k", "s.k = t.k", "t.k <=> s.k"])]
        on += self.random.sample(OF_TARGET + OF_SOURCE + OF_BOTH, self.random.choice([0, 0, 1, 2]))
        matched = ["DELETE", "UPDATE SET *", "UPDATE SET n = t.n + s.n, p = s.p"]
        inserts = ["INSERT *", "INSERT (k, n) VALUES (s.k, s.n + 1)"]
        clauses = self.clauses("MATCHED", OF_TARGET + OF_SOURCE + OF_BOTH, matched)
        clauses += self.clauses("NOT MATCHED", OF_SOURCE, inserts)
        if self.random.random() < 0.5:
            by_source = ["DELETE", "UPDATE SET n = t.n + 1", "UPDATE SET p = 'a'"]
            clauses += self.clauses("NOT MATCHED BY SOURCE", OF_TARGET, by_source)
        return f"MERGE INTO {{t}} t USING ({self.source()}) s ON {' AND '.join(on)} " + " ".join(
            clauses or ["WHEN NOT MATCHED THEN INSERT *"]
        )

    def next(self):
        key = f"CAST({self.random.choice(self.keys)} AS {self.key_type})"
        of_key = f"t.k {self.random.choice(['=', '<', '>=', '<=>'])} {key}"
        where = self.random.choice([of_key, *self.random.sample(OF_TARGET, 2)])
        kind = self.random.random()
        if kind < 0.15:
            return f"DELETE FROM {{t}} t WHERE {where}"
        if kind < 0.3:
            change = self.random.choice(["n = n + 1", "p = 'b'", "p = NULL, n = 3"])
            return f"UPDATE {{t}} t SET {change} WHERE {where}"
        return self.merge()


def outcome(run, statement):
    try:
        return run(statement)[0]["num_affected_rows"]
    except Exception as failure:
        if "several source rows" not in str(failure):
            raise
        return "several matches"


def printed(peer, query):
    return sorted(map(str, peer.by_command(query)))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_statements_change_what_the_command_changes(spark, tmp_path, configure, seed):
    statements = Statements(seed)
    choose = statements.random.choice
    peer = Peer(spark, tmp_path / "table").create(
        f"k {statements.key_type}, n INT, p STRING",
        *(statements.rows(statements.key_type, choose([1, 2, 3])) for _ in range(5)),
        clauses=choose(["", "PARTITIONED BY (p)"]),
        properties=[choose([VECTORS, NO_VECTORS]), FEED, *choose([[], [MAPPING, TRACKING]])],
    )
    twin = Peer(None, shutil.copytree(peer.path, tmp_path / "twin"))
    configure({"spark.sql.autoBroadcastJoinThreshold": choose(["-1", "1", "10MB"])})
    for _ in range(6):
        statement = statements.next()
        assert outcome(peer.by_spark, statement) == outcome(twin.by_command, statement), statement
        assert printed(peer, "SELECT * FROM {t}") == printed(twin, "SELECT * FROM {t}"), statement
    feed = "SELECT * EXCLUDE (_commit_timestamp) FROM table_changes({t}, 1)"
    assert printed(peer, feed) == printed(twin, feed)
    peer.verify()
