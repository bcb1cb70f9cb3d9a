"""The wheel's own SQLite and libpq."""

from installs import PYTHONS, Venv, wheel_of

from stores.postgres import start_postgres


def test_the_wheel_reaches_both_databases(tmp_path):
    venv = Venv(PYTHONS["cp312-abi3"], tmp_path)
    venv.install(wheel_of("cp312-abi3"))
    with start_postgres() as server:
        for catalog in (tmp_path / "lake.db", server.uri()):
            statements = "CREATE SCHEMA made; SHOW SCHEMAS"
            assert (
                "made" in venv.run("fluvial", "sql", "--catalog", catalog, "-c", statements).stdout
            )
