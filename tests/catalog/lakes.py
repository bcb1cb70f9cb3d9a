"""A catalog for one test."""

import hashlib
import subprocess
import sys
from pathlib import Path

import pyarrow as pa

from fluvial import Catalog

MANAGED = "'delta.feature.catalogManaged' = 'supported'"


def tuples(reader):
    return sorted(tuple(row.values()) for row in pa.table(reader).to_pylist())


def digests(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


class Lake:
    def __init__(self, uri, folder, server=None):
        self.uri = uri
        self.folder = folder
        self.server = server
        self.catalog = Catalog(uri)

    @classmethod
    def on(cls, server, folder):
        lake = cls(server.new_database(), folder, server)
        lake.sql(f"ALTER CATALOG SET LOCATION '{folder}/lake-tables'")
        return lake

    def sql(self, text, **frames):
        return tuples(self.catalog.sql(text, **frames))

    def create(self, **tables):
        """Managed ones, each with these columns."""
        for name, columns in tables.items():
            self.sql(f"CREATE TABLE {name} ({columns}) TBLPROPERTIES ({MANAGED})")

    def path(self, table):
        where = f"table_name = '{table}'"
        return Path(self.sql(f"SELECT location FROM information_schema.tables WHERE {where}")[0][0])

    def run(self, *arguments, input="", status=0):
        """The command line. Returns all that it printed."""
        done = subprocess.run(
            ["fluvial", *map(str, arguments), "--catalog", self.uri],
            input=input,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=self.folder,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    def tamper(self, statement):
        if self.server:
            self.server.execute(self.uri, statement)
            return
        # In another process: two copies of SQLite in one would undo each other's locks.
        script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])"
        subprocess.run([sys.executable, "-c", script, self.uri, statement], check=True)
