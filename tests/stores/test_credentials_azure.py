"""Microsoft Entra's tokens, from stand-ins for their issuers, at an Azurite that checks them."""

import base64
import json
import os
import socket
import subprocess
import time

import pytest
from buckets import AzureBucket
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding
from issuers import (
    HUSH,
    Services,
    User,
    assert_a_child_forked_during_a_fetch_goes_on,
    refusal,
    serving,
)
from places import Place, rows, unique

from fluvial._handle import Table
from stores.processes import free_port
from stores.servers import start_azurite

INVALID_ARGUMENT = 1
SCOPE = "https://storage.azure.com/.default"
APPLICATION = {"azure_tenant_id": "t", "azure_client_id": "app"}
WITH_SECRET = {**APPLICATION, "azure_client_secret": f"{HUSH}-a&b=c +d"}
VARIABLES = {"AZURE_TENANT_ID": "u", "AZURE_CLIENT_ID": "env", "AZURE_CLIENT_SECRET": f"{HUSH}-e"}
RESOURCE = (
    "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/g"
    "/providers/Microsoft.ManagedIdentity/userAssignedIdentities/i"
)


def encoded(part):
    return base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")


def decoded(part):
    return base64.urlsafe_b64decode(part + "==")


def make_token(subject, audience="https://storage.azure.com", seconds=3600):
    now = int(time.time())
    claims = {"sub": subject, "aud": audience, "iss": "https://sts.windows.net/t/"}
    claims |= {"iat": now - 60, "nbf": now - 60, "exp": now + seconds}
    return f"{encoded({'alg': 'RS256', 'typ': 'JWT'})}.{encoded(claims)}.{HUSH}"


class Azure(Services):
    """A token's subject tells how it was come by."""

    def answer(self, request):
        # The library puts its own path in place of the one that it is given.
        if request.url.startswith(f"{self.origin}/metadata/identity/oauth2/token?"):
            request.service = "imds"
        return super().answer(request)

    def entra(self, request):
        fields = request.fields
        assert (request.method, fields["grant_type"]) == ("POST", "client_credentials")
        tenant = request.path.removesuffix("/oauth2/v2.0/token").strip("/")
        proof = fields.get("client_secret") or fields["client_assertion"]
        proof = proof.removeprefix(f"{HUSH}-") if proof.startswith(HUSH) else "certificate"
        subject = f"{fields['client_id']} of {tenant} by {proof}"
        token = make_token(subject, fields["scope"].removesuffix("/.default"))
        return 200, {"access_token": token, "expires_in": self.life_seconds}

    def managed(self, request, place):
        fields = request.fields
        ids = [f"{key} {value}" for key, value in fields.items() if key.endswith("_id")]
        token = make_token(" ".join([place, *ids]), fields["resource"])
        return 200, {"access_token": token, "expires_on": str(int(time.time()) + self.life_seconds)}

    def imds(self, request):
        if request.headers.get("metadata") != "true":
            return 400, {"error": "invalid_request"}
        return self.managed(request, "machine")

    def endpoint(self, request):
        return self.managed(request, "endpoint")

    def blob(self, request):
        if request.fields.get("comp") != "list":
            return 404, "<Error><Code>BlobNotFound</Code></Error>"
        return 200, "<EnumerationResults><Blobs/><NextMarker/></EnumerationResults>"

    def table(self, **options):
        place = {"azure_storage_account_name": "a", "azure_storage_endpoint": self.url("blob")}
        return Table("az://container/table", place | options)

    def look(self, **options):
        assert not self.table(**options).exists()

    def last_subject(self):
        token = self.asked("blob")[-1].headers["authorization"].removeprefix("Bearer ")
        return json.loads(decoded(token.split(".")[1]))["sub"]

    def identity(self, **options):
        self.look(**options)
        return self.last_subject()

    def install_cli(self, script=None, seconds=3600):
        answer = {"accessToken": make_token("cli"), "expires_on": int(time.time()) + seconds}
        self.user.install(
            "az", 'echo "$@" >> ~/runs; ' + (script or f"echo '{json.dumps(answer)}'")
        )

    def cli_runs(self):
        runs = self.user.home / "runs"
        return runs.read_text().splitlines() if runs.exists() else []


@pytest.fixture
def azure(tmp_path, monkeypatch, certificates):
    services = Azure()
    with serving(services) as services.origin, serving(services, certificates) as authority:
        services.user = User(tmp_path, monkeypatch)
        services.install_cli()
        services.user.export(
            AZURE_AUTHORITY_HOST=services.url("entra").replace(services.origin, authority),
            AZURE_CA_BUNDLE=certificates.authority,
            AZURE_POD_IDENTITY_AUTHORITY_HOST=services.url("imds"),
            AZURE_TOKEN_CREDENTIALS=None,
        )
        yield services


@pytest.fixture(scope="module")
def checking_azurite(tmp_path_factory, certificates):
    with start_azurite(tmp_path_factory.mktemp("azurite"), certificates) as server:
        yield server


@pytest.fixture
def place(checking_azurite, certificates):
    bucket = AzureBucket(checking_azurite, unique("bucket"))
    place = Place("azure", bucket, "table", checking_azurite.options(), None)
    return place.with_options(azure_storage_account_key=None, ca_bundle=certificates.authority)


def make_client_certificate(user, *protection):
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-subj", "/CN=app", "-keyout", "-"]
    made = subprocess.run([*command, *protection], check=True, capture_output=True, text=True)
    return user.write("client.pem", made.stdout), made.stdout


@pytest.mark.parametrize(
    "options", [WITH_SECRET, {}, {"azure_use_azure_cli": "true"}], ids=["secret", "managed", "cli"]
)
def test_a_token_writes_and_reads(azure, place, options):
    place = place.with_options(options)
    place.write(rows([1]))
    place.write(rows([2]))
    assert place.ids() == [1, 2]
    assert not any(HUSH.encode() in content for content in place.contents().values())


def test_a_token_for_another_audience_is_refused_by_the_store(azure, place):
    azure.plan("entra", (200, {"access_token": make_token("app", "other"), "expires_in": 3600}))
    refusal(place.with_options(WITH_SECRET).ids)


# Applications.


def test_the_options_come_before_the_environment(azure):
    azure.user.export(**VARIABLES, AZURE_FEDERATED_TOKEN_FILE=azure.user.write("t", f"{HUSH}-pod"))
    assert azure.identity() == "env of u by e"
    assert azure.identity(**WITH_SECRET) == "app of t by a&b=c +d"
    assert azure.identity(azure_use_azure_cli="true") == "cli"
    assert azure.identity(azure_object_id="o") == "machine object_id o"
    file = azure.user.write("other", f"{HUSH}-given\n")
    assert azure.identity(azure_federated_token_file=file) == "env of u by given"
    azure.user.export(AZURE_STORAGE_ACCOUNT_KEY="a2V5")
    assert azure.identity(azure_client_secret=f"{HUSH}-given") == "env of u by given"


def test_the_environments_secret_is_not_sent_for_another_client(azure):
    azure.user.export(**VARIABLES)
    assert azure.identity(azure_client_id="other") == "machine client_id other"
    assert azure.asked("entra") == []
    assert azure.identity(azure_client_id="env") == "env of u by e"


def test_a_pods_token_serves_the_client_that_the_options_name(azure):
    file = azure.user.write("token", f"{HUSH}-pod")
    azure.user.export(AZURE_TENANT_ID="u", AZURE_CLIENT_ID="env", AZURE_FEDERATED_TOKEN_FILE=file)
    assert azure.identity() == "env of u by pod"
    assert azure.identity(azure_client_id="other") == "other of u by pod"


def test_a_certificate_signs_an_assertion(azure):
    file, text = make_client_certificate(azure.user, "-nodes")
    subject = azure.identity(**APPLICATION, azure_client_certificate_path=file)
    assert subject == "app of t by certificate"
    signed, _, signature = azure.asked("entra")[0].fields["client_assertion"].rpartition(".")
    key = x509.load_pem_x509_certificate(text.encode()).public_key()
    key.verify(decoded(signature), signed.encode(), padding.PKCS1v15(), hashes.SHA256())


def test_a_certificate_that_cannot_be_used_is_refused(azure):
    file, _ = make_client_certificate(azure.user, "-passout", "pass:word")
    options = {**APPLICATION, "azure_client_certificate_path": file}
    assert "unencrypted key" in refusal(lambda: azure.look(**options))
    azure.user.write("client.pem", f"-----BEGIN PRIVATE KEY-----\n{HUSH}\n")
    assert "azure_client_certificate_path" in refusal(lambda: azure.look(**options))
    os.remove(file)
    assert "does not exist" in refusal(lambda: azure.look(**options))
    assert azure.requests == []


def test_half_an_application_is_refused(azure):
    azure.user.export(AZURE_CLIENT_SECRET=HUSH, AZURE_CLIENT_ID="env")
    assert "AZURE_CLIENT_SECRET is set, but no azure_tenant_id" in refusal(azure.look)
    assert "is no tenant" in refusal(lambda: azure.look(tenant_id=f"../{HUSH}"), INVALID_ARGUMENT)
    assert azure.requests == []


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (
            lambda request: (
                401,
                {
                    "error": "invalid_client",
                    "error_description": f"{request.fields} {request.body}",
                },
            ),
            "status 401, invalid_client",
        ),
        ((200, f'{{"access_token": "{HUSH}'), "holds no token"),
        ((200, {"access_token": "", "expires_in": 3600}), "holds no token"),
        ((302, HUSH), "status 302"),
    ],
    ids=["refused", "cut", "empty", "moved"],
)
def test_an_application_that_gets_no_token_is_not_passed_over(azure, answer, reason):
    azure.plan("entra", answer)
    assert reason in refusal(lambda: azure.look(**WITH_SECRET))
    assert ([request.service for request in azure.requests], azure.cli_runs()) == (["entra"], [])


def test_a_busy_entra_is_asked_again_but_not_for_ever(azure):
    azure.plan("entra", *[(503, "")] * 5)
    assert "status 503" in refusal(lambda: azure.look(**WITH_SECRET))
    assert len(azure.requests) == 4
    azure.look(**WITH_SECRET)


def test_a_secret_goes_only_to_an_authority_that_is_trusted(azure):
    assert "https" in refusal(lambda: azure.look(**WITH_SECRET, authority_host=azure.url("entra")))
    azure.user.export(AZURE_CA_BUNDLE=None)
    assert "is not trusted" in refusal(lambda: azure.look(**WITH_SECRET))
    assert azure.requests == []


# Managed identities and the CLI.


def test_a_managed_identity_is_named_by_any_of_its_ids(azure):
    assert azure.identity() == "machine"
    assert azure.identity(azure_client_id="x") == "machine client_id x"
    assert azure.identity(azure_object_id="x") == "machine object_id x"
    assert azure.identity(azure_msi_resource_id=RESOURCE) == f"machine msi_res_id {RESOURCE}"
    assert azure.identity(azure_msi_endpoint=azure.url("endpoint")) == "endpoint"
    azure.user.export(AZURE_OBJECT_ID="env")
    assert azure.identity() == "machine object_id env"
    assert azure.identity(azure_client_id="x") == "machine client_id x"


def test_app_service_gets_its_header(azure):
    azure.user.export(IDENTITY_ENDPOINT=azure.url("endpoint"), IDENTITY_HEADER=f"{HUSH}-header")
    azure.plan("endpoint", (401, {"message": f"{HUSH}-header is wrong"}))
    assert "*** is wrong" in refusal(azure.look)
    assert azure.identity() == "endpoint"
    assert azure.asked("endpoint")[-1].headers["x-identity-header"] == f"{HUSH}-header"


def test_off_azure_the_cli_is_next_and_runs_once(azure):
    azure.user.export(AZURE_POD_IDENTITY_AUTHORITY_HOST=f"http://127.0.0.1:{free_port()}")
    assert [azure.identity(), azure.identity()] == ["cli", "cli"]
    assert azure.cli_runs() == [f"account get-access-token --output json --scope {SCOPE}"]
    azure.user.write(".azure/azureProfile.json", "another sign-in")
    azure.install_cli(f"echo {HUSH}; exit 1")
    message = refusal(azure.look)
    assert "`az login`" in message
    assert "no managed identity answers" in message


def test_a_machine_that_never_answers_is_given_up(azure):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        origin = f"http://127.0.0.1:{silent.getsockname()[1]}"
        azure.user.export(AZURE_POD_IDENTITY_AUTHORITY_HOST=origin)
        assert azure.identity() == "cli"


def test_a_managed_identity_that_is_named_or_busy_is_not_passed_over(azure):
    azure.plan("imds", None, (400, {"error_description": "Identity not found"}))
    assert "Identity not found" in refusal(lambda: azure.look(azure_client_id="x"))
    azure.plan("imds", None, *[(500, "")] * 4)
    assert "status 500" in refusal(azure.look)
    assert azure.cli_runs() == []


def test_a_renewal_keeps_to_the_identity_that_was_chosen(azure):
    azure.install_cli(seconds=3)
    azure.plan("imds", None, (400, {"error_description": "Identity not found"}))
    for _ in range(100_000):
        assert azure.identity() == "cli"
        if len(azure.cli_runs()) > 1:
            return
    pytest.fail("the token was never renewed")


def test_azure_token_credentials_limits_what_is_tried(azure):
    azure.user.export(AZURE_TOKEN_CREDENTIALS="EnvironmentCredential")
    assert "AZURE_TOKEN_CREDENTIALS rules out" in refusal(azure.look)
    assert "AZURE_TOKEN_CREDENTIALS rules out" in refusal(lambda: azure.look(client_id="x"))
    assert (azure.requests, azure.cli_runs()) == ([], [])
    azure.user.export(**VARIABLES | {"AZURE_CLIENT_ID": None})
    assert azure.identity(azure_token_credentials="dev") == "cli"
    assert azure.cli_runs()[0].endswith(" --tenant=u")
    assert azure.identity(azure_token_credentials="ManagedIdentityCredential") == "machine"
    refusal(lambda: azure.look(azure_token_credentials="all"), INVALID_ARGUMENT)


# Keeping and renewing.


def test_the_process_keeps_a_token_for_each_secret(azure):
    for secret in "aba":
        subject = azure.identity(**APPLICATION, azure_client_secret=f"{HUSH}-{secret}")
        assert subject == f"app of t by {secret}"
    assert len(azure.asked("entra")) == 2


def test_an_open_table_renews_by_itself_with_the_token_that_is_in_the_file_by_then(azure):
    azure.life_seconds = 2
    file = azure.user.write("token", f"{HUSH}-first")
    table = azure.table(**APPLICATION, azure_federated_token_file=file)
    table.exists()
    azure.user.write("token", f"{HUSH}-second")
    for _ in range(100_000):
        table.exists()
        if azure.last_subject() == "app of t by second":
            return
    pytest.fail("the token was never renewed")


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_a_child_forked_during_a_fetch_goes_on(azure):
    assert_a_child_forked_during_a_fetch_goes_on(azure, "entra", lambda: azure.look(**WITH_SECRET))
