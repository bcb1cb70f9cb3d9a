"""Each test that takes a `lake` runs on SQLite and on PostgreSQL."""

import pytest
from lakes import Lake

from stores.postgres import start_postgres


@pytest.fixture(scope="session")
def postgres():
    with start_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def lake(request, tmp_path):
    if request.param == "sqlite":
        return Lake(str(tmp_path / "lake.db"), tmp_path)
    return Lake.on(request.getfixturevalue("postgres"), tmp_path)
