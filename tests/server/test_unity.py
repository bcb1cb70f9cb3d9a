"""Unity Catalog's own clients."""

import asyncio

import boto3
import deltalake
import polars as pl
import pytest
from botocore.exceptions import ClientError
from shops import MANAGED, UNITY, Shop, send
from unitycatalog import client as unity

COLUMNS = """id BIGINT NOT NULL COMMENT 'key', n INT, price DECIMAL(6, 2), at TIMESTAMP_NTZ,
    tags MAP<STRING, ARRAY<STRUCT<a: DATE>>>, city STRING"""


def with_client(user, work):
    async def run():
        configuration = unity.Configuration(host=user.server.url + UNITY)
        async with unity.ApiClient(
            configuration, "Authorization", f"Bearer {user.token}"
        ) as client:
            return await work(client)

    return asyncio.run(run())


def polars_catalog(user):
    return pl.Catalog(user.server.url, bearer_token=user.token, require_https=False)


@pytest.fixture
def reader(any_shop):
    any_shop.sql(
        f"""CREATE TABLE a ({COLUMNS}) PARTITIONED BY (city) COMMENT 'first'
            TBLPROPERTIES ('delta.columnMapping.mode' = 'name');
        CREATE TABLE b (id INT); CREATE TABLE c (id INT) {MANAGED}; CREATE VIEW d AS FROM c"""
    )
    return any_shop.user(*(f"SELECT ON {name}" for name in "acd"))


def test_unitycatalog_client_lists_the_catalog(reader):
    async def work(client):
        catalogs = await unity.CatalogsApi(client).list_catalogs()
        schemas = await unity.SchemasApi(client).list_schemas("lake")
        assert [each.name for each in catalogs.catalogs + schemas.schemas] == [
            "lake",
            reader.schema,
        ]
        api = unity.TablesApi(client)
        first = await api.list_tables("lake", reader.schema, max_results=2)
        last = await api.list_tables(
            "lake", reader.schema, max_results=2, page_token=first.next_page_token
        )
        assert last.next_page_token is None
        assert [(each.name, each.table_type) for each in first.tables + last.tables] == [
            ("a", "EXTERNAL"),
            ("c", "MANAGED"),
            ("d", "VIEW"),
        ]
        with pytest.raises(unity.exceptions.ForbiddenException):
            await api.get_table(f"lake.{reader.schema}.b")
        return await api.get_table(f"lake.{reader.schema}.a")

    table = with_client(reader, work)
    types = ["LONG", "INT", "DECIMAL", "TIMESTAMP_NTZ", "MAP", "STRING"]
    assert [column.type_name for column in table.columns] == types
    assert (table.comment, table.columns[0].nullable, table.columns[5].partition_index) == (
        "first",
        False,
        0,
    )


def test_unitycatalog_client_creates_a_schema_and_grants(shop):
    user, name = shop.bare_user(), f"{shop.schema}_new"

    async def work(client):
        await unity.SchemasApi(client).create_schema(
            unity.CreateSchema(name=name, catalog_name="lake")
        )
        change = unity.PermissionsChange(principal=user.name, add=["USE SCHEMA"], remove=[])
        update = unity.UpdatePermissions(changes=[change])
        return await unity.GrantsApi(client).update(
            unity.SecurableType.SCHEMA, f"lake.{name}", update
        )

    [held] = with_client(shop, work).privilege_assignments
    assert (held.principal, held.privileges) == (user.name, ["USE SCHEMA"])
    assert shop.sql(f"SHOW GRANTS {user.name}") == [(user.name, "USE SCHEMA", "SCHEMA", name)]


@pytest.mark.filterwarnings("ignore::polars.exceptions.UnstableWarning")
def test_polars_lists_the_catalog(reader):
    catalog = polars_catalog(reader)
    assert [each.name for each in catalog.list_catalogs()] == ["lake"]
    assert [each.name for each in catalog.list_namespaces("lake")] == [reader.schema]
    tables = catalog.list_tables("lake", reader.schema)
    assert [each.name for each in tables] == ["a", "c", "d"]
    assert tables[0].get_polars_schema()["price"] == pl.Decimal(6, 2)


@pytest.fixture
def on_s3(server_on):
    shop = Shop(server_on("s3"))
    shop.sql("CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE t2 AS SELECT 2 AS id")
    return shop.user("SELECT, MODIFY ON t")


def test_polars_and_deltalake_read_by_name_with_keys_that_they_are_handed(on_s3, minio):
    store = {"aws_endpoint_url": minio.origin, "aws_region": minio.region, "aws_allow_http": "true"}
    rows = polars_catalog(on_s3).scan_table("lake", on_s3.schema, "t", storage_options=store)
    assert rows.collect().rows() == [(1,)]
    server = {
        "unity_workspace_url": on_s3.server.url,
        "unity_access_token": on_s3.token,
        "unity_allow_http_url": "true",
    }
    table = deltalake.DeltaTable(f"uc://lake.{on_s3.schema}.t", storage_options=store | server)
    assert deltalake.QueryBuilder().register("t", table).execute("SELECT id FROM t").read_all()[
        "id"
    ].to_pylist() == [1]


def test_the_keys_can_neither_write_nor_read_another_table(on_s3, minio):
    table = send(on_s3.server, "GET", f"{UNITY}/tables/lake.{on_s3.schema}.t", on_s3.token)

    def ask(operation):
        body = {"table_id": table["table_id"], "operation": operation}
        return send(on_s3.server, "POST", f"{UNITY}/temporary-table-credentials", on_s3.token, body)

    assert ask("READ_WRITE").status == 403
    answer = ask("READ")
    assert answer["expiration_time"] - table["updated_at"] < 20 * 60_000
    keys = {f"aws_{name}": value for name, value in answer["aws_temp_credentials"].items()}
    client = boto3.client("s3", endpoint_url=minio.origin, region_name=minio.region, **keys)
    folder, commit = f"tables/{on_s3.schema}/t", "_delta_log/00000000000000000000.json"
    assert client.get_object(Bucket="lake", Key=f"{folder}/{commit}")["ContentLength"] > 0
    assert client.list_objects_v2(Bucket="lake", Prefix=f"{folder}/")["KeyCount"] == 3
    for call, arguments in [
        (client.get_object, {"Key": f"{folder}2/{commit}"}),
        (client.list_objects_v2, {"Prefix": folder}),
        (client.list_objects_v2, {}),
        (client.put_object, {"Key": f"{folder}/new.parquet", "Body": b"x"}),
        (client.delete_object, {"Key": f"{folder}/{commit}"}),
    ]:
        with pytest.raises(ClientError, match="AccessDenied"):
            call(Bucket="lake", **arguments)
