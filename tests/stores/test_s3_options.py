"""The options that only S3 has."""

import base64
import random

import pytest
from buckets import S3Bucket
from places import Place, on, rows, unique

from fluvial.exceptions import DeltaError
from stores.servers import start_minio


@pytest.fixture(scope="module")
def irish_minio(certificates, tmp_path_factory):
    with start_minio(tmp_path_factory.mktemp("irish"), certificates, "eu-west-1") as server:
        yield server


@pytest.fixture
def irish(irish_minio, certificates):
    options = irish_minio.options() | {"ca_bundle": str(certificates.authority)}
    return Place("s3", S3Bucket(irish_minio, unique("bucket")), "table", options, None)


@pytest.mark.parametrize("region", [None, "us-west-2"])
def test_the_region_that_the_store_names_is_followed(irish, region):
    place = irish.with_options(aws_region=region)
    place.write(rows([1]))
    assert place.ids() == [1]


def test_a_customers_key_locks_small_files_and_those_in_parts(irish):
    key = base64.b64encode(bytes(range(32))).decode()
    locked = irish.with_options(aws_server_side_encryption="sse-c", aws_sse_customer_key_base64=key)
    noise = random.Random(0).randbytes
    data = rows(range(10_000), noise=[noise(1000) for _ in range(10_000)])
    locked.write(data)
    locked.write(data.slice(0, 1))
    assert locked.open().to_pyarrow_table().sort_by("id").slice(1).equals(data)
    with pytest.raises(DeltaError, match="Encryption"):
        irish.open()


@on("s3")
def test_writers_that_take_turns_through_dynamodb_are_not_raced(store):
    store.write(rows([1]))
    before, locking = store.files(), store.with_options(AWS_S3_LOCKING_PROVIDER="dynamodb")
    with pytest.raises(DeltaError, match="AWS_S3_LOCKING_PROVIDER says"):
        locking.write(rows([2]))
    assert (locking.ids(), store.files()) == ([1], before)


@on("s3")
@pytest.mark.parametrize(("singly", "requests"), [("false", ["POST"]), ("true", ["DELETE"] * 3)])
def test_a_vacuum_deletes_in_batches_unless_told_not_to(proxied, singly, requests):
    place = proxied.with_options(aws_disable_bulk_delete=singly)
    place.write(rows([1, 2, 3], part=[1, 2, 3]), partition_by="part")
    table = place.open()
    table.delete()
    place.proxy.plan()
    table.vacuum(0, dry_run=False, enforce_retention_duration=False)
    methods = [request.method for request in place.proxy.requests()]
    assert [method for method in methods if method in ("POST", "DELETE")] == requests
    assert place.data_files() == []
