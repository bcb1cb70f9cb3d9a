"""The wheel's own libcurl and OpenSSL verify servers, by the certificates of the user's system."""

import shutil
from pathlib import Path

import pytest
from installs import PYTHONS, Venv, run, wheel_of

from stores.certificates import make_certificates
from stores.servers import start_minio

SYSTEM_BUNDLE = Path("/etc/ssl/certs/ca-certificates.crt")


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="module")
def write(certificates, tmp_path_factory):
    """Imports a row into a table over TLS, under the command that is given."""
    venv = Venv(PYTHONS["cp312-abi3"], tmp_path_factory.mktemp("tls"))
    venv.install(wheel_of("cp312-abi3"))
    with start_minio(tmp_path_factory.mktemp("minio"), certificates) as minio:
        minio.create_bucket("lake")
        options = {key.upper(): value for key, value in minio.options().items()}
        command = ["fluvial", "import", "s3://lake/table", "-", "--format", "csv"]
        yield lambda *wrapper, **variables: venv.run(
            *wrapper, *command, input="id\n1\n", env=options | variables, check=False
        )


def test_an_unknown_authority_is_refused_until_it_is_named(write, certificates):
    assert "is not trusted" in write().stderr
    assert "Wrote 1 row" in write(SSL_CERT_FILE=str(certificates.authority)).stdout


def test_an_authority_of_the_system_is_trusted(write, certificates):
    can_mount = (
        shutil.which("unshare") and run("unshare", "-rm", "true", check=False).returncode == 0
    )
    if not (can_mount and SYSTEM_BUNDLE.exists()):
        pytest.skip("it takes a mount namespace to give one process other system certificates")
    script = f'mount --bind "$0" {SYSTEM_BUNDLE} && exec "$@"'
    done = write("unshare", "-rm", "sh", "-c", script, certificates.authority)
    assert "Wrote 1 row" in done.stdout, done.stderr
