"""A stand-in for AWS, in which the id of a key tells how it was come by."""

import hashlib
import json
import re
import time
from contextlib import contextmanager

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from issuers import HUSH, Services, User, serving, time_in

from fluvial._handle import Table

ROLE = "arn:aws:iam::123456789012:role/"
START_URL = "https://start.invalid"


def secret_of(key):
    return f"{HUSH}/secret+{key}"


def token_of(key):
    return f"{HUSH}/token+{key}"


def keys(key):
    """As lines of a profile."""
    return f"aws_access_key_id = {key}\naws_secret_access_key = {secret_of(key)}\n"


def key_variables(key):
    return {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret_of(key)}


def process_output(key, **more):
    return json.dumps({"Version": 1, "AccessKeyId": key, "SecretAccessKey": secret_of(key), **more})


def error_xml(code, message=""):
    return f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"


def signer_of(request):
    """The key's id, if its secret made the signature."""
    pattern = r"Credential=([^/]+)/\d+/([^/]+)/(\w+)/\w+, ?SignedHeaders=(.+), ?Signature=(\w+)"
    key, region, service, signed, signature = re.search(
        pattern, request.headers["authorization"]
    ).groups()
    headers = {name: request.headers[name] for name in signed.split(";")}
    again = AWSRequest(request.method, request.url, headers, request.body.encode())
    again.context["timestamp"] = headers["x-amz-date"]
    auth = S3SigV4Auth(Credentials(key, secret_of(key)), service, region)
    expected = auth.signature(auth.string_to_sign(again, auth.canonical_request(again)), again)
    return key if signature == expected else None


class Aws(Services):
    def __init__(self):
        super().__init__()
        self.temporary = set()
        self.expired = set()

    def issue(self, key):
        """A key that is issued again gets a number."""
        again = sum(each.partition("~")[0] == key for each in self.temporary)
        key = f"{key}~{again + 1}" if again else key
        self.temporary.add(key)
        return {"AccessKeyId": key, "SecretAccessKey": secret_of(key)}, token_of(key)

    def metadata(self, key):
        issued, token = self.issue(key)
        return 200, {**issued, "Token": token, "Expiration": time_in(self.life_seconds)}

    def caller(self, request):
        key = signer_of(request)
        token = token_of(key) if key in self.temporary else None
        return key if request.headers.get("x-amz-security-token") == token else None

    def s3(self, request):
        key = self.caller(request)
        if key is None:
            return 403, error_xml("SignatureDoesNotMatch")
        if key in self.expired:
            return 400, error_xml("ExpiredToken")
        if "list-type" not in request.fields:
            return 404, error_xml("NoSuchKey")
        return 200, "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"

    def sts(self, request):
        fields = request.fields
        action = fields["Action"]
        if action == "AssumeRole":
            caller = self.caller(request)
        else:
            caller = fields["WebIdentityToken"].strip().removeprefix(f"{HUSH}-")
        if caller is None or not fields["RoleSessionName"]:
            return 403, f"<ErrorResponse>{error_xml('SignatureDoesNotMatch')}</ErrorResponse>"
        issued, token = self.issue(f"{fields['RoleArn'].removeprefix(ROLE)}.by.{caller}")
        issued |= {"SessionToken": token, "Expiration": time_in(self.life_seconds)}
        inner = "".join(f"<{name}>{value}</{name}>" for name, value in issued.items())
        result = f"<{action}Result><Credentials>{inner}</Credentials></{action}Result>"
        return 200, f"<{action}Response>{result}</{action}Response>"

    def sso(self, request):
        assert request.path == "/federation/credentials"
        person = request.headers["x-amz-sso_bearer_token"].removeprefix(f"{HUSH}-")
        fields = request.fields
        issued, token = self.issue(f"{fields['role_name']}.in.{fields['account_id']}.by.{person}")
        return 200, {
            "roleCredentials": {
                "accessKeyId": issued["AccessKeyId"],
                "secretAccessKey": issued["SecretAccessKey"],
                "sessionToken": token,
                "expiration": int(time.time() + self.life_seconds) * 1000,
            }
        }

    def oidc(self, request):
        assert (request.method, request.path) == ("POST", "/token")
        assert json.loads(request.body) == {
            "grantType": "refresh_token",
            "clientId": "client",
            "clientSecret": f"{HUSH}-client",
            "refreshToken": f"{HUSH}-refresh",
        }
        renewed = {"accessToken": f"{HUSH}-refreshed", "refreshToken": f"{HUSH}-next"}
        return 200, {**renewed, "expiresIn": 3600}

    def container(self, request):
        token = request.headers.get("authorization", "nobody").removeprefix(f"{HUSH}-")
        return self.metadata(f"task.by.{token}")

    def imds(self, request):
        if (request.method, request.path) == ("PUT", "/latest/api/token"):
            assert int(request.headers["x-aws-ec2-metadata-token-ttl-seconds"]) > 0
            return 200, f"{HUSH}-session"
        version = 2 if request.headers.get("x-aws-ec2-metadata-token") == f"{HUSH}-session" else 1
        role = request.path.removeprefix("/latest/meta-data/iam/security-credentials/")
        return self.metadata(f"{role}.v{version}") if role else (200, "instance")

    @staticmethod
    def table(**options):
        """One that does not exist, so that it takes no more of S3 than this."""
        return Table("s3://bucket/table", options)

    def look(self, **options):
        assert not self.table(**options).exists()

    def last_signer(self):
        return signer_of(self.asked("s3")[-1])

    def identity(self, **options):
        """The key with which Fluvial turns to S3."""
        self.look(**options)
        return self.last_signer()


def sign_in(user, name="company", seconds=3600, **changes):
    """As `aws sso login` does. Returns the file."""
    cached = {
        "accessToken": f"{HUSH}-ada",
        "expiresAt": time_in(seconds),
        "clientId": "client",
        "clientSecret": f"{HUSH}-client",
        "refreshToken": f"{HUSH}-refresh",
        "registrationExpiresAt": time_in(86400),
    }
    path = f".aws/sso/cache/{hashlib.sha1(name.encode()).hexdigest()}.json"
    user.write(path, json.dumps(cached | changes))
    return user.home / path


@contextmanager
def start_aws(home, monkeypatch):
    """With its `user`, for whom every service of AWS is this one."""
    services = Aws()
    with serving(services) as services.origin:
        services.user = User(home, monkeypatch)
        services.user.export(
            AWS_CONFIG_FILE=None,
            AWS_SHARED_CREDENTIALS_FILE=None,
            AWS_ENDPOINT_URL_S3=services.url("s3"),
            AWS_ENDPOINT_URL_STS=services.url("sts"),
            AWS_ENDPOINT_URL_SSO=services.url("sso"),
            AWS_ENDPOINT_URL_SSO_OIDC=services.url("oidc"),
            AWS_EC2_METADATA_SERVICE_ENDPOINT=services.url("imds"),
            AWS_EC2_METADATA_DISABLED=None,
            AWS_EC2_METADATA_TIMEOUT=60_000,
        )
        yield services
