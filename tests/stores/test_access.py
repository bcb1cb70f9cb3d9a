"""Ways of being let in, and what is said when one fails."""

import base64
import pickle
import socket
import traceback
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import parse_qs, quote

import pytest
from buckets import AzureBucket, S3Bucket
from places import OBJECT_STORES, REMOTE, Place, on, rows, unique

from fluvial.exceptions import DeltaError
from stores.certificates import make_certificates
from stores.faults import Fault, Rule
from stores.servers import start_azurite, start_minio

INVALID_ARGUMENT, UNSUPPORTED, PERMISSION_DENIED = 1, 13, 61
BUCKET_NOT_FOUND, NOT_AUTHENTICATED, UNREACHABLE = 65, 66, 67
KEY_OPTION = {"s3": "aws_secret_access_key", "azure": "azure_storage_account_key"}


def secrets_of(place):
    found = []
    for key, value in place.options.items():
        if key.endswith(("secret_access_key", "account_key", "session_token")):
            found.append(value)
        elif key.endswith("sas_token"):
            found += parse_qs(value.lstrip("?"))["sig"]
        elif key.endswith("connection_string"):
            found.append(value.partition("AccountKey=")[2].partition(";")[0])
    return [
        each for secret in found if secret for each in (secret, quote(secret), quote(secret, ""))
    ]


def assert_no_secret(place, text):
    assert [secret for secret in secrets_of(place) if secret in text] == []


def refusal(place, code, work=lambda place: place.write(rows([9]))):
    with pytest.raises(DeltaError) as raised:
        work(place)
    assert raised.value.code == code, raised.value
    assert_no_secret(place, repr(raised.value) + "".join(traceback.format_exception(raised.value)))
    return str(raised.value)


def with_sas(place, azurite, permissions="racwdl", hours=12):
    token = azurite.sas(place.bucket.name, permissions, hours)
    return place.with_options(azure_storage_account_key=None, azure_storage_sas_token=token)


def assert_works(place):
    place.write(rows([1, 2], part=["a b", "c"]), partition_by="part")
    table = place.open()
    table.delete("id = 1")
    table.create_checkpoint()
    assert len(table.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)) == 1
    assert (place.ids(), len(place.data_files())) == ([2], 1)
    shown = [repr(table), str(table), table._repr_html_(), repr(table.metadata())]
    shown += [table.table_uri, *table.file_uris(), repr(list(table.history()))]
    shown += [content.decode("latin-1") for content in place.contents().values()]
    shown.append(place.command("describe", place.uri).stdout)
    assert secrets_of(place)
    assert_no_secret(place, "\n".join(shown))


@on(*OBJECT_STORES)
def test_a_key_works_and_stays_secret(store):
    assert_works(store)


@on("s3")
def test_temporary_credentials_work_and_stay_secret(store, minio):
    assert_works(store.with_options(minio.session("s3:*")))


@on("azure")
@pytest.mark.parametrize("start", ["", "?"])
def test_a_sas_works_and_stays_secret(store, azurite, start):
    token = start + azurite.sas(store.bucket.name)
    assert_works(store.with_options(azure_storage_account_key=None, azure_storage_sas_token=token))


@on("azure")
def test_a_connection_string_is_enough_and_stays_secret(store, azurite):
    options = {"azure_storage_connection_string": azurite.connection_string()}
    assert_works(replace(store, options=options))


@on("s3")
def test_a_public_bucket_is_read_without_credentials(store, minio):
    store.write(rows([1]))
    minio.open_to_all(store.bucket.name, "s3:GetObject", "s3:ListBucket")
    anonymous = store.with_options(
        aws_access_key_id=None, aws_secret_access_key=None, aws_skip_signature="true"
    )
    assert anonymous.ids() == [1]


@on(*OBJECT_STORES)
@pytest.mark.parametrize("work", [Place.open, lambda place: place.write(rows([1]))], ids=["r", "w"])
def test_a_missing_bucket_is_named(store, work):
    missing = replace(store, bucket=SimpleNamespace(uri=f"{store.bucket.uri}-missing"))
    assert f"{store.bucket.name}-missing" in refusal(missing, BUCKET_NOT_FOUND, work)


@on(*OBJECT_STORES)
def test_a_wrong_key_is_said_to_be_wrong_and_not_tried_again(store, proxied):
    store.write(rows([1]))
    wrong = proxied.with_options({KEY_OPTION[store.kind]: base64.b64encode(b"wrong" * 9).decode()})
    refusal(wrong, NOT_AUTHENTICATED, Place.open)
    targets = [str(request) for request in proxied.proxy.requests()]
    assert len(targets) == len(set(targets))
    refusal(wrong, NOT_AUTHENTICATED)
    done = wrong.command("show", store.uri, check=False)
    assert done.returncode == 1
    assert_no_secret(wrong, done.stdout + done.stderr)


@on("s3")
def test_an_unknown_key_is_said_to_be_wrong(store):
    refusal(store.with_options(aws_access_key_id="nobody"), NOT_AUTHENTICATED)


@on(*OBJECT_STORES)
def test_a_reader_reads_and_is_told_that_it_may_not_write(store, request):
    store.write(rows([1]))
    store.write(rows([2]), mode="overwrite")
    before = store.contents()
    if store.kind == "s3":
        options = request.getfixturevalue("minio").session("s3:GetObject", "s3:ListBucket")
        reader = store.with_options(options)
    else:
        reader = with_sas(store, request.getfixturevalue("azurite"), "rl")
    assert reader.ids() == [2]
    assert store.bucket.name in refusal(reader, PERMISSION_DENIED)
    refusal(reader, PERMISSION_DENIED, lambda place: place.open().delete())
    refusal(reader, PERMISSION_DENIED, lambda place: place.open().vacuum(0, False, False))
    assert store.contents() == before


@on("s3")
def test_files_that_may_not_be_deleted_are_not_said_to_be_gone(store, minio):
    store.write(rows([1, 2], part=[1, 2]), partition_by="part")
    writer = store.with_options(minio.session("s3:GetObject", "s3:ListBucket", "s3:PutObject"))
    writer.write(rows([3], part=[3]), mode="overwrite")
    refusal(writer, PERMISSION_DENIED, lambda place: place.open().vacuum(0, False, False))
    assert len(store.data_files()) == 3


@on(*REMOTE)
def test_an_address_where_nothing_listens_is_named(store, backend_of):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        origin = f"http://127.0.0.1:{unused.getsockname()[1]}"
        place = replace(store, options=backend_of(store.kind).options(origin))
        for work in (Place.open, lambda place: place.write(rows([1]))):
            assert origin in refusal(place, UNREACHABLE, work)


@on("azure")
@pytest.mark.parametrize("fault", [Fault.RESET, Fault.CUT_BODY, Fault.INSTEAD_500])
def test_an_error_on_the_way_does_not_quote_the_sas(proxied, azurite, fault):
    proxied.proxy.plan(Rule(fault, times=None))
    refusal(with_sas(proxied, azurite).with_options(max_retries=0), 63)


@on(*OBJECT_STORES)
def test_a_misspelt_option_is_named_and_its_value_is_not(store):
    key = KEY_OPTION[store.kind]
    message = refusal(store.with_options({f"{key}_": store.options[key]}), INVALID_ARGUMENT)
    assert f"{key}_" in message
    done = store.command("show", store.uri, "--storage-option", store.options[key], check=False)
    assert done.returncode != 0
    assert store.options[key].rstrip("=") not in done.stdout + done.stderr


@on(*OBJECT_STORES)
def test_a_pickle_holds_no_secret_from_the_environment(store, monkeypatch):
    store.write(rows([1]))
    for name, value in store.environment.items():
        monkeypatch.setenv(name, value)
    assert_no_secret(store, pickle.dumps(replace(store, options={}).open()).decode("latin-1"))


@on("s3")
@pytest.mark.parametrize("has_table", [True, False], ids=["changed", "created"])
def test_a_store_that_ignores_the_condition_is_only_read(store, proxied, minio, has_table):
    # The signature covers the condition, so it has to go too.
    minio.open_to_all(store.bucket.name, "s3:*")
    proxied.proxy.plan(strip_headers=("If-None-Match", "Authorization"))
    changes = [lambda place: place.write(rows([2]))] * 2
    if has_table:
        store.write(rows([1]))
        changes.append(lambda place: place.open().delete())
    before = store.named("").contents()
    for change in changes:
        assert "ignores conditional writes" in refusal(proxied, UNSUPPORTED, change)
    assert store.named("").contents() == before
    assert not has_table or proxied.ids() == [1]


@pytest.fixture(scope="module", params=OBJECT_STORES)
def secure(request, certificates, tmp_path_factory):
    """A place behind TLS, whose options do not name its authority."""
    start, bucket = (
        (start_minio, S3Bucket) if request.param == "s3" else (start_azurite, AzureBucket)
    )
    with start(tmp_path_factory.mktemp("secure"), certificates) as server:
        yield Place(request.param, bucket(server, unique("bucket")), "", server.options(), None)


def test_tls_works_with_the_authority_that_is_named(secure, certificates, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates.authority))
    assert_works(secure.named("variable"))
    monkeypatch.delenv("SSL_CERT_FILE")
    place = secure.named("option").with_options(ca_bundle=certificates.authority)
    place.write(rows([1]))
    assert place.ids() == [1]


def test_an_untrusted_certificate_is_refused_even_after_a_trusted_use(
    secure, certificates, tmp_path
):
    place = secure.named("untrusted")
    place.with_options(ca_bundle=certificates.authority).write(rows([1]))
    assert place.with_options(allow_invalid_certificates="true").ids() == [1]
    assert "certificate" in refusal(place, UNREACHABLE, Place.open)
    other = place.with_options(ca_bundle=make_certificates(tmp_path).authority)
    assert "certificate" in refusal(other, UNREACHABLE)


def test_a_certificate_for_another_host_is_refused(tmp_path):
    certificates = make_certificates(tmp_path / "certificates", "DNS:other.invalid")
    with start_azurite(tmp_path, certificates) as server:
        place = Place("azure", SimpleNamespace(uri="az://bucket"), "table", server.options(), None)
        place = place.with_options(ca_bundle=certificates.authority)
        assert "certificate" in refusal(place, UNREACHABLE)
