"""A disk that is really full or read-only, and a process that may open few files."""

import itertools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

CHANGES = [
    "INSERT INTO {} SELECT range, range % 40, 0 FROM range(5000, 5400)",
    "INSERT OVERWRITE {} SELECT range, range % 4, 0 FROM range(9)",
    "DELETE FROM {} WHERE id % 7 = 0",
    "UPDATE {} SET v = 1 WHERE id % 7 = 0",
    "MERGE INTO {} t USING (SELECT range * 99 AS id, 1 AS p, 5 AS v FROM range(20)) s "
    "ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
    "ALTER TABLE {} ADD COLUMN w INT",
    "OPTIMIZE {}",
    "RESTORE {} TO VERSION AS OF 0",
    "VACUUM {}",
]
each_change = pytest.mark.parametrize("change", CHANGES, ids=lambda sql: "-".join(sql.split()[:2]))
PAGE_BYTES = 4096


@pytest.fixture(scope="module")
def original(fluvial, tmp_path_factory):
    """Its next commit is due a checkpoint."""
    table = tmp_path_factory.mktemp("original") / "table"
    rows = "SELECT range AS id, range % 4 AS p, 0::BIGINT AS v FROM range"
    fluvial(
        "sql",
        "-c",
        f"""CREATE TABLE delta.`{table}` PARTITIONED BY (p)
        TBLPROPERTIES ('delta.checkpointInterval' = '2') AS {rows}(500);
        INSERT INTO delta.`{table}` {rows}(500, 1000)""",
    )
    return table


class Trial:
    """Makes one change to copies of the table."""

    def __init__(self, fluvial, original, change, scratch):
        self.fluvial, self.original, self.change = fluvial, original, change
        self.before = self.rows(original)
        done = shutil.copytree(original, scratch / "done")
        fluvial("sql", "-c", self.statement(done))
        self.after = self.rows(done)

    def statement(self, table):
        return self.change.format(f"delta.`{table}`")

    def rows(self, table):
        return sorted(self.fluvial("show", table, "--format=csv").stdout.splitlines())

    def copy_to(self, table):
        shutil.rmtree(table, ignore_errors=True)
        shutil.copytree(self.original, table)

    def require_all_or_nothing(self, table, done, cause):
        assert done.returncode == 0 or cause in done.stderr, done.stderr
        assert done.returncode in (0, 1)
        assert self.rows(table) == (self.before if done.returncode else self.after)
        self.fluvial("verify", table)


@pytest.fixture
def trial(fluvial, original, change, tmp_path):
    return Trial(fluvial, original, change, tmp_path)


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 1 MiB, and a function that makes it read-only. No other process sees it."""
    script = """mount -t tmpfs -o size=1m small "$0" && echo && read &&
        mount -o remount,ro,bind "$0" && echo && read"""
    folder = tmp_path / "disk"
    folder.mkdir()
    command = ["unshare", "--map-root-user", "--mount", "bash", "-c", script, folder]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as owner:
        if not owner.stdout.readline():
            pytest.skip("this system lets no user mount a file system of their own")

        def make_read_only():
            owner.stdin.write(b"\n")
            assert owner.stdout.readline()

        yield Path(f"/proc/{owner.pid}/root{folder}"), make_read_only


@each_change
def test_a_disk_that_fills_up_at_any_point(trial, small_disk, fluvial):
    disk, _ = small_disk
    table, filler = disk / "table", disk / "filler"
    for free_pages in itertools.chain(range(12), range(12, 200, 9)):
        trial.copy_to(table)
        status = os.statvfs(disk)
        filler.write_bytes(bytes(status.f_bavail * status.f_frsize - free_pages * PAGE_BYTES))
        done = fluvial("sql", "-c", trial.statement(table), check=False)
        trial.require_all_or_nothing(table, done, "No space left")
        filler.unlink()
        fluvial("import", table, "-", input="id,p,v\n1,1,1\n")
        if done.returncode == 0 and "No space left" not in done.stderr:
            break
    assert free_pages > 0
    assert done.returncode == 0


@each_change
def test_a_read_only_disk(trial, small_disk, fluvial):
    disk, make_read_only = small_disk
    trial.copy_to(disk / "table")
    make_read_only()
    done = fluvial("sql", "-c", trial.statement(disk / "table"), check=False)
    assert done.returncode == 1
    trial.require_all_or_nothing(disk / "table", done, "Read-only file system")


@each_change
@pytest.mark.parametrize("closed", ["**", "_delta_log"])
def test_a_read_only_folder(trial, closed, tmp_path):
    table = tmp_path / "table"
    trial.copy_to(table)
    before = set(table.rglob("*"))
    folders = [path for path in table.glob(closed) if path.is_dir()]
    # Permissions bind root only without its capabilities.
    as_user = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    command = [*as_user, "fluvial", "sql", "-c", trial.statement(table)]
    for folder in folders:
        folder.chmod(0o555)
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
    for folder in folders:
        folder.chmod(0o755)
    assert done.returncode == 1
    trial.require_all_or_nothing(table, done, "Permission denied")
    assert set(table.rglob("*")) == before


@each_change
def test_any_limit_on_open_files(trial, tmp_path):
    table = tmp_path / "table"
    outcomes = []
    for limit in (4, 5, 6, 7, 8, 10, 14, 24, 64):
        trial.copy_to(table)
        command = [
            "bash",
            "-c",
            f'ulimit -n {limit} && exec fluvial sql --threads=2 -c "$0"',
            trial.statement(table),
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
        trial.require_all_or_nothing(table, done, "Too many open files")
        outcomes.append(done.returncode)
    assert outcomes[-1] == 0
