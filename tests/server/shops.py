"""A schema and users for one test, and requests that are made by hand."""

import http.client
import io
import itertools
import json
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import pyarrow as pa
import pyarrow.parquet as pq

API = "/api/fluvial/v1"
UNITY = "/api/2.1/unity-catalog"
MANAGED = "TBLPROPERTIES ('delta.feature.catalogManaged' = 'supported')"
numbers = itertools.count()


def tuples(reader):
    return sorted(tuple(row.values()) for row in pa.table(reader).to_pylist())


def removal_of(file, **fields):
    return {"remove": file | {"deletionTimestamp": time.time_ns() // 10**6} | fields}


def parquet_of(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, compression="none", use_dictionary=False)
    return file.getvalue()


@dataclass
class Answer:
    status: int
    headers: dict
    body: bytes

    def __getitem__(self, field):
        return json.loads(self.body)[field]


def send(server, method, target, token=None, body=None, source="127.0.0.1", **headers):
    """The target goes as it is."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, 120, (source, 0))
    if token:
        headers["Authorization"] = f"Bearer {token}"
    try:
        connection.request(
            method, target, json.dumps(body) if isinstance(body, dict) else body, headers
        )
        response = connection.getresponse()
        return Answer(response.status, dict(response.headers), response.read())
    finally:
        connection.close()


class User:
    def __init__(self, server, name, token, schema):
        self.server, self.name, self.token, self.schema = server, name, token, schema
        self.catalog = server.connect(token)

    def sql(self, text, **frames):
        """In the shop's schema."""
        return tuples(self.catalog.sql(f"USE {self.schema}; {text}", **frames))

    def table(self, name):
        return self.catalog.table(f"{self.schema}.{name}")

    def send(self, method, route, body=None, **query):
        target = API + route + (f"?{urlencode(query)}" if query else "")
        return send(self.server, method, target, self.token, body)

    def upload(self, table_id, content, folder=""):
        """Returns the fields of its action."""
        path = f"{folder}{uuid.uuid4()}.parquet"
        assert self.send("PUT", f"/tables/{table_id}/file", content, path=path).status == 200
        fields = {"partitionValues": {}, "modificationTime": 0, "dataChange": True}
        return {"path": path, "size": len(content), **fields}

    def offer(self, table_id, *actions, **info):
        """A table's part in a commit. An action is a line, or what becomes one."""
        now = time.time_ns() // 10**6 + 1
        info = {
            "timestamp": now,
            "inCommitTimestamp": now,
            "operation": "WRITE",
            "txnId": str(uuid.uuid4()),
            "userName": self.name,
        } | info
        lines = [
            each if isinstance(each, str) else json.dumps(each, separators=(",", ":"))
            for each in ({"commitInfo": info}, *actions)
        ]
        log = send(self.server, "GET", f"{API}/tables/{table_id}/log", self.server.token)
        text = "".join(f"{line}\n" for line in lines)
        return {"id": table_id, "read_version": log["highest_version"], "actions": text}

    def commit(self, table_id, *actions, **info):
        return self.send("POST", "/commits", {"tables": [self.offer(table_id, *actions, **info)]})


class Shop(User):
    """It acts as the administrator."""

    def __init__(self, server):
        super().__init__(server, "admin", server.token, f"shop{next(numbers)}")
        self.catalog.sql(f"CREATE SCHEMA {self.schema}")

    def bare_user(self):
        name = f"user{next(numbers)}"
        [(_, token)] = self.sql(f"CREATE USER {name}; CREATE TOKEN FOR {name}")
        return User(self.server, name, token, self.schema)

    def user(self, *grants):
        """It may use the schema. A grant is such as "SELECT ON t", or else on the schema."""
        user = self.bare_user()
        self.grant(user, "USE CATALOG ON CATALOG", "USE SCHEMA", *grants)
        return user

    def grant(self, user, *grants):
        for grant in grants:
            on = "" if " ON " in grant else f" ON SCHEMA {self.schema}"
            self.sql(f"GRANT {grant}{on} TO {user.name}")

    def id_of(self, table):
        return self.send("GET", f"/names/{self.schema}.{table}")["entry"]["table"]["id"]

    def location_of(self, table):
        return self.send("GET", f"/tables/{self.id_of(table)}/overview")["location"]

    def folder_of(self, table):
        return Path(self.location_of(table))

    def actions_of(self, table, version, kind):
        path = f"_delta_log/{version:020}.json"
        text = self.send("GET", f"/tables/{self.id_of(table)}/file", path=path).body
        return [line[kind] for line in map(json.loads, text.splitlines()) if kind in line]

    def lake_version(self):
        return self.catalog.snapshot().version()
