"""Many clients, while the server is killed under them."""

import json
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from shops import MANAGED, Shop

PROCESSES, CLIENTS_IN_EACH = 8, 4
SECONDS, KILLS = 60, 5


def test_no_acknowledged_commit_is_lost(own_server):
    shop = Shop(own_server)
    shop.sql(
        f"""CREATE TABLE orders (id STRING PRIMARY KEY) {MANAGED}; CREATE TABLE plain (id STRING);
        CREATE TABLE payments (id STRING REFERENCES orders) {MANAGED}"""
    )
    tokens = [
        [shop.user("SELECT, MODIFY").token for _ in range(CLIENTS_IN_EACH)]
        for _ in range(PROCESSES)
    ]
    end = time.time() + SECONDS
    command = [
        sys.executable,
        Path(__file__).with_name("crowd.py"),
        own_server.url,
        shop.schema,
        str(end),
    ]
    crowds = [subprocess.Popen([*command, *some], stdout=subprocess.PIPE) for some in tokens]
    try:
        for kill in range(KILLS):
            # Each server has committed before it is killed, however slow the machine.
            version = shop.lake_version()
            time.sleep(max(end - time.time(), 0) / (KILLS + 1 - kill))
            while shop.lake_version() == version and time.time() < end:
                time.sleep(0.1)
            own_server.stop(signal.SIGKILL)
            time.sleep(0.5)
            own_server.start()
        printed = [crowd.communicate(timeout=600)[0] for crowd in crowds]
    finally:
        for crowd in crowds:
            crowd.kill()
    assert [crowd.returncode for crowd in crowds] == [0] * PROCESSES
    clients = [client for text in printed for client in json.loads(text)]
    outcomes = [outcome for client in clients for outcome in client]
    print(Counter((kind, outcome[:60]) for kind, _, outcome in outcomes))
    assert all(any(outcome == "done" for _, _, outcome in client) for client in clients)
    for table, kind in [("orders", "pair"), ("payments", "pair"), ("plain", "plain")]:
        stored = [id for (id,) in shop.sql(f"FROM {table}")]
        done, doubted = (
            {id for of, id, outcome in outcomes if (of, outcome) == (kind, wanted)}
            for wanted in ("done", "in doubt")
        )
        assert done
        assert done <= set(stored) <= done | doubted
        assert len(stored) == len(set(stored))
        assert shop.table(table).verify()["problems"] == []
    assert shop.sql("FROM orders") == shop.sql("FROM payments")
