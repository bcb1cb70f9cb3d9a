"""Paths and Hadoop's settings, as the engine gets them. Nothing here reaches any store."""

import getpass
import os
import subprocess
from pathlib import Path

import pytest

from spark_process import SPARK_HOME

S3 = "s3a://lake/t"
ABFS = "abfss://box@acct.dfs.core.windows.net/t"
WASB = "wasbs://box@acct.blob.core.windows.net/t"
ACCOUNT = "acct.dfs.core.windows.net"
S3A = "org.apache.hadoop.fs.s3a."
OAUTH = "org.apache.hadoop.fs.azurebfs.oauth2."
PROVIDER = "fs.s3a.aws.credentials.provider"
ANONYMOUS = f"{S3A}AnonymousAWSCredentialsProvider"
KEYS = {"fs.s3a.access.key": "id", "fs.s3a.secret.key": "hush"}
AWS_KEYS = {"aws_access_key_id": "id", "aws_secret_access_key": "hush"}
NO_PROFILE = {"aws_config_file": "/dev/null", "aws_shared_credentials_file": "/dev/null"}
ROLE = {
    PROVIDER: f"{S3A}auth.AssumedRoleCredentialProvider",
    "fs.s3a.assumed.role.arn": "arn:aws:iam::1:role/r",
}
HA = {
    "dfs.ha.namenodes.Lake": "a,b",
    "dfs.namenode.rpc-address.Lake.a": "first:8020",
    "dfs.namenode.rpc-address.Lake.b": "second:8020",
}


@pytest.fixture
def locate(spark):
    of = spark._jvm.io.fluvial.internal.storage.TableLocation.of
    return lambda path, options=None: of(spark._jsparkSession, path, options or {})


@pytest.fixture
def translate(locate):
    return lambda path, options=None: dict(locate(path, options).storageOptions())


def refusal_of(action, *arguments):
    with pytest.raises(Exception, match=r"\w") as caught:
        action(*arguments)
    assert "hush" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("path", "default", "uri", "hadoop_path"),
    [
        ("/a//b/./c/../d/", None, "/a/b/d", "file:/a/b/d"),
        ("file:///a b/50%25#?é", None, "/a b/50%25#?é", "file:/a b/50%25#?é"),
        ("FILE://localhost/../a", "hdfs://node", "/a", "file:/a"),
        ("a/../b", None, "{cwd}/b", "file:{cwd}/b"),
        ("../", None, "{up}", "file:{up}"),
        ("S3://lake//a b/%41#?é+ /", None, "s3a://lake/a%20b/%2541%23%3Fé+%20", None),
        ("s3n://my_lake", None, "s3a://my_lake/", None),
        ("/t", "s3a://lake", "s3a://lake/t", None),
        ("t", "hdfs://Node", "hdfs://node:8020/user/{user}/t", None),
        ("hdfs:///t", "hdfs://node:9000", "hdfs://node:9000/t", None),
        ("hdfs://node:9000/a@b", None, "hdfs://node:9000/a@b", None),
        ("hdfs://Lake:8020/t", None, "hdfs://Lake/t", None),
        ("abfss://$web@ACCT.dfs.core.windows.net/T", None, f"abfss://$web@{ACCOUNT}/T", None),
    ],
)
def test_a_path_means_what_it_does_to_hadoop(locate, path, default, uri, hadoop_path):
    names = {"cwd": Path.cwd(), "up": Path.cwd().parent, "user": getpass.getuser()}
    options = HA | ({"fs.defaultFS": default} if default else {})
    location = locate(path, options)
    assert location.uri() == uri.format(**names)
    assert hadoop_path is None or location.hadoopPath() == hadoop_path.format(**names)
    assert locate(location.hadoopPath(), options).uri() == location.uri()


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("", "no path was given"),
        ("gs://lake/t", "cannot reach a gs:// location"),
        ("viewfs:///t", "cannot reach a viewfs:// location"),
        ("file://tmp/t", "names the host tmp"),
        ("12:00/t", "is no path"),
        ("hdfs:///t", "names no bucket, container or host"),
        ("s3a://id:hu/hush@lake/t", "holds a password"),
        (f"abfss://{ACCOUNT}/t", "names no container"),
    ],
)
def test_a_path_that_leads_nowhere_is_refused(locate, path, words):
    assert words in refusal_of(locate, path)


@pytest.mark.parametrize(
    ("path", "settings", "expected"),
    [
        # With nothing to carry, each executor finds and renews its own credentials.
        (S3, {}, {}),
        (ABFS, {}, {}),
        ("/t", KEYS, {}),
        (S3, KEYS | {"fs.s3a.session.token": "t"}, AWS_KEYS | {"aws_session_token": "t"}),
        (
            S3,
            KEYS | {"fs.s3a.session.token": "t", PROVIDER: f"{S3A}SimpleAWSCredentialsProvider"},
            AWS_KEYS,
        ),
        (
            S3,
            KEYS | {"fs.s3a.bucket.lake.access.key": "own", "fs.s3a.bucket.x.secret.key": "x"},
            AWS_KEYS | {"aws_access_key_id": "own"},
        ),
        (
            S3,
            KEYS | {PROVIDER: f"{S3A}TemporaryAWSCredentialsProvider, {ANONYMOUS}"},
            {"aws_skip_signature": "true"},
        ),
        (S3, KEYS | {PROVIDER: f"{S3A}auth.IAMInstanceCredentialsProvider"}, NO_PROFILE),
        (S3, KEYS | {PROVIDER: "com.amazonaws.auth.DefaultAWSCredentialsProviderChain"}, {}),
        (
            S3,
            KEYS | ROLE | {"fs.s3a.assumed.role.sts.endpoint": "sts.example"},
            AWS_KEYS
            | {
                "aws_iam_role_arn": "arn:aws:iam::1:role/r",
                "aws_endpoint_url_sts": "https://sts.example",
            },
        ),
        (
            S3,
            {"fs.s3a.endpoint": "store.example:9000", "fs.s3a.connection.ssl.enabled": "false"},
            {
                "aws_endpoint_url": "http://store.example:9000",
                "aws_virtual_hosted_style_request": "true",
            },
        ),
        (
            S3,
            {"fs.s3a.endpoint": "s3.amazonaws.com", "fs.s3a.endpoint.region": "eu-west-1"},
            {"aws_region": "eu-west-1"},
        ),
        (S3, {"fs.s3a.endpoint": "store.example", "fs.s3a.bucket.lake.endpoint": ""}, {}),
        (
            S3,
            {
                "fs.s3a.encryption.algorithm": "AES256",
                "fs.s3a.bucket.lake.server-side-encryption-algorithm": "SSE-KMS",
                "fs.s3a.server-side-encryption.key": "k",
            },
            {"aws_server_side_encryption": "aws:kms", "aws_sse_kms_key_id": "k"},
        ),
        (
            S3,
            {"fs.s3a.encryption.algorithm": "SSE-C", "fs.s3a.encryption.key": "k"},
            {"aws_server_side_encryption": "sse-c", "aws_sse_customer_key_base64": "k"},
        ),
        (
            S3,
            {
                "fs.s3a.proxy.host": "proxy.example",
                "fs.s3a.proxy.username": "me",
                "fs.s3a.proxy.password": "a b@",
            },
            {"proxy_url": "http://me:a%20b%40@proxy.example:80"},
        ),
        (
            ABFS,
            {"fs.azure.account.key": "all", f"fs.azure.account.key.{ACCOUNT}": "own"},
            {"azure_storage_account_name": "acct", "azure_storage_account_key": "own"},
        ),
        (
            ABFS,
            {
                f"fs.azure.account.auth.type.{ACCOUNT}": "SAS",
                "fs.azure.sas.fixed.token": "sig=1",
                "fs.azure.account.key": "unused",
            },
            {"azure_storage_account_name": "acct", "azure_storage_sas_token": "sig=1"},
        ),
        (
            ABFS,
            {
                "fs.azure.account.auth.type": "OAuth",
                "fs.azure.account.oauth.provider.type": f"{OAUTH}ClientCredsTokenProvider",
                "fs.azure.account.oauth2.client.endpoint": "https://entra.example/ten/oauth2/token",
                "fs.azure.account.oauth2.client.id": "app",
                f"fs.azure.account.oauth2.client.secret.{ACCOUNT}": "hush",
            },
            {
                "azure_authority_host": "https://entra.example",
                "azure_tenant_id": "ten",
                "azure_client_id": "app",
                "azure_client_secret": "hush",
            },
        ),
        (
            WASB,
            {"fs.azure.sas.box.acct.blob.core.windows.net": "sig=1"},
            {"azure_storage_account_name": "acct", "azure_storage_sas_token": "sig=1"},
        ),
        (
            ABFS,
            {"fs.azure.abfs.endpoint": "127.0.0.1:1", "fs.azure.always.use.https": "false"},
            {"azure_storage_endpoint": "https://127.0.0.1:1/acct"},
        ),
        (
            S3,
            {"fs.s3a.endpoint": "http://127.0.0.1:1"},
            {"aws_endpoint_url": "http://127.0.0.1:1", "aws_virtual_hosted_style_request": "false"},
        ),
        (WASB, {}, {"azure_skip_signature": "true"}),
    ],
)
def test_settings_are_translated(translate, path, settings, expected):
    assert translate(path, settings) == expected


@pytest.mark.parametrize(
    ("path", "others", "name", "value"),
    [
        (S3, KEYS, PROVIDER, "com.example.SimpleAWSCredentialsProvider"),
        (S3, {}, PROVIDER, f"{S3A}SimpleAWSCredentialsProvider"),
        (S3, {}, "fs.s3a.secret.key", "hush"),
        (S3, ROLE, "fs.s3a.assumed.role.policy", "{}"),
        (S3, ROLE, "fs.s3a.assumed.role.external.id", "hush"),
        (S3, {}, "fs.s3a.delegation.token.binding", "a.Binding"),
        (S3, {}, "fs.s3a.encryption.algorithm", "CSE-KMS"),
        (S3, {}, "fs.s3a.bucket.lake.acl.default", "BucketOwnerFullControl"),
        (S3, {}, "fs.s3a.path.style.access", "perhaps"),
        ("s3://lake/t", {}, "fs.s3.cse.enabled", "true"),
        (ABFS, {}, f"fs.azure.account.auth.type.{ACCOUNT}", "Custom"),
        (ABFS, {"fs.azure.account.auth.type": "SAS"}, "fs.azure.sas.token.provider.type", "a.Sas"),
        (
            ABFS,
            {"fs.azure.account.auth.type": "OAuth"},
            "fs.azure.account.oauth.provider.type",
            f"{OAUTH}UserPasswordTokenProvider",
        ),
        (ABFS, {}, "fs.azure.encryption.encoded.client-provided-key", "hush"),
        (WASB, {}, "fs.azure.secure.mode", "true"),
        ("hdfs://Lake/t", HA, "dfs.encrypt.data.transfer", "true"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused_by_name(locate, path, others, name, value):
    assert name in refusal_of(locate, path, others | {name: value})


def test_options_override_the_session_which_overrides_the_context(spark, translate, configure):
    context = spark.sparkContext._jsc.hadoopConfiguration()
    context.set("fs.s3a.bucket.lake.endpoint.region", "context")
    try:
        assert translate(S3) == {"aws_region": "context"}
        configure({"fs.s3a.bucket.lake.endpoint.region": "session", "fs.defaultFS": "s3a://lake"})
        assert translate("/t") == {"aws_region": "session"}
        option = {"fs.s3a.bucket.lake.endpoint.region": "option"}
        assert translate(S3, option) == {"aws_region": "option"}
    finally:
        context.unset("fs.s3a.bucket.lake.endpoint.region")


def test_the_engines_own_options_replace_hadoops_under_any_spelling(translate, configure):
    own = {"AWS_PROFILE": "me", "endpoint": "http://own.example", "azure_storage_account_key": "k"}
    configure({f"spark.fluvial.storage.{key}": value for key, value in own.items()})
    hadoop = KEYS | {PROVIDER: "com.example.Provider", "fs.s3a.endpoint": "other.example"}
    assert translate(S3, hadoop) == {"aws_profile": "me", "endpoint": "http://own.example"}


def test_own_options_that_are_no_identity_of_this_store_leave_hadoops(translate, configure):
    own = {"aws_user_agent": "job", "HADOOP_USER_NAME": "ada", "azure_client_id": "app"}
    configure({f"spark.fluvial.storage.{key}": value for key, value in own.items()})
    assert translate(S3, KEYS) == AWS_KEYS | {"aws_user_agent": "job"}


def test_a_location_shows_no_secret(locate):
    assert locate(S3, KEYS).toString() == S3


def test_secrets_come_from_credential_providers(translate, tmp_path):
    store = f"localjceks://file{tmp_path}/keys.jceks"
    java = [Path(os.environ["JAVA_HOME"], "bin/java"), "-cp", SPARK_HOME / "jars/*"]
    create = ["create", "fs.s3a.secret.key", "-value", "hush", "-provider", store]
    shell = "org.apache.hadoop.security.alias.CredentialShell"
    subprocess.run([*java, shell, *create], check=True, capture_output=True)
    settings = {"fs.s3a.access.key": "id", "fs.s3a.security.credential.provider.path": store}
    assert translate(S3, settings) == AWS_KEYS
    (tmp_path / "keys.jceks").write_text("The secret is remembered, so this is not read.")
    assert translate(S3, settings) == AWS_KEYS


def test_one_clusters_web_address_is_not_used_for_another(translate):
    web = "dfs.namenode.http-address"
    settings = {"fs.defaultFS": "hdfs://home", web: "home:50070"}
    assert translate("hdfs://home:8020/t", settings)[web] == "home:50070"
    assert web not in translate("hdfs://other/t", settings)
    assert web not in translate("hdfs://home:9000/t", settings)


def test_hdfs_goes_over_https_where_hadoop_would_encrypt(translate):
    settings = {"dfs.data.transfer.protection": "privacy", "dfs.http.policy": "HTTP_AND_HTTPS"}
    assert translate("hdfs://Lake/t", HA | settings)["dfs.http.policy"] == "HTTPS_ONLY"


def test_executors_get_the_delegation_token_of_the_tables_cluster(spark, translate, configure):
    hadoop = spark._jvm.org.apache.hadoop
    tokens = {}
    for service in ("Other", "Lake"):
        names = (hadoop.io.Text(name) for name in ("HDFS_DELEGATION_TOKEN", f"ha-hdfs:{service}"))
        tokens[service] = hadoop.security.token.Token(b"id", b"password", *names)
        hadoop.security.UserGroupInformation.getCurrentUser().addToken(tokens[service])
    configure({"hadoop.security.authentication": "kerberos"})
    options = translate("hdfs://Lake/t", HA)
    assert options["hdfs_delegation_token"] == tokens["Lake"].encodeToUrlString()
