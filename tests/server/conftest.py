"""A test gets a `shop` of its own, on a server that lasts for the run, or starts a server."""

from contextlib import ExitStack
from functools import cache

import pytest
from shops import Shop

from stores.lake_server import start_lake_server
from stores.postgres import start_postgres
from stores.processes import isolate_environment
from stores.servers import start_minio

isolate_environment()


def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.filterwarnings("ignore::fluvial.exceptions.DeltaWarning"))


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with start_minio(tmp_path_factory.mktemp("minio")) as server:
        server.create_bucket("lake")
        yield server


@pytest.fixture(scope="session")
def postgres():
    with start_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def server_on(request, tmp_path_factory):
    """On "disk" it has SQLite, and on "s3" PostgreSQL."""

    @cache
    def start(kind):
        folder = tmp_path_factory.mktemp("server")
        if kind == "disk":
            return stack.enter_context(start_lake_server(str(folder / "lake.db"), folder))
        database = request.getfixturevalue("postgres").new_database()
        storage = request.getfixturevalue("minio").options()
        server = stack.enter_context(start_lake_server(database, folder, storage=storage))
        server.connect().sql("ALTER CATALOG SET LOCATION 's3://lake/tables'")
        return server

    with ExitStack() as stack:
        yield start


@pytest.fixture
def shop(server_on):
    return Shop(server_on("disk"))


@pytest.fixture(params=["disk", "s3"])
def any_shop(request, server_on):
    return Shop(server_on(request.param))


@pytest.fixture
def own_server(tmp_path):
    with start_lake_server(str(tmp_path / "lake.db"), tmp_path) as server:
        yield server
