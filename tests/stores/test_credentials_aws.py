"""Each source of AWS credentials: how it is renewed, and how it fails."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from aws_services import (
    ROLE,
    START_URL,
    error_xml,
    key_variables,
    keys,
    process_output,
    secret_of,
    sign_in,
    start_aws,
    token_of,
)
from issuers import HUSH, assert_a_child_forked_during_a_fetch_goes_on, refusal, time_in
from places import on, rows

from stores.processes import free_port

INVALID_ARGUMENT = 1
ROLE_A = {"aws_iam_role_arn": ROLE + "a", **key_variables("given")}
SSO = f"""[default]
sso_session = company
sso_account_id = 42
sso_role_name = reader
[sso-session company]
sso_start_url = {START_URL}
sso_region = eu-west-1
"""


@pytest.fixture
def aws(tmp_path, monkeypatch):
    with start_aws(tmp_path, monkeypatch) as services:
        yield services


def with_process(aws, script):
    aws.user.install("helper", script)
    aws.user.write(".aws/config", "[default]\ncredential_process = helper\n")


# Options.


def test_keys_in_the_options_come_first_and_take_no_token_from_the_environment(aws):
    aws.user.write(".aws/credentials", "[p]\n" + keys("file"))
    aws.user.export(**key_variables("env"), AWS_SESSION_TOKEN=token_of("env"))
    assert aws.identity(**key_variables("given"), aws_profile="p") == "given"
    assert "x-amz-security-token" not in aws.asked("s3")[0].headers


@pytest.mark.parametrize("key", ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"])
def test_a_part_of_a_key_in_the_options_is_not_completed_from_the_environment(aws, key):
    aws.user.export(**key_variables("env"))
    assert "the storage options" in refusal(lambda: aws.identity(**{key: HUSH}))
    assert aws.requests == []


def test_a_source_in_the_options_comes_before_keys_in_the_environment(aws):
    aws.user.export(**key_variables("env"))
    web = {"aws_web_identity_token_file": aws.user.write("token", f"{HUSH}-pod\n")}
    assert aws.identity(**web, aws_role_arn=ROLE + "a") == "a.by.pod"
    assert aws.identity(aws_container_credentials_full_uri=aws.url("container")) == "task.by.nobody"


def test_a_web_identitys_role_without_a_token_is_not_ignored(aws):
    aws.user.export(**key_variables("env"))
    assert "aws_iam_role_arn" in refusal(lambda: aws.identity(aws_role_arn=ROLE + "a"))


def test_a_file_that_the_options_name_must_exist(aws):
    missing = str(aws.user.home / "missing")
    assert "does not exist" in refusal(lambda: aws.identity(aws_shared_credentials_file=missing))


@pytest.mark.parametrize("key", ["AWS_IAM_ROLE_ARN", "AWS_S3_ASSUME_ROLE_ARN"])
def test_a_role_is_assumed_on_top_of_the_chain(aws, key):
    options = {key: ROLE + "a", "AWS_IAM_ROLE_SESSION_NAME": "nightly"}
    assert aws.identity(**options) == "a.by.instance.v2"
    assert aws.asked("sts")[0].fields["RoleSessionName"] == "nightly"


# Keeping and renewing.


def test_the_process_keeps_credentials_for_each_caller_and_role(aws):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: aws.look(**ROLE_A), range(8)))
    assert aws.identity(**ROLE_A | {"aws_iam_role_arn": ROLE + "b"}) == "b.by.given"
    assert aws.identity(**ROLE_A | key_variables("other")) == "a.by.other"
    assert aws.identity(**ROLE_A) == "a.by.given"
    assert len(aws.asked("sts")) == 3
    wrong = ROLE_A | {"AWS_SECRET_ACCESS_KEY": f"{HUSH}-wrong"}
    assert "SignatureDoesNotMatch" in refusal(lambda: aws.identity(**wrong))


def test_an_open_table_renews_by_itself_with_the_token_that_is_in_the_file_by_then(aws):
    aws.life_seconds = 3
    file = aws.user.write("token", f"{HUSH}-first")
    table = aws.table(aws_web_identity_token_file=file, aws_role_arn=ROLE + "a")
    table.exists()
    aws.user.write("token", f"{HUSH}-second")
    for _ in range(100_000):
        table.exists()
        if aws.last_signer() == "a.by.second":
            return
    pytest.fail("the credentials were never renewed")


def test_credentials_that_the_store_calls_expired_are_replaced(aws):
    aws.expired.add(aws.identity(**ROLE_A))
    assert aws.identity(**ROLE_A) == "a.by.given~2"


def test_expired_keys_in_the_credentials_file_are_read_again(aws):
    aws.user.write(".aws/credentials", "[default]\n" + keys("old"))
    table = aws.table()
    table.exists()
    aws.expired.add("old")
    assert "the profile 'default': they have expired" in refusal(table.exists)
    aws.user.write(".aws/credentials", "")
    assert "they have expired" in refusal(table.exists)
    aws.user.write(".aws/credentials", "[default]\n" + keys("new"))
    table.exists()
    assert aws.last_signer() == "new"


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_a_child_forked_during_a_fetch_goes_on(aws):
    assert_a_child_forked_during_a_fetch_goes_on(aws, "sts", lambda: aws.look(**ROLE_A))


# STS.


@on("s3")
def test_a_role_of_a_real_sts_writes_and_reads(store, minio, aws):
    aws.user.export(AWS_ENDPOINT_URL_STS=minio.origin)
    aws.user.write(
        ".aws/config",
        f"[profile p]\nrole_arn = {ROLE}a\nsource_profile = p\nduration_seconds = 900\n"
        f"aws_access_key_id = {minio.key_id}\naws_secret_access_key = {minio.secret}\n",
    )
    # The stand-in does not know MinIO's keys, but shows which one is used.
    refusal(lambda: aws.look(aws_profile="p"))
    sent = aws.asked("s3")[0].headers
    assert sent["x-amz-security-token"]
    assert f"Credential={minio.key_id}/" not in sent["authorization"]
    aws.user.export(AWS_ENDPOINT_URL_S3=minio.origin)
    place = store.with_options(aws_access_key_id=None, aws_secret_access_key=None, aws_profile="p")
    place.write(rows([1]))
    assert place.command("describe", place.uri).returncode == 0
    assert place.ids() == [1]
    wrong = store.with_options(aws_secret_access_key=HUSH, aws_iam_role_arn=ROLE + "a")
    assert "STS at" in refusal(wrong.ids)


def test_a_busy_sts_is_asked_again_but_not_for_ever(aws):
    aws.plan("sts", (503, ""), (400, f"<ErrorResponse>{error_xml('Throttling')}</ErrorResponse>"))
    assert aws.identity(**ROLE_A) == "a.by.given"
    aws.requests.clear()
    aws.plan("sts", *[(500, "")] * 100)
    assert "status 500" in refusal(lambda: aws.identity(**ROLE_A | key_variables("other")))
    assert len(aws.requests) == 4


def test_an_sts_that_is_not_there_is_named(aws):
    aws.user.export(AWS_ENDPOINT_URL_STS=f"http://127.0.0.1:{free_port()}")
    assert "from STS for the role" in refusal(lambda: aws.identity(**ROLE_A))


def test_a_refusal_that_quotes_the_token_is_shown_without_it(aws):
    file = aws.user.write("token", f"{HUSH}/pod")
    aws.plan("sts", lambda r: (400, error_xml("InvalidIdentityToken", r.body.replace("&", " "))))
    options = {"aws_web_identity_token_file": file, "aws_role_arn": ROLE + "a"}
    assert "InvalidIdentityToken" in refusal(lambda: aws.identity(**options))


@pytest.mark.parametrize("body", ["", HUSH, f"<a>{HUSH}</a>"])
def test_an_answer_without_credentials_is_refused(aws, body):
    aws.plan("sts", (200, body))
    assert "has no access key" in refusal(lambda: aws.identity(**ROLE_A))


# The config file's addresses.


def test_a_profile_gives_the_region_and_each_services_address(aws):
    aws.user.export(AWS_ENDPOINT_URL_S3=None, AWS_ENDPOINT_URL_STS=None)
    aws.user.write(
        ".aws/config",
        f"[default]\nregion = eu-north-1\nservices = mine\nendpoint_url = {aws.url('sts')}\n"
        "s3 =\n  addressing_style = path\n"
        f"[services mine]\ns3 =\n  endpoint_url = {aws.url('s3')}/\n",
    )
    assert aws.identity(**ROLE_A) == "a.by.given"
    assert "/eu-north-1/s3/" in aws.asked("s3")[0].headers["authorization"]


def test_the_common_endpoint_variable_leads_to_sts_too(aws):
    aws.user.write(".aws/config", f"[default]\nendpoint_url = {aws.url('imds')}\n")
    aws.user.export(AWS_ENDPOINT_URL_STS=None, AWS_ENDPOINT_URL=aws.url("sts"))
    assert aws.identity(**ROLE_A, aws_endpoint_url=aws.url("s3")) == "a.by.given"


def test_a_profiles_address_with_a_password_is_refused(aws):
    aws.user.write(".aws/config", f"[default]\nendpoint_url = http://me:{HUSH}@127.0.0.1:1\n")
    assert "endpoint_url of the profile" in refusal(aws.identity, INVALID_ARGUMENT)


# credential_process.


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (f"echo {HUSH}; echo {HUSH} >&2; exit 3", "exited with status 3"),
        (f"echo {HUSH}", "no JSON object"),
        (f"echo '{process_output('a', Version=2)}'", '"Version": 1'),
        (f"echo '{process_output('a', SecretAccessKey=7)}'", "no secret key"),
        (f"echo '{process_output('a', Expiration=HUSH)}'", "no valid time of expiry"),
        (f"exec yes {HUSH}", "printed over 1 MiB"),
        ("kill -9 $$", "ended by signal 9"),
    ],
    ids=["status", "text", "version", "secret", "expiry", "endless", "killed"],
)
def test_a_process_that_fails_is_reported_without_its_output(aws, capfd, script, reason):
    with_process(aws, script)
    assert reason in refusal(aws.identity)
    assert (capfd.readouterr(), aws.requests) == (("", ""), [])


def test_a_process_that_is_missing_or_hangs_is_reported(aws):
    with_process(aws, "exec sleep 600")
    assert "did not end within" in refusal(lambda: aws.identity(timeout="100ms"))
    aws.user.write(".aws/config", f"[default]\ncredential_process = ./missing --key {HUSH}\n")
    assert "cannot be started" in refusal(aws.identity)


def test_a_process_runs_once_for_each_environment(aws):
    aws.temporary |= {"ada", "bob"}
    output = process_output("WHO", SessionToken=token_of("WHO"), Expiration=time_in(3600))
    with_process(aws, f"echo $WHO >> ~/runs; echo '{output}' | sed s/WHO/$WHO/g")
    for name in ["ada", "bob", "ada"]:
        aws.user.export(WHO=name)
        assert aws.identity() == name
    assert (aws.user.home / "runs").read_text().split() == ["ada", "bob"]


def test_a_process_serves_a_host_that_reaps_its_own_children(aws):
    with_process(aws, f"cat; echo '{process_output('a')}'")
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert aws.identity() == "a"
    finally:
        signal.signal(signal.SIGCHLD, before)


# IAM Identity Center.


def test_an_expired_sign_in_is_refreshed_and_saved_for_its_owner_alone(aws):
    aws.user.write(".aws/config", SSO)
    file = sign_in(aws.user, seconds=-60, startUrl=START_URL)
    assert aws.identity() == "reader.in.42.by.refreshed"
    saved = json.loads(file.read_text())
    assert (saved["refreshToken"], saved["startUrl"]) == (f"{HUSH}-next", START_URL)
    assert time_in(3000) < saved["expiresAt"] <= time_in(3600)
    assert (file.stat().st_mode & 0o777, list(file.parent.iterdir())) == (0o600, [file])


def test_a_sign_in_that_is_not_refreshed_serves_until_it_expires(aws):
    aws.user.write(".aws/config", SSO)
    aws.plan(
        "oidc", *[lambda r: (400, {"error": "invalid_grant", "error_description": r.body})] * 2
    )
    sign_in(aws.user, seconds=-60)
    assert "invalid_grant" in refusal(aws.identity)
    sign_in(aws.user, seconds=-60, registrationExpiresAt=time_in(-60))
    assert "has expired. Run `aws sso login" in refusal(aws.identity)
    sign_in(aws.user, seconds=240)
    assert (aws.identity(), len(aws.asked("oidc"))) == ("reader.in.42.by.ada", 2)


def test_another_sign_in_gets_credentials_of_its_own(aws):
    aws.user.write(".aws/config", SSO)
    for name in ["ada", "bob"]:
        sign_in(aws.user, accessToken=f"{HUSH}-{name}")
        assert aws.identity() == f"reader.in.42.by.{name}"


def test_a_sign_in_that_the_portal_refuses_says_how_to_sign_in(aws):
    aws.user.write(".aws/config", SSO)
    sign_in(aws.user)
    aws.plan("sso", (401, {"message": f"{HUSH}-ada is revoked"}))
    assert "*** is revoked). Run `aws sso login" in refusal(aws.identity)


# Containers and instances.


# Each of these would still lead to this machine.
@pytest.mark.parametrize("host", ["127.1", "agent.localhost", f"localhost:{HUSH}@127.0.0.1"])
def test_a_containers_agent_must_have_a_known_address(aws, host):
    url = aws.url("container").replace("127.0.0.1", host)
    aws.user.export(AWS_CONTAINER_CREDENTIALS_FULL_URI=url)
    assert "may not hand out credentials" in refusal(aws.identity)
    assert aws.requests == []


def test_a_containers_agent_that_refuses_is_not_passed_over(aws):
    aws.user.export(
        AWS_CONTAINER_CREDENTIALS_FULL_URI=aws.url("container"),
        AWS_CONTAINER_AUTHORIZATION_TOKEN=f"{HUSH}-ecs",
    )
    aws.plan("container", (403, {"code": "Denied", "message": f"{HUSH}-ecs"}))
    assert "status 403, Denied" in refusal(aws.identity)
    aws.user.export(AWS_CONTAINER_AUTHORIZATION_TOKEN=f"{HUSH}\r\nx-more: 1")
    assert "control character" in refusal(aws.identity)
    assert [request.service for request in aws.requests] == ["container"]


def test_services_on_the_machine_are_asked_without_the_proxy(aws):
    proxy = f"http://127.0.0.1:{free_port()}"
    for more in [{}, {"aws_container_credentials_full_uri": aws.url("container")}]:
        refusal(lambda more=more: aws.look(proxy_url=proxy, max_retries="0", **more), code=67)
    assert aws.temporary == {"instance.v2", "task.by.nobody"}


def test_with_no_credentials_the_error_says_where_it_looked(aws):
    aws.user.export(AWS_EC2_METADATA_DISABLED="true")
    message = refusal(aws.identity)
    assert f"{aws.user.home}/.aws/credentials" in message
    assert "switched off by AWS_EC2_METADATA_DISABLED" in message
    assert aws.requests == []
    aws.user.export(AWS_EC2_METADATA_DISABLED=None)
    nowhere = f"http://127.0.0.1:{free_port()}"
    assert "does not answer" in refusal(lambda: aws.identity(aws_metadata_endpoint=nowhere))
    aws.plan("imds", None, (404, ""))
    assert "names no role" in refusal(aws.identity)
    aws.plan("imds", None, None, (200, {"Code": "Unauthorized", "Token": secret_of("a")}))
    assert "has none for the role 'instance'" in refusal(aws.identity)


def test_version_1_of_the_metadata_service_is_used_only_if_allowed(aws):
    aws.plan("imds", (403, ""), (403, ""))
    assert "no IMDSv2 token" in refusal(aws.identity)
    assert aws.identity(aws_imdsv1_fallback="true") == "instance.v1"
