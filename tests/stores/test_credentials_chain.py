"""From the same files and variables, Fluvial and botocore come to the same identity, or to none."""

import subprocess
import sys
from dataclasses import dataclass, field

import pytest
from aws_services import ROLE, START_URL, key_variables, keys, process_output, sign_in, start_aws
from issuers import HUSH, refusal

PEER = """
import sys, botocore.session
session = botocore.session.Session(profile=sys.argv[1] or None)
session.set_config_variable("region", "us-east-1")
print(session.get_credentials().get_frozen_credentials().access_key)
"""
WEB = {"AWS_WEB_IDENTITY_TOKEN_FILE": "{home}/token", "AWS_ROLE_ARN": ROLE + "web"}
CONTAINER = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "{container}"}
PROCESS = "credential_process = helper\n"
SSO_ROLE = "sso_account_id = 42\nsso_role_name = reader\n"
SSO_PORTAL = f"sso_start_url = {START_URL}\nsso_region = eu-west-1\n"
SSO = f"sso_session = company\n{SSO_ROLE}[sso-session company]\n{SSO_PORTAL}"


@pytest.fixture
def aws(tmp_path, monkeypatch):
    with start_aws(tmp_path, monkeypatch) as services:
        yield services


def role(name, source=None, **more):
    lines = {"role_arn": ROLE + name, **({"source_profile": source} if source else {}), **more}
    return "".join(f"{key} = {value}\n" for key, value in lines.items())


@dataclass
class Case:
    expected: str  # The key, or a part of the refusal.
    config: str = ""
    credentials: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    profile: str = ""

    def set_up(self, aws):
        """Returns the storage options."""
        user = aws.user
        places = {"home": user.home, "container": aws.url("container")}
        user.write(".aws/config", self.config.format(**places))
        user.write(".aws/credentials", self.credentials)
        user.write("elsewhere", "[default]\n" + keys("elsewhere"))
        user.write("token", f"{HUSH}-pod")
        user.install("helper", f"echo '{process_output('process')}' | sed \"s/process/&$1$2/g\"")
        sign_in(user)
        sign_in(user, START_URL, accessToken=f"{HUSH}-legacy")
        user.export(**{name: value.format(**places) for name, value in self.variables.items()})
        return {"aws_profile": self.profile} if self.profile else {}

    def ask_botocore(self):
        command = [sys.executable, "-c", PEER, self.profile]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


DEFAULT, BASE = "[default]\n", "[base]\n" + keys("base")
FILE = DEFAULT + keys("file")
CHOSEN = {
    "variables before files": Case("env", credentials=FILE, variables=key_variables("env") | WEB),
    "variables before AWS_PROFILE": Case(
        "env", credentials=BASE, variables={"AWS_PROFILE": "base", **key_variables("env")}
    ),
    "a profile in the options before variables": Case(
        "base", credentials=BASE, variables=key_variables("env") | WEB, profile="base"
    ),
    "AWS_PROFILE": Case("base", credentials=FILE + BASE, variables={"AWS_PROFILE": "base"}),
    "an empty variable is none": Case(
        "file", credentials=FILE, variables={"AWS_ACCESS_KEY_ID": ""}
    ),
    "another credentials file": Case(
        "elsewhere", credentials=FILE, variables={"AWS_SHARED_CREDENTIALS_FILE": "~/elsewhere"}
    ),
    "another config file": Case("elsewhere", variables={"AWS_CONFIG_FILE": "{home}/elsewhere"}),
    "web identity before a profile's keys": Case("web.by.pod", credentials=FILE, variables=WEB),
    "a profile's role before web identity": Case(
        "a.by.base", DEFAULT + role("a", "base"), BASE, WEB
    ),
    "a profile's web identity": Case(
        "a.by.pod", DEFAULT + role("a", web_identity_token_file="{home}/token")
    ),
    "the credentials file before the config": Case(
        "file", DEFAULT + keys("config") + PROCESS, FILE
    ),
    "a process before the config's keys": Case("process", DEFAULT + keys("config") + PROCESS),
    "a process with quoted words": Case(
        "processa-bc", DEFAULT + "credential_process = \"hel\"per 'a'\\-b c\n"
    ),
    "files before the container": Case("config", DEFAULT + keys("config"), variables=CONTAINER),
    "the container before the instance": Case("task.by.nobody", variables=CONTAINER),
    "the container's token": Case(
        "task.by.ecs", variables={**CONTAINER, "AWS_CONTAINER_AUTHORIZATION_TOKEN": f"{HUSH}-ecs"}
    ),
    "the container's token file before its token": Case(
        "task.by.pod",
        variables={
            **CONTAINER,
            "AWS_CONTAINER_AUTHORIZATION_TOKEN": f"{HUSH}-ecs",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "{home}/token",
        },
    ),
    "the instance": Case("instance.v2"),
    "the instance for a profile without keys": Case(
        "instance.v2", "[profile p]\nregion = eu-west-1\n" + "[base]\n" + keys("no"), profile="p"
    ),
    "a chain of roles": Case(
        "a.by.b.by.base", f"{DEFAULT}{role('a', 'b')}[profile b]\n{role('b', 'base')}", BASE
    ),
    "a role with its own keys": Case("a.by.file", DEFAULT + role("a", "default"), FILE),
    "a source's keys before its role": Case(
        "a.by.base", f"{DEFAULT}{role('a', 'base')}[profile base]\n{role('b', 'default')}", BASE
    ),
    "a role from a process": Case(
        "a.by.process", f"{DEFAULT}{role('a', 'p')}[profile p]\n{PROCESS}"
    ),
    "a role from the environment": Case(
        "a.by.env",
        "[profile p]\n" + role("a", credential_source="Environment"),
        variables=key_variables("env"),
        profile="p",
    ),
    "a role from the container": Case(
        "a.by.task.by.nobody",
        DEFAULT + role("a", credential_source="EcsContainer"),
        variables=CONTAINER,
    ),
    "a role from the instance": Case(
        "a.by.instance.v2", DEFAULT + role("a", credential_source="Ec2InstanceMetadata")
    ),
    "a role from single sign-on": Case(
        "a.by.reader.in.42.by.ada", f"{DEFAULT}{role('a', 's')}[profile s]\n{SSO}"
    ),
    "single sign-on before keys": Case("reader.in.42.by.ada", DEFAULT + SSO, FILE),
    "single sign-on without a session": Case(
        "reader.in.42.by.legacy", DEFAULT + SSO_ROLE + SSO_PORTAL
    ),
    "comments, capitals, colons, indents and carriage returns": Case(
        "odd",
        '# one\r\n[profile "a b"] ; two\r\n  s3 =\r\n    aws_access_key_id = nested\r\n\r\n'
        f"  AWS_Access_Key_Id: odd\r\n  ; three\r\n  aws_secret_access_key={HUSH}/secret+odd  ",
        profile="a b",
    ),
}
REFUSED = {
    "half a key in the variables": Case(
        "no secret access key in the environment", "", FILE, {"AWS_ACCESS_KEY_ID": "env"}
    ),
    "a key split over both files": Case(
        "no secret access key in the profile 'default'",
        f"{DEFAULT}aws_secret_access_key = {HUSH}\n",
        f"{DEFAULT}aws_access_key_id = file\n",
    ),
    "an unknown profile": Case("the profile 'prod', which aws_profile names", "", FILE, {}, "prod"),
    "an unknown AWS_PROFILE": Case("which AWS_PROFILE names", variables={"AWS_PROFILE": "prod"}),
    "a line that is no setting": Case("line 3 of", credentials=f"{DEFAULT}\n{HUSH}\n"),
    "a setting outside a section": Case("line 1 of", keys("config")),
    "a circle": Case(
        "circle or too far: 'default', 'b', 'default'",
        f"{DEFAULT}{role('a', 'b')}[profile b]\n{role('b', 'default')}",
    ),
    "a role as its own source": Case("circle", DEFAULT + role("a", "default")),
    "an unknown source": Case("source_profile 'b' of", DEFAULT + role("a", "b")),
    "an empty source": Case("has no credentials", f"{DEFAULT}{role('a', 'b')}[profile b]\n"),
    "a role with no source": Case("neither source_profile nor", DEFAULT + role("a"), FILE),
    "a role with two sources": Case(
        "both source_profile and",
        DEFAULT + role("a", "base", credential_source="Environment"),
        BASE,
    ),
    "an unknown credential_source": Case("Choose from", DEFAULT + role("a", credential_source="X")),
    "an empty credential_source": Case(
        "Set AWS_ACCESS_KEY_ID", DEFAULT + role("a", credential_source="Environment")
    ),
    "a web identity with no role": Case(
        "no role to go with it", "", FILE, {"AWS_WEB_IDENTITY_TOKEN_FILE": "{home}/token"}
    ),
    "a missing token file": Case(
        "AWS_WEB_IDENTITY_TOKEN_FILE names does not exist",
        credentials=FILE,
        variables={**WEB, "AWS_WEB_IDENTITY_TOKEN_FILE": f"{HUSH}-pod"},
    ),
    "a process that fails": Case("exited with status 1", DEFAULT + "credential_process = false\n"),
    "an open quote": Case("not closed", DEFAULT + "credential_process = helper 'a\n"),
    "half of single sign-on": Case("has no sso_region", DEFAULT + SSO_ROLE, FILE),
    "an unknown sso-session": Case("no such section", f"{DEFAULT}{SSO_ROLE}sso_session = x\n"),
    "two regions for single sign-on": Case(
        "disagree on sso_region", f"{DEFAULT}sso_region = us-east-2\n{SSO}"
    ),
    "no sign-in": Case("Run `aws sso login", DEFAULT + SSO.replace("company", "other")),
}


@pytest.mark.parametrize("name", CHOSEN)
def test_both_choose(aws, name):
    case = CHOSEN[name]
    assert aws.identity(**case.set_up(aws)) == case.expected
    aws.temporary.clear()
    peer = case.ask_botocore()
    assert peer.stdout.strip() == case.expected, peer.stderr


@pytest.mark.parametrize("name", REFUSED)
def test_both_refuse_rather_than_take_the_instances_role(aws, name):
    case = REFUSED[name]
    options = case.set_up(aws)
    assert case.expected in refusal(lambda: aws.identity(**options))
    assert aws.requests == []
    assert "botocore" in case.ask_botocore().stderr.partition("Traceback")[2]


def test_both_ask_sts_for_the_same(aws):
    more = {"external_id": "a&b=c +d", "duration_seconds": 1234, "role_session_name": "me@here"}
    case = Case("", DEFAULT + role("a", "base", region="eu-north-1", **more), BASE)
    aws.identity(**case.set_up(aws))
    case.ask_botocore()
    ours, theirs = aws.asked("sts")
    assert ours.fields == theirs.fields
    assert "/eu-north-1/sts/" in ours.headers["authorization"]


@pytest.mark.parametrize(
    ("lines", "word"),
    [
        (role("a", "base", mfa_serial="device"), "mfa_serial"),
        ("login_session = ada\n", "login_session"),
        (role("a", "base", duration_seconds="1h"), "duration_seconds"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(aws, lines, word):
    Case("", DEFAULT + lines, BASE).set_up(aws)
    assert word in refusal(aws.identity)
    assert aws.requests == []
