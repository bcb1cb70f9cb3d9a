"""A Kerberos realm on loopback, from MIT's programs, which come with libcurl."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from stores.processes import LOOPBACK, free_port, is_listening, running

REALM = "FLUVIAL.TEST"

CONFIGURATION = """[libdefaults]
default_realm = {realm}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_uri_lookup = false
dns_canonicalize_hostname = false
rdns = false
udp_preference_limit = 1

[kdcdefaults]
kdc_listen = {address}
kdc_tcp_listen = {address}

[realms]
{realm} = {{
  kdc = {address}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}

[dbmodules]
db_module_dir = {prefix}/lib/krb5/plugins/kdb
"""


@dataclass(frozen=True)
class Realm:
    configuration: Path
    keytab: Path  # Of all its principals.

    def log_in(self, principal: str, tickets: Path) -> None:
        subprocess.run(
            ["kinit", "-k", "-t", self.keytab, "-c", f"FILE:{tickets}", principal],
            env=os.environ | {"KRB5_CONFIG": str(self.configuration)},
            check=True,
        )


@contextmanager
def start_realm(folder: Path, principals: list[str]):
    prefix, port = Path(shutil.which("kinit")).parents[1], free_port()
    realm = Realm(folder / "krb5.conf", folder / "all.keytab")
    realm.configuration.write_text(
        CONFIGURATION.format(
            realm=REALM, address=f"{LOOPBACK}:{port}", folder=folder, prefix=prefix
        )
    )
    variables = dict.fromkeys(("KRB5_CONFIG", "KRB5_KDC_PROFILE"), str(realm.configuration))

    def run(program, *arguments):
        command = [prefix / "sbin" / program, *arguments]
        subprocess.run(command, env=variables, check=True, stdout=subprocess.DEVNULL)

    run("kdb5_util", "create", "-s", "-P", "master")
    for principal in principals:
        run("kadmin.local", "-p", "admin", "addprinc", "-randkey", principal)
        run("kadmin.local", "-p", "admin", "ktadd", "-k", realm.keytab, principal)
    command = [prefix / "sbin/krb5kdc", "-n"]
    with running(command, variables, folder / "kdc.log", lambda: is_listening(port)):
        yield realm
