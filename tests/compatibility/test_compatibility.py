"""What earlier versions stored and published still works. record.py adds to both."""

import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
import stored
from surface import SURFACES

HERE = Path(__file__).resolve().parent
ARCHIVES = sorted((HERE / "tables").glob("*.tar.gz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def folder(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_some_tables_are_kept():
    assert ARCHIVES


def test_stored_tables_and_offsets_give_the_rows_that_they_did(folder):
    assert stored.readings(folder) == json.loads((folder / "readings.json").read_text())


@pytest.mark.parametrize("table", ["plain", "features"])
def test_stored_tables_are_sound_and_can_be_changed(folder, table):
    stored.fluvial(folder, "verify", table)
    stored.fluvial(folder, "update", table, "--set", "id = id + 100", "--where", "id < 3")
    stored.fluvial(folder, "checkpoint", table)
    stored.fluvial(folder, "verify", table)
    ids = stored.fluvial(folder, "show", table, "--columns", "id", "--format", "csv").split()[1:]
    assert sorted(map(int, ids)) == [*range(3, 11), 100, 102]


def test_a_stored_catalog_holds_its_keys_and_logs(folder):
    def run(*arguments):
        return stored.fluvial(folder, *arguments, "--catalog", "lake.db")

    shutil.rmtree(folder / "lake-tables/shop/people/_delta_log")
    run("rebuild-log", "shop.people")
    run("sql", "-c", "INSERT INTO shop.people VALUES (2, 'b'); INSERT INTO shop.orders VALUES (2)")
    with pytest.raises(subprocess.CalledProcessError):
        run("delete", "shop.people", "--where", "id = 1")
    run("verify", "shop.people")


@pytest.mark.parametrize("name", SURFACES)
def test_the_public_surface_loses_nothing_and_grows_only_on_purpose(name):
    recorded = set((HERE / "surface" / f"{name}.txt").read_text().splitlines())
    present = set(SURFACES[name]())
    assert sorted(recorded - present) == [], "programs may depend on these"
    assert sorted(present - recorded) == [], "if these are to stay for ever, run record.py"
