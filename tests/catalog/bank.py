"""Endless work for processes that are to be killed."""

import itertools
import random

import pyarrow as pa
from lakes import tuples

from fluvial import Catalog, write_deltalake
from fluvial.exceptions import CommitFailedError, DeltaError

ACCOUNTS = 8
TOTAL = 2 * ACCOUNTS * 100
CONSTRAINT_VIOLATED = 22


def total_of(snapshot):
    tables = (snapshot.table(name) for name in ("checking", "savings"))
    return sum(amount for table in tables for _, amount in tuples(table.scan()))


def transfer(uri, worker, acknowledgements):
    catalog, chance = Catalog(uri), random.Random(worker)
    for number in itertools.count(worker * 10**6):
        amount = chance.randint(-9, 9)
        try:
            with catalog.transaction() as work:
                for table, sign in (("checking", "-"), ("savings", "+")):
                    change = f"amount = amount {sign} ({amount})"
                    work.sql(f"UPDATE {table} SET {change} WHERE id = {chance.randrange(ACCOUNTS)}")
                work.write("receipts", pa.table({"id": [number]}))
        except CommitFailedError:
            continue
        acknowledgements.send(number)


def race_for_keys(uri, worker, attempts):
    """Returns what came of each."""
    catalog, chance = Catalog(uri), random.Random(worker)
    outcomes = []
    for _ in range(attempts):
        table, id = catalog.table(chance.choice(["parent", "child"])), chance.randrange(2)
        try:
            if chance.random() < 0.5:
                table.delete(f"id = {id}")
            else:
                write_deltalake(table, pa.table({"id": [id]}), mode="append")
            outcomes.append("committed")
        except CommitFailedError:
            outcomes.append("conflict")
        except DeltaError as error:
            if error.code != CONSTRAINT_VIOLATED:
                raise
            outcomes.append("refused")
    return outcomes
