"""Spark and Fluvial behind the same calls. In a statement, {t} stands for the table."""

import json
import re
import subprocess
from datetime import datetime
from decimal import Decimal

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*")
JSON_OPTIONS = """map('ignoreNullFields', 'false',
    'timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSSXXX',
    'timestampNTZFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS')"""


class RefusedError(Exception):
    """An engine would not run a statement."""


def name_of(table):
    return f"delta.`{table}`"


def parse_rows(lines):
    """Every digit is kept, and times lose the engine's way of writing them."""

    def with_times(row):
        return {
            name: datetime.fromisoformat(value) if TIME.fullmatch(str(value)) else value
            for name, value in row.items()
        }

    return [json.loads(line, parse_float=Decimal, object_hook=with_times) for line in lines]


def by_id(rows):
    return sorted(rows, key=lambda row: row["id"])


def in_feed_order(rows):
    return sorted(rows, key=lambda row: (row["_commit_version"], row["id"], row["_change_type"]))


class Spark:
    def __init__(self, session):
        self.session = session

    def run(self, table, *statements):
        for statement in statements:
            try:
                self.session.sql(statement.replace("{t}", name_of(table)))
            except (PySparkException, Py4JJavaError) as error:
                raise RefusedError(f"{statement}: {error}") from None

    def query(self, table, sql):
        frame = self.session.sql(sql.replace("{t}", name_of(table)))
        texts = frame.selectExpr(f"to_json(struct(*), {JSON_OPTIONS})").collect()
        return parse_rows(text for (text,) in texts)

    def rows(self, table, version=None):
        when = "" if version is None else f" VERSION AS OF {version}"
        return by_id(self.query(table, "SELECT * FROM {t}" + when))

    def changes(self, table, start):
        return in_feed_order(self.query(table, f"SELECT * FROM table_changes('{{t}}', {start})"))

    def check_checksum(self, table):
        """Spark trusts the newest version's checksum file. This makes it replay the log too."""
        jvm = self.session._jvm
        log = jvm.org.apache.spark.sql.delta.DeltaLog
        log.clearCache()
        snapshot = log.forTable(self.session._jsparkSession, str(table)).unsafeVolatileSnapshot()
        assert snapshot.checksumOpt().isDefined()
        assert snapshot.validateChecksum(jvm.PythonUtils.toScalaMap({}))


class Fluvial:
    def command(self, *arguments):
        done = subprocess.run(
            ["fluvial", *map(str, arguments)], input="", capture_output=True, text=True, check=False
        )
        if done.returncode == 1:
            raise RefusedError(f"{arguments}: {done.stderr}")
        assert done.returncode == 0, done.stderr
        return done.stdout

    def printed_rows(self, *arguments):
        return parse_rows(self.command(*arguments, "--format", "json").splitlines())

    def run(self, table, *statements):
        for statement in statements:
            self.command("sql", "-c", statement.replace("{t}", name_of(table)))

    def rows(self, table, version=None):
        when = [] if version is None else ["--version", version]
        return by_id(self.printed_rows("show", table, *when))

    def changes(self, table, start):
        return in_feed_order(self.printed_rows("changes", table, "--from-version", start))


def actions_of(table, kind, version=None):
    """From the commit files: those of one version, or of all from the oldest."""
    pattern = "[0-9]" * 20 if version is None else f"{version:020}"
    files = sorted(table.glob(f"_delta_log/{pattern}.json"))
    actions = (json.loads(line) for file in files for line in file.read_text().splitlines())
    return [action[kind] for action in actions if kind in action]


def newest_version(table):
    return max(int(file.stem) for file in table.glob(f"_delta_log/{'[0-9]' * 20}.json"))


def agreed_rows(spark, fluvial, table, version=None):
    """The rows, which both engines must read alike, with their columns in the same order."""
    theirs, ours = spark.rows(table, version), fluvial.rows(table, version)
    assert ours == theirs
    assert [list(row) for row in ours] == [list(row) for row in theirs]
    return theirs


def column(rows, name):
    return [row[name] for row in rows]


def create_numbers(engine, table, layout="", **properties):
    """Ids 1 to 8, with n = 10 * id and part = id % 2, in versions 1 and 2."""
    pairs = ", ".join(f"'delta.{key}' = '{value}'" for key, value in properties.items())
    engine.run(
        table,
        f"CREATE TABLE {{t}} (id INT, n INT, part INT) USING delta {layout}"
        + (f" TBLPROPERTIES ({pairs})" if pairs else ""),
        insert_numbers(1, 2, 3, 4),
        insert_numbers(5, 6, 7, 8),
    )


def numbers(*ids):
    return "VALUES " + ", ".join(f"({each}, {10 * each}, {each % 2})" for each in ids)


def insert_numbers(*ids):
    return "INSERT INTO {t} " + numbers(*ids)


def merge_numbers(clauses, *ids):
    source = f"SELECT * FROM ({numbers(*ids)}) AS v(id, n, part)"
    return f"MERGE INTO {{t}} t USING ({source}) s ON t.id = s.id {clauses}"
