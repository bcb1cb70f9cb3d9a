"""A cluster with Kerberos, delegation tokens and HTTPS alone."""

import os
import subprocess
import traceback
from types import SimpleNamespace

import pytest
from hdfs_cluster import SUPERUSER, HdfsCluster, write_site
from kerberos import REALM, start_realm
from places import Place, ids_of, rows, unique

import fluvial
from fluvial.exceptions import DeltaError

PERMISSION_DENIED, NOT_AUTHENTICATED, UNREACHABLE = 61, 66, 67
SERVICE, WEB = f"{SUPERUSER}/localhost@{REALM}", f"HTTP/127.0.0.1@{REALM}"


@pytest.fixture(scope="module")
def realm(tmp_path_factory):
    with start_realm(tmp_path_factory.mktemp("realm"), ["ada", "etl", SERVICE, WEB]) as started:
        yield started


@pytest.fixture(scope="module")
def cluster(realm, certificates, tmp_path_factory):
    folder = tmp_path_factory.mktemp("secure-hdfs")
    keystore = folder / "server.p12"
    pack = ["openssl", "pkcs12", "-export", "-passout", "pass:secret", "-out", keystore]
    subprocess.run([*pack, "-in", certificates.certificate, "-inkey", certificates.key], check=True)
    tls = {"location": keystore, "password": "secret", "keypassword": "secret", "type": "pkcs12"}
    write_site(
        folder / "conf/ssl-server.xml",
        {f"ssl.server.keystore.{key}": value for key, value in tls.items()},
    )
    properties = {
        "hadoop.security.authentication": "kerberos",
        "hadoop.http.authentication.type": "kerberos",
        "hadoop.http.authentication.kerberos.principal": WEB,
        "hadoop.http.authentication.kerberos.keytab": realm.keytab,
        "hadoop.http.authentication.signature.secret.file": folder / "none",
        "hadoop.proxyuser.etl.hosts": "*",
        "hadoop.proxyuser.etl.users": "grace",
        "dfs.web.authentication.kerberos.principal": WEB,
        "dfs.web.authentication.kerberos.keytab": realm.keytab,
        "dfs.block.access.token.enable": "true",
        "dfs.data.transfer.protection": "authentication",
        "dfs.http.policy": "HTTPS_ONLY",
    }
    for node in ("namenode", "datanode"):
        properties[f"dfs.{node}.kerberos.principal"] = SERVICE
        properties[f"dfs.{node}.keytab.file"] = realm.keytab
    java = [f"-Djava.security.krb5.conf={realm.configuration}"]
    with HdfsCluster(folder, properties=properties, java=java) as started:
        yield started


@pytest.fixture
def tickets(realm, tmp_path, monkeypatch):
    """The ticket cache of this test, which starts empty."""
    monkeypatch.setenv("KRB5_CONFIG", str(realm.configuration))
    monkeypatch.setenv("KRB5CCNAME", f"FILE:{tmp_path / 'tickets'}")
    monkeypatch.setenv("KRB5_CLIENT_KTNAME", str(tmp_path / "none"))
    return tmp_path / "tickets"


@pytest.fixture
def place(cluster, certificates, tickets):
    root = SimpleNamespace(uri=f"swebhdfs://127.0.0.1:{cluster.port}")
    return Place("hdfs", root, unique("table"), {"ca_bundle": str(certificates.authority)}, None)


def owner_of(cluster, place):
    return cluster.command("owner", f"/{place.name}/_delta_log/{0:020}.json")


def refusal(place, code):
    with pytest.raises(DeltaError) as raised:
        place.write(rows([9]))
    assert raised.value.code == code, raised.value
    return "".join(traceback.format_exception(raised.value))


def assert_works(place):
    place.write(rows([1, 2], part=["a b", "c"]), partition_by="part")
    table = place.open()
    table.delete("id = 1")
    table.create_checkpoint()
    assert len(table.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)) == 1
    assert place.ids() == [2]


@pytest.mark.parametrize(
    "options", [{}, {"hdfs_authentication": "kerberos"}], ids=["asked", "told"]
)
def test_a_ticket_is_enough(place, cluster, realm, tickets, options):
    realm.log_in("ada", tickets)
    assert_works(place.with_options(options, hdfs_user="ignored"))
    assert owner_of(cluster, place) == "ada"


def test_a_keytab_needs_no_kinit(place, cluster, realm, monkeypatch):
    monkeypatch.setenv("KRB5_CLIENT_KTNAME", str(realm.keytab))
    place.write(rows([1]))
    assert owner_of(cluster, place) == "ada"


def test_hadoops_configuration_leads_to_https_and_kerberos(
    place, cluster, realm, tickets, tmp_path
):
    realm.log_in("ada", tickets)
    core = {"fs.defaultFS": f"hdfs://127.0.0.1:{cluster.rpc_ports[0]}"}
    write_site(tmp_path / "core-site.xml", core | {"hadoop.security.authentication": "kerberos"})
    site = {
        "dfs.http.policy": "HTTPS_ONLY",
        "dfs.namenode.https-address": f"0.0.0.0:{cluster.port}",
    }
    write_site(tmp_path / "hdfs-site.xml", site)
    options = place.with_options(hadoop_conf_dir=tmp_path).options
    fluvial.write_deltalake(f"hdfs:///{place.name}", rows([1]), storage_options=options)
    assert place.ids() == [1]


def test_an_open_table_uses_no_more_tickets_and_makes_no_more_tokens(
    place, cluster, realm, tickets
):
    realm.log_in("ada", tickets)
    place.write(rows([0]))
    table = place.open()
    tickets.unlink()
    tokens = cluster.command("count-tokens")
    for number in (1, 2):
        fluvial.write_deltalake(table, rows([number]), mode="append")
    assert ids_of(table) == [0, 1, 2]
    assert cluster.command("count-tokens") == tokens


@pytest.mark.parametrize("command", ["forget-tokens", "restart 0"])
def test_a_token_or_a_cookie_that_has_lapsed_is_replaced(place, cluster, realm, tickets, command):
    realm.log_in("ada", tickets)
    place.write(rows([0]))
    table = place.with_options(max_retries=40).open()
    cluster.command(command)
    fluvial.write_deltalake(table, rows([1]), mode="append")
    assert ids_of(table) == [0, 1]


def test_a_user_acts_for_another_only_where_allowed(place, cluster, realm, tickets):
    realm.log_in("etl", tickets)
    denied = refusal(place.with_options(hdfs_proxy_user="ada"), PERMISSION_DENIED)
    assert "not allowed to impersonate ada" in denied
    assert_works(place.with_options(hdfs_proxy_user="grace"))
    assert owner_of(cluster, place) == "grace"


def test_without_a_ticket_the_remedy_is_named(place, realm, tickets):
    assert "kinit" in refusal(place, NOT_AUTHENTICATED)
    realm.log_in("ada", tickets)
    refusal(place.with_options(hdfs_authentication="simple"), NOT_AUTHENTICATED)


def test_a_delegation_token_is_enough_and_stays_secret(place, cluster):
    token = cluster.command("token", "grace")
    place = place.with_options(hdfs_delegation_token=token)
    assert_works(place)
    assert owner_of(cluster, place) == "grace"
    table = place.open()
    shown = [repr(table), *table.file_uris(), repr(list(table.history()))]
    variables = {"HDFS_DELEGATION_TOKEN": token, "SSL_CERT_FILE": place.options["ca_bundle"]}
    shown.append(place.command("describe", place.uri, environment=variables).stdout)
    cluster.command("forget-tokens")
    shown.append(refusal(place, NOT_AUTHENTICATED))
    assert token not in "".join(shown)


def test_a_damaged_token_is_refused_and_no_ticket_takes_its_place(place, cluster, realm, tickets):
    realm.log_in("ada", tickets)
    token = cluster.command("token", "grace")
    for damaged in (token[:20], token[::-1], f"{token[:30]} &?{os.linesep}x"):
        message = refusal(place.with_options(hdfs_delegation_token=damaged), NOT_AUTHENTICATED)
        assert damaged not in message


def test_an_untrusted_certificate_is_refused(place):
    assert "certificate" in refusal(place.with_options(ca_bundle=None), UNREACHABLE)
