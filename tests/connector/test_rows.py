"""What DELETE, UPDATE and MERGE do to rows."""

import shutil

import pytest
from changing import FEED, MAPPING, NO_VECTORS, TRACKING, UPSERT, VECTORS, Peer
from pyspark.sql import functions

STATEMENTS = [
    "DELETE FROM {t} WHERE n > 6",
    "UPDATE {t} SET p = 'c', n = n * 10 WHERE id IN (2, 6) OR n < 0",
    """MERGE INTO {t} t
       USING (SELECT * FROM (VALUES (1, 0, 'a'), (2, 5, 'b'), (5, 9, 'b'),
                                    (20, 1, 'd'), (21, -1, 'd')) v(id, n, p)) s
       ON t.id = s.id
       WHEN MATCHED AND s.n = 0 THEN DELETE
       WHEN MATCHED AND s.n < 9 THEN UPDATE SET n = t.n + s.n, p = s.p
       WHEN NOT MATCHED AND s.n > 0 THEN INSERT *
       WHEN NOT MATCHED BY SOURCE AND t.n IS NULL THEN UPDATE SET n = -3
       WHEN NOT MATCHED BY SOURCE AND t.id = 4 THEN DELETE""",
    """MERGE INTO {t} t USING (SELECT * FROM (VALUES (5, 0, 'a'), (30, 1, 'a')) v(id, n, p)) s
       ON t.id = s.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT *""",
]


@pytest.fixture
def peer(spark, table):
    return Peer(spark, table)


def row_counts(table):
    metrics = table.info()["operationMetrics"]
    return {name: count for name, count in metrics.items() if "Rows" in name or "Vector" in name}


@pytest.mark.parametrize(
    ("clauses", "properties"),
    [
        ("", [NO_VECTORS]),
        ("", [VECTORS, FEED, TRACKING]),
        ("PARTITIONED BY (p)", [NO_VECTORS, FEED, MAPPING, TRACKING]),
        ("PARTITIONED BY (p)", [VECTORS, MAPPING]),
    ],
)
def test_statements_change_what_the_command_changes(peer, tmp_path, clauses, properties):
    peer.create(
        "id INT, n INT, p STRING",
        "VALUES (1, 1, 'a'), (2, 2, 'a'), (3, NULL, 'a'), (4, 4, 'a'), (8, 8, 'a'), (9, 3, 'a')",
        "VALUES (5, 5, 'b'), (6, 6, 'b'), (7, 7, NULL), (10, 0, 'b')",
        clauses=clauses,
        properties=properties,
    )
    twin = Peer(None, shutil.copytree(peer.path, tmp_path / "twin"))
    ids = "SELECT id, _row_id, _row_commit_version FROM {t}"
    before = peer.by_spark(ids) if TRACKING in properties else []
    for statement in STATEMENTS:
        (counts,) = peer.by_spark(statement)
        (expected,) = twin.by_command(statement)
        assert counts.num_affected_rows == expected["num_affected_rows"]
        assert peer.rows() == twin.rows()
        assert peer.info()["operation"] == twin.info()["operation"]
        assert peer.info()["operationMetrics"].keys() == twin.info()["operationMetrics"].keys()
        if statement in STATEMENTS[:2]:  # Then the two have laid out their files differently.
            assert row_counts(peer) == row_counts(twin)
    assert peer.rows("id, n") == [(2, 25), (3, -3), (6, 60), (9, 3), (10, 0), (20, 1), (30, 1)]
    if FEED in properties:
        feed = "SELECT * EXCLUDE (_commit_timestamp) FROM table_changes({t}, 3) ORDER BY ALL"
        assert peer.by_command(feed) == twin.by_command(feed)
    if before:
        after = {row[0]: row[1:] for row in peer.by_spark(ids)}
        old_ids = {row[0]: row[1] for row in before}
        assert {id: after[id] for id in (2, 3, 6, 9, 10)} == {
            id: (old_ids[id], version) for id, version in {2: 5, 3: 5, 6: 4, 9: 1, 10: 2}.items()
        }
        assert min(after[20][0], after[30][0]) > max(old_ids.values())
    peer.verify()


def test_a_second_delete_replaces_the_first_vector(peer):
    peer.create("id INT", "SELECT * FROM range(1, 7)", properties=[VECTORS])
    peer.by_spark("DELETE FROM {t} WHERE id = 2")
    (first,) = peer.actions("add")
    peer.by_spark("DELETE FROM {t} WHERE id = :id", id=5)
    assert peer.actions("remove")[0]["deletionVector"] == first["deletionVector"]
    assert peer.actions("add")[0]["deletionVector"]["cardinality"] == 2
    assert peer.rows() == [(1,), (3,), (4,), (6,)]


def test_merge_reports_its_clauses_and_counts(peer):
    peer.create("id INT, n INT", "VALUES (1, 1), (2, 2), (3, 3), (4, 4)")
    (counts,) = peer.by_spark(
        """WITH s AS (SELECT * FROM VALUES (1, 0), (2, 5), (9, 9) AS v(id, n))
           MERGE INTO {t} t USING s ON t.id = s.id WHEN MATCHED AND s.n = 0 THEN DELETE """
        + UPSERT
        + " WHEN NOT MATCHED BY SOURCE AND id = 3 THEN DELETE"
    )
    assert counts.asDict() == {
        "num_affected_rows": 4,
        "num_updated_rows": 1,
        "num_deleted_rows": 2,
        "num_inserted_rows": 1,
    }
    parameters, metrics = peer.info()["operationParameters"], peer.info()["operationMetrics"]
    assert parameters["predicate"] == '["(t.id = s.id)"]'
    assert parameters["matchedPredicates"] == (
        '[{"predicate":"(s.n = 0)","actionType":"delete"},{"actionType":"update"}]'
    )
    names = ["SourceRows", "TargetRowsMatchedDeleted", "TargetRowsNotMatchedBySourceDeleted"]
    assert [metrics["num" + name] for name in [*names, "TargetRowsCopied"]] == ["3", "1", "1", "1"]


def test_nothing_to_do_makes_no_version(peer):
    peer.create("id INT", "VALUES (1), (3)", properties=[FEED])
    files = peer.files()
    for statement in [
        "DELETE FROM {t} WHERE id = 2",
        "UPDATE {t} SET id = 0 WHERE false",
        "MERGE INTO {t} t USING (SELECT 1 id) s ON t.id = s.id WHEN MATCHED AND false THEN DELETE",
        "MERGE INTO {t} t USING (SELECT 1 id WHERE false) s ON t.id = s.id " + UPSERT,
    ]:
        assert peer.by_spark(statement)[0].num_affected_rows == 0
    assert peer.files() == files


@pytest.mark.parametrize(
    ("operator", "rows"), [("=", [(None, 0), (None, 5)]), ("<=>", [(None, 5)])]
)
def test_null_keys_match_only_when_the_condition_says_so(peer, operator, rows):
    peer.create("id INT, n INT", "VALUES (NULL, 0)")
    source = "(SELECT * FROM (VALUES (CAST(NULL AS INT), 5), (7, 7)) v(id, n)) s"
    peer.by_spark(f"MERGE INTO {{t}} t USING {source} ON t.id {operator} s.id {UPSERT}")
    assert peer.rows() == [(7, 7), *rows]


def test_several_matches_are_refused_unless_they_only_delete(peer):
    peer.create("id INT, n INT", "VALUES (1, 0), (2, 0)")
    files = peer.files()
    # In two tasks, so that only the driver can tell, and in one.
    for parts, clauses in [
        (2, "WHEN MATCHED THEN UPDATE SET *"),
        (1, "WHEN MATCHED AND s.n = 5 THEN DELETE"),
    ]:
        source = f"(SELECT 1 id, int(id) n FROM range(5, 7, 1, {parts})) s"
        with pytest.raises(Exception, match="several source rows match one target row"):
            peer.by_spark(f"MERGE INTO {{t}} t USING {source} ON t.id = s.id {clauses}")
    assert peer.files() == files
    merge = f"MERGE INTO {{t}} t USING {source} ON t.id = s.id WHEN MATCHED THEN DELETE"
    assert peer.by_spark(merge)[0].num_deleted_rows == 1
    assert peer.rows() == [(2, 0)]


def test_a_clause_is_evaluated_only_for_its_own_rows(peer):
    peer.create("id INT, n INT, tag STRING", "VALUES (1, 0, ''), (2, 5, '')")
    peer.by_spark(
        """MERGE INTO {t} t USING (SELECT * FROM (VALUES (1, 0), (3, 2)) v(id, n)) s ON t.id = s.id
           WHEN MATCHED THEN UPDATE SET tag = uuid()
           WHEN NOT MATCHED AND 4 / n > 1 THEN INSERT (id, n) VALUES (id, 4 DIV n)
           WHEN NOT MATCHED BY SOURCE AND 10 / n = 2 THEN UPDATE SET n = '10' / n"""
    )
    assert peer.rows("id, n, length(tag)") == [(1, 0, 36), (2, 2, 0), (3, 2, None)]


def test_conditions_and_values_may_have_subqueries(peer):
    peer.create("id INT, n INT", "VALUES (1, 1), (2, 2), (3, 3), (4, 4)", properties=[VECTORS])
    peer.by_spark("DELETE FROM {t} a WHERE NOT EXISTS (SELECT 1 FROM {t} b WHERE b.id = a.id + 1)")
    peer.by_spark("UPDATE {t} SET n = (SELECT sum(n) FROM {t}) WHERE id IN (SELECT 2)")
    assert peer.rows() == [(1, 1), (2, 6), (3, 3)]


def test_fields_are_set_and_matched_by_name(peer):
    peer.create(
        "id INT, s STRUCT<a: INT, b: STRING>, l ARRAY<STRUCT<x: INT, y: INT>>, "
        "m MAP<STRING, STRUCT<x: INT, y: INT>>, c CHAR(3)",
        "(id, s) VALUES (1, NULL), (2, named_struct('a', 1, 'b', 'x'))",
    )
    swapped = "named_struct('y', 2L, 'X', 1)"
    peer.by_spark(
        f"UPDATE {{t}} t SET t.S.a = '7', l = array({swapped}), m = map('k', {swapped}), c = 'a'"
    )
    pair = {"x": 1, "y": 2}
    assert peer.rows("id, s, l, m['k'], c") == [
        (1, {"a": 7, "b": None}, [pair], pair, "a  "),
        (2, {"a": 7, "b": "x"}, [pair], pair, "a  "),
    ]
    assert peer.by_spark("DELETE FROM {t} WHERE c = 'a' AND id = 1")[0].num_affected_rows == 1


def test_the_table_computes_what_a_clause_leaves_out(peer):
    peer.create(
        "k BIGINT GENERATED ALWAYS AS IDENTITY, id INT, twice INT GENERATED ALWAYS AS (id * 2), "
        "d INT DEFAULT 7",
        "(id, d) VALUES (1, 0), (2, 0)",
        clauses="PARTITIONED BY (twice)",
        properties=["delta.feature.allowColumnDefaults = 'supported'"],
    )
    peer.by_spark("UPDATE {t} SET id = 5, d = DEFAULT WHERE id = 1")
    merge = "MERGE INTO {t} t USING (SELECT int(id) id FROM range(%s, 1, 2)) s ON t.id = s.id "
    peer.by_spark(merge % "2, 7" + "WHEN NOT MATCHED THEN INSERT (id) VALUES (id)")
    peer.by_spark(merge % "7, 9" + "WHEN NOT MATCHED THEN INSERT (id, twice) VALUES (id, id + id)")
    assert peer.rows("id, twice, d") == [(id, id * 2, 7 * (id != 2)) for id in range(2, 9)]
    numbers = dict(peer.rows("id, k"))
    assert (numbers[5], numbers[2], len(set(numbers.values()))) == (1, 2, 7)
    for statement, cause in [
        ("UPDATE {t} SET k = 9", "identity column 'k' cannot be updated"),
        ("UPDATE {t} SET twice = 1 WHERE id = 2", "formula of the generated column"),
        (merge % "9, 10" + "WHEN NOT MATCHED THEN INSERT (k) VALUES (id)", "GENERATED ALWAYS"),
    ]:
        with pytest.raises(Exception, match=cause):
            peer.by_spark(statement)
    peer.verify()


def test_bad_statements_are_refused_and_change_nothing(peer):
    peer.create(
        "id INT NOT NULL, s STRUCT<a: INT>, v VARCHAR(2), CONSTRAINT small CHECK (id < 10)",
        "(id) VALUES (1)",
    )
    files = peer.files()
    merge = "MERGE INTO {t} t USING (SELECT 1 id) u ON "
    for statement, cause in [
        ("UPDATE {t} SET id = 10", "CHECK constraint 'small'"),
        ("UPDATE {t} SET id = NULL", "NOT NULL"),
        ("UPDATE {t} SET id = 'abc'", "CAST_INVALID_INPUT"),
        ("UPDATE {t} SET id = 3000000000", "CAST_OVERFLOW"),
        ("UPDATE {t} SET id = array(1)", "cannot store array<int> where column 'id' has int"),
        ("UPDATE {t} SET v = 'abc'", "exceeds the length limit"),
        ("UPDATE {t} SET s = named_struct('a', 1, 'b', 2)", "the same fields"),
        ("UPDATE {t} SET s = NULL, s.a = 1", "set twice"),
        ("UPDATE {t} SET nope = 1", "no such column"),
        ("UPDATE {t} SET id = max(id)", "cannot use aggregates"),
        ("DELETE FROM {t} WHERE nope = 1", "UNRESOLVED_COLUMN"),
        (merge + "t.id = u.id " + UPSERT, "the source has no column 's'"),
        (
            "MERGE WITH SCHEMA EVOLUTION INTO {t} USING (SELECT 1 fresh) ON false "
            "WHEN NOT MATCHED BY SOURCE THEN UPDATE SET fresh = 1",
            "no such column",
        ),
        (merge + "id = 1 WHEN MATCHED THEN DELETE", "AMBIGUOUS_REFERENCE"),
        (merge + "rand() < 2 WHEN MATCHED THEN DELETE", "not deterministic"),
        (merge + "true WHEN NOT MATCHED THEN INSERT (id) VALUES (t.id)", "UNRESOLVED_COLUMN"),
    ]:
        with pytest.raises(Exception, match=cause):
            peer.by_spark(statement)
    assert peer.files() == files


def test_an_append_only_table_takes_only_inserts(peer):
    peer.create("id INT", "VALUES (1)", properties=["delta.appendOnly = true"])
    files = peer.files()
    merge = "MERGE INTO {t} t USING (SELECT * FROM (VALUES (%d)) v(id)) s ON t.id = s.id " + UPSERT
    for statement in [
        "DELETE FROM {t} WHERE id = 7",
        "UPDATE {t} SET id = raise_error('too late')",
        "TRUNCATE TABLE {t}",
        merge % 1,
    ]:
        with pytest.raises(Exception, match=r"delta\.appendOnly is true"):
            peer.by_spark(statement)
    assert peer.files() == files
    peer.by_spark(merge % 2)
    assert peer.rows() == [(1,), (2,)]


def test_evolution_is_part_of_the_merges_commit(peer):
    peer.create(
        "id INT, s STRUCT<a: INT>, kept INT",
        "VALUES (1, NULL, 1), (2, named_struct('a', NULL), 2), (3, named_struct('a', 3), 3)",
        properties=[FEED, MAPPING],
    )
    files = peer.files()
    merge = (
        """MERGE WITH SCHEMA EVOLUTION INTO {t} t
           USING (SELECT * FROM (VALUES (3, named_struct('b', 'x'), 1.5D),
           (4, NULL, NULL), (%d, named_struct('b', string(NULL)), NULL)) v(id, s, extra)) u
           ON t.id = u.id """
        + UPSERT
    )
    peer.by_spark("EXPLAIN " + merge % 5)
    with pytest.raises(Exception, match="several source rows"):
        peer.by_spark(merge % 3)
    assert peer.files() == files
    peer.by_spark(merge % 5)
    assert len(peer.commits()) == 3
    assert peer.actions("metaData")
    assert peer.rows() == [
        (1, None, 1, None),
        (2, {"a": None, "b": None}, 2, None),
        (3, {"a": 3, "b": "x"}, 3, 1.5),
        (4, None, None, None),
        (5, {"a": None, "b": None}, None, None),
    ]
    peer.verify()


def test_the_setting_evolves_by_what_is_assigned(peer, configure):
    peer.create("id INT", "VALUES (1), (2)", properties=["delta.enableTypeWidening = true"])
    configure({"spark.databricks.delta.schema.autoMerge.enabled": "true"})
    peer.by_spark(
        """MERGE INTO {t} t
           USING (SELECT * FROM (VALUES (1L, 'x', 0), (3000000000, 'y', 0)) v(id, tag, unused)) s
           ON t.id = s.id WHEN MATCHED THEN UPDATE SET tag = upper(s.tag)
           WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)"""
    )
    assert peer.rows() == [(1, "X"), (2, None), (3000000000, None)]


def test_views_of_the_whole_table_can_be_changed(spark, peer):
    peer.create("id INT, c CHAR(2)", "VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    peer.by_spark("CREATE OR REPLACE TEMP VIEW by_sql AS SELECT * FROM {t}")
    peer.by_spark("CREATE OR REPLACE TEMP VIEW partly AS SELECT * FROM {t} WHERE id = 1")
    spark.read.format("fluvial").load(peer.path).createOrReplaceTempView("by_frame")
    spark.sql("DELETE FROM by_sql WHERE by_sql.id = 3")
    with pytest.raises(Exception, match="Name the table itself"):
        spark.sql("DELETE FROM partly")
    # The view does not know this column, which must keep its values.
    peer.by_command("ALTER TABLE {t} ADD COLUMN n INT; UPDATE {t} SET n = id")
    spark.sql(
        """MERGE INTO by_frame t USING by_frame s ON t.id = s.id + 1
           WHEN MATCHED THEN UPDATE SET c = s.c"""
    )
    assert peer.rows("id, trim(c), n") == [(1, "a", 1), (2, "a", 2)]


def test_a_cached_table_shows_the_change(spark, peer):
    peer.create("id INT, _pos INT", "VALUES (1, 1), (2, 0)")
    cached = spark.read.format("fluvial").load(peer.path).cache()
    assert cached.count() == 2
    peer.by_spark("DELETE FROM {t} WHERE id = 1")
    assert [row.id for row in cached.collect()] == [2]
    peer.by_spark("TRUNCATE TABLE {t}")
    assert cached.count() == 0
    cached.unpersist()


def test_a_dataframe_merges_into_a_table(spark, peer):
    peer.create("id INT, s STRUCT<a: INT>, v VARIANT, d DECIMAL(20, 2)", "(id) VALUES (1)")
    source = spark.sql("SELECT id AS key, parse_json('[1]') AS doc FROM range(1, 3)")
    merge = source.mergeInto(peer.name, source["key"] == functions.col("id"))
    merge.whenMatched().update({"s.a": source["key"], "v": source["doc"]})
    merge.whenNotMatched().insert({"id": source["key"], "d": functions.lit(1.5)}).merge()
    found = peer.by_spark("SELECT id, s.a, to_json(v), string(d) FROM {t} ORDER BY id")
    assert [tuple(row) for row in found] == [(1, 1, "[1]", None), (2, None, None, "1.50")]
