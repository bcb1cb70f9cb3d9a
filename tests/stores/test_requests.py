"""How many requests the common operations make."""

import json
import random
from functools import partial

import pyarrow as pa
import pytest
from places import OBJECT_STORES, ids_of, on, rows

import fluvial

pytestmark = on(*OBJECT_STORES)


def requests_of(place, work):
    place.proxy.plan()
    work()
    return place.proxy.requests()


def methods(requests):
    return sorted(request.method for request in requests)


def plant_log(place, folder, commits):
    """A log whose last checkpoint is five commits before its end. Only the last ones have rows."""
    fluvial.write_deltalake(folder, rows([0]))
    log = folder / "_delta_log"
    for version in range(1, commits - 6):
        info = {"commitInfo": {"operation": "WRITE", "timestamp": version}}
        (log / f"{version:020}.json").write_text(json.dumps(info) + "\n")
    table = fluvial.DeltaTable(folder)
    quiet = fluvial.PostCommitHookProperties(create_checkpoint=False, cleanup_expired_logs=False)
    for row in range(1, 7):
        fluvial.write_deltalake(table, rows([row]), mode="append", post_commithook_properties=quiet)
        if row == 1:
            table.create_checkpoint()
    files = (path for path in folder.rglob("*") if path.is_file())
    place.plant({str(path.relative_to(folder)): path.read_bytes() for path in files})


def test_a_small_append_on_an_open_table_takes_five_requests(proxied):
    proxied.write(rows([0]))
    table = proxied.open()
    for row in (1, 2, 3):
        append = partial(fluvial.write_deltalake, table, rows([row]), mode="append")
        made = requests_of(proxied, append)
        # The data, the commit and its checksum; a listing before the commit, and one after.
        assert methods(made) == ["GET", "GET", "PUT", "PUT", "PUT"], list(map(str, made))
        assert table.version() == row
    assert ids_of(table) == proxied.ids() == [0, 1, 2, 3]


def test_opening_10000_commits_takes_no_more_requests_than_100(proxied, tmp_path):
    counts = []
    for commits in (100, 10_000):
        place = proxied.named(f"of-{commits}")
        plant_log(place, tmp_path / place.name, commits)
        counts.append(len(requests_of(place, place.open)))
        table = place.open()
        assert (table.version(), ids_of(table)) == (commits - 1, list(range(7)))
    # The pointer, a listing, the checkpoint, five commits and a checksum.
    assert counts == [9, 9]


def test_history_reads_few_commits_beyond_its_limit_and_reaches_the_first(proxied, tmp_path):
    plant_log(proxied, tmp_path / "table", 400)
    table = proxied.open()
    made = requests_of(proxied, lambda: list(table.history(2)))
    assert sum(request.target.endswith(".json") for request in made) == 4
    assert [commit["version"] for commit in table.history()] == list(reversed(range(400)))


@pytest.mark.parametrize(
    ("columns", "requests"), [(["c3"], 2), (["c3", "c4", "c5"], 2), (["c1", "c9"], 3)]
)
def test_a_scan_fetches_the_footer_and_each_run_of_columns(proxied, columns, requests):
    count = 100_000
    noise = random.Random(0).randbytes
    data = pa.table(
        {
            f"c{i}": pa.Array.from_buffers(
                pa.int64(), count, [None, pa.py_buffer(noise(8 * count))]
            )
            for i in range(12)
        }
    )
    proxied.write(data)
    table = proxied.open()
    read = []
    made = requests_of(proxied, lambda: read.append(table.to_pyarrow_table(columns=columns)))
    assert read[0].equals(data.select(columns))
    assert methods(made) == ["GET"] * requests
    assert sum(request.received_bytes for request in made) < data.nbytes / 2


def test_a_scan_of_small_files_takes_one_request_each(proxied):
    proxied.write(rows(range(40), part=list(range(40))), partition_by="part")
    table = proxied.open()
    read = []
    assert methods(requests_of(proxied, lambda: read.extend(ids_of(table)))) == ["GET"] * 40
    assert read == list(range(40))
