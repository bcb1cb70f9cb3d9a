"""`fluvial ingest` while its input grows, and when it is killed."""

import csv
import io
import itertools
import json
import os
import random
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from deltalake import DeltaTable

PATIENCE_SECONDS = 120


@pytest.fixture
def start(tmp_path):
    """Starts an ingest into the test's table. One that hangs is killed, and fails its test."""
    running = []

    def run(*args):
        command = ["fluvial", "ingest", tmp_path / "table", "--app-id", "a", *map(str, args)]
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)
        watchdog = threading.Timer(PATIENCE_SECONDS, process.kill)
        watchdog.start()
        running.append((process, watchdog))
        return process

    yield run
    for process, watchdog in running:
        watchdog.cancel()
        with process:
            process.kill()


def await_commit(process):
    assert process.stdout.readline().startswith(b"Wrote"), process.stderr.read()


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def ids_of(tmp_path):
    return sorted(DeltaTable(tmp_path / "table").to_pyarrow_table()["id"].to_pylist())


def test_rows_are_committed_while_a_pipe_is_silent(start, tmp_path):
    ingest = start("--batch-seconds", 0.05)
    for data, expected in [(b"id\n1\n2", [1]), (b"2\n", [1, 22])]:
        ingest.stdin.write(data)
        await_commit(ingest)
        assert ids_of(tmp_path) == expected
    ingest.stdin.close()
    assert ingest.wait() == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_commits_the_whole_records_of_a_pipe(start, tmp_path, number):
    ingest = start("--batch-rows", 2, "--batch-seconds", 1000)
    ingest.stdin.write(b"id\n1\n2\n")
    await_commit(ingest)
    ingest.stdin.write(b"3\n4")
    ingest.send_signal(number)
    assert ingest.wait() == 130
    assert b"committed 3 rows" in ingest.stderr.read()
    assert ids_of(tmp_path) == [1, 2, 3]


@pytest.fixture
def followed(start, tmp_path):
    path = tmp_path / "input.csv"
    path.write_text("id\n1\n2\n")
    ingest = start(path, "--follow", "--batch-seconds", 0)
    await_commit(ingest)
    return path, ingest


def has_open(process, path):
    with suppress(FileNotFoundError):  # It closed a file meanwhile.
        return any(link.readlink() == path for link in Path(f"/proc/{process.pid}/fd").iterdir())
    return False


def test_the_rotation_of_a_file_that_is_still_empty_is_noticed(start, tmp_path):
    path = tmp_path.resolve() / "log"
    path.touch()
    ingest = start(path, "--follow", "--batch-seconds", 0)
    while not has_open(ingest, path):
        assert ingest.poll() is None
    path.rename(tmp_path / "log.1")
    path.write_text('{"id": 2}\n')
    assert ingest.stdout.readline() == b""
    assert b"rotated" in ingest.stderr.read()


def replace(path, text):
    path.with_name("new").write_text(text)
    path.with_name("new").rename(path)


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda path: os.truncate(path, 0), b"truncated"),
        (lambda path: path.write_text("id\n7\n8\n9\n"), b"truncated"),
        (lambda path: replace(path, "id\n7\n8\n9\n"), b"rotated or replaced"),
        (lambda path: path.unlink(), b"deleted"),
    ],
    ids=["truncated", "rewritten", "replaced", "deleted"],
)
def test_a_followed_file_that_becomes_another_is_refused(followed, tmp_path, change, finding):
    path, ingest = followed
    change(path)
    assert ingest.wait() == 1
    assert finding in ingest.stderr.read()
    assert ids_of(tmp_path) == [1, 2]


def test_a_file_is_followed_through_a_longer_copy_and_a_move_until_it_is_rotated(
    followed, tmp_path
):
    path, ingest = followed
    replace(path, "id\n1\n2\n3\n")
    await_commit(ingest)
    moved = path.rename(path.with_name("moved"))
    append(moved, b"4\n")
    await_commit(ingest)
    append(moved, b"5\n")
    path.write_text("id\n9\n")
    assert ingest.wait() == 1
    assert b"rotated" in ingest.stderr.read()
    assert ids_of(tmp_path) == [1, 2, 3, 4, 5]


def test_ingests_of_one_file_at_once_double_and_lose_nothing(start, tmp_path):
    path = tmp_path / "input.csv"
    path.write_text("id\n" + "".join(f"{n}\n" for n in range(200)))
    rivals = [start(path, "--batch-rows", rows) for rows in (5, 5, 7, 11)]
    for rival in rivals:
        assert rival.wait() == 0 or b"another ingest" in rival.stderr.read()
    assert ids_of(tmp_path) == list(range(200))


def text_of(number):
    return f'é€ "{number}",\r\n' + "x" * (number % 40)


def as_json(number):
    return json.dumps({"id": number, "text": text_of(number)}, ensure_ascii=False) + "\n"


def as_csv(number):
    out = io.StringIO()
    csv.writer(out).writerow([number, text_of(number)])
    return ("id,text\r\n" if number == 0 else "") + out.getvalue()


class Producer:
    """Appends rows in pieces that end anywhere, for as long as it is entered."""

    def __init__(self, path, encode, seed):
        self.path, self.random = path, random.Random(seed)
        self.records = (encode(number).encode() for number in itertools.count())
        self.count, self.unwritten = 0, b""

    def write_piece(self):
        self.unwritten += b"".join(itertools.islice(self.records, 4))
        self.count += 4
        cut = self.random.randrange(len(self.unwritten))
        append(self.path, self.unwritten[:cut])
        self.unwritten = self.unwritten[cut:]

    def __enter__(self):
        def produce():
            while not self.is_paused.wait(0.001):
                self.write_piece()

        self.write_piece()
        self.is_paused = threading.Event()
        self.thread = threading.Thread(target=produce)
        self.thread.start()

    def __exit__(self, *_):
        self.is_paused.set()
        self.thread.join()


@pytest.mark.parametrize("encode", [as_json, as_csv])
def test_fifty_kills_leave_every_row_exactly_once(start, fluvial, tmp_path, encode):
    seed = int(os.environ.get("FLUVIAL_TEST_SEED", random.randrange(1 << 32)))
    print(f"FLUVIAL_TEST_SEED={seed}")
    chance = random.Random(seed)
    table, path = tmp_path / "table", tmp_path / "input"
    producer = Producer(path, encode, seed)
    for _ in range(50):
        with producer:
            flags = ["--batch-rows", chance.randint(10, 200), "--batch-seconds", 0]
            ingest = start(path, "--follow", "--compact-every", 3, *flags)
            await_commit(ingest)
            before = time.monotonic()
            await_commit(ingest)
            # Anywhere in the next two commits, however fast the machine is.
            time.sleep(chance.uniform(0, 2 * (time.monotonic() - before)))
            ingest.kill()
            assert ingest.wait() == -signal.SIGKILL, ingest.stderr.read()
    append(path, producer.unwritten)
    assert start(path).wait() == 0

    expected = [{"id": number, "text": text_of(number)} for number in range(producer.count)]
    ours = fluvial("show", table, "--format", "json").stdout.split("\n")[:-1]
    for rows in (map(json.loads, ours), DeltaTable(table).to_pyarrow_table().to_pylist()):
        assert sorted(rows, key=lambda row: row["id"]) == expected
    log = "".join(commit.read_text() for commit in table.glob("_delta_log/[0-9]*.json"))
    assert log.count('"operation":"OPTIMIZE"') > 10
    # A kill between the start of a data file and its commit leaves that file behind.
    orphans = [file for file in table.glob("*.parquet") if file.name not in log]
    print(f"{producer.count} rows, {len(orphans)} kills within a write")
    assert orphans
