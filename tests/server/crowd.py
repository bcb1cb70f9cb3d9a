"""Some of test_restarts.py's clients. It prints what became of each of their commits."""

import json
import sys
import time
import uuid
import warnings
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

from fluvial import Catalog, write_deltalake
from fluvial.exceptions import DeltaError

url, schema, end, *tokens = sys.argv[1:]
warnings.simplefilter("ignore")


def ids_in(table):
    return set(table.to_pyarrow_table()["id"].to_pylist())


def commit(catalog, kind, row):
    if kind == "plain":
        write_deltalake(catalog.target(f"{schema}.plain"), row, mode="append")
        return
    with catalog.transaction() as transaction:
        for table in ("orders", "payments"):
            transaction.write(f"{schema}.{table}", row)


def be_a_client(token):
    catalog = Catalog(url, {"fluvial_token": token})
    outcomes = []
    while time.time() < float(end):
        kind = ("pair", "plain", "pair", "read")[(len(outcomes) + tokens.index(token)) % 4]
        id = str(uuid.uuid4())
        try:
            if kind == "read":
                lake = catalog.snapshot()
                seen = [ids_in(lake.table(f"{schema}.{name}")) for name in ("orders", "payments")]
                assert seen[0] == seen[1]
                assert {each[1] for each in outcomes if each[::2] == ["pair", "done"]} <= seen[0]
            else:
                commit(catalog, kind, pa.table({"id": [id]}))
            outcome = "done"
        except DeltaError as error:
            outcome = "in doubt" if "may or may not" in str(error) else f"failed: {error}"
        outcomes.append([kind, id, outcome])
    return outcomes


with ThreadPoolExecutor(len(tokens)) as pool:
    print(json.dumps(list(pool.map(be_a_client, tokens))))
