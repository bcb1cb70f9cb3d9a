"""MinIO for S3 and Azurite for Azure, with their vendors' clients as independent witnesses."""

from __future__ import annotations

import json
import ssl
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import boto3
from azure.storage.blob import BlobServiceClient, generate_container_sas
from botocore.config import Config

from stores.certificates import Certificates
from stores.processes import LOOPBACK, free_port, installed, is_listening, running


class Minio:
    key_id = "fluvial"
    secret = "minio/secret+of+the/tests"

    def __init__(self, port: int, tls: Certificates | None, region: str) -> None:
        self.region = region
        self.origin = f"{'https' if tls else 'http'}://{LOOPBACK}:{port}"
        self.tls = tls
        self.client = self._client("s3")

    def _client(self, service: str) -> Any:
        return boto3.client(
            service,
            endpoint_url=self.origin,
            aws_access_key_id=self.key_id,
            aws_secret_access_key=self.secret,
            region_name=self.region,
            verify=str(self.tls.authority) if self.tls else None,
            config=Config(request_checksum_calculation="when_required"),
        )

    def is_ready(self) -> bool:
        context = ssl.create_default_context(cafile=self.tls.authority) if self.tls else None
        try:
            url = f"{self.origin}/minio/health/cluster"
            urllib.request.urlopen(url, timeout=10, context=context).close()
        except OSError:
            return False
        return True

    def options(self, origin: str | None = None) -> dict[str, str]:
        """For Fluvial and `deltalake` alike. `origin` is that of a proxy."""
        return {
            "aws_endpoint_url": origin or self.origin,
            "aws_access_key_id": self.key_id,
            "aws_secret_access_key": self.secret,
            "aws_region": self.region,
            "aws_allow_http": "true",
        }

    def create_bucket(self, bucket: str) -> None:
        self.client.create_bucket(Bucket=bucket)

    def open_to_all(self, bucket: str, *actions: str) -> None:
        """Lets unsigned requests do such things as `s3:GetObject`."""
        resources = [f"arn:aws:s3:::{bucket}", f"arn:aws:s3:::{bucket}/*"]
        policy = _policy({"Principal": "*", "Action": actions, "Resource": resources})
        self.client.put_bucket_policy(Bucket=bucket, Policy=policy)

    def session(self, *actions: str) -> dict[str, str]:
        """Options with temporary credentials that may do no more than this."""
        credentials = self._client("sts").assume_role(
            RoleArn="arn:minio:iam:::role/unused",
            RoleSessionName="test",
            Policy=_policy({"Action": actions, "Resource": ["arn:aws:s3:::*"]}),
        )["Credentials"]
        return self.options() | {
            "aws_access_key_id": credentials["AccessKeyId"],
            "aws_secret_access_key": credentials["SecretAccessKey"],
            "aws_session_token": credentials["SessionToken"],
        }


def _policy(allowed: dict[str, Any]) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **allowed}]})


@contextmanager
def start_minio(folder: Path, tls: Certificates | None = None, region: str = "") -> Iterator[Minio]:
    """With a `region` it refuses the signatures of any other."""
    port = free_port()
    server = Minio(port, tls, region or "us-east-1")
    certificates = tls.certificate.parent if tls else folder / "certificates"
    command = [str(installed("bin/minio")), "server", str(folder / "data"), "--quiet"]
    command += ["--address", f"{LOOPBACK}:{port}", "--certs-dir", str(certificates)]
    variables = {
        "MINIO_ROOT_USER": server.key_id,
        "MINIO_ROOT_PASSWORD": server.secret,
        "MINIO_SITE_REGION": region,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    with running(command, variables, folder / "minio.log", server.is_ready):
        yield server


class Azurite:
    # The emulator's published account.
    account = "devstoreaccount1"
    secret = (
        "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="
    )

    def __init__(self, port: int, tls: Certificates | None) -> None:
        self.origin = f"{'https' if tls else 'http'}://{LOOPBACK}:{port}"
        self.tls = tls
        self.client = BlobServiceClient.from_connection_string(
            self.connection_string(),
            api_version="2025-11-05",
            retry_total=0,
            connection_verify=str(tls.authority) if tls else True,
        )

    def endpoint(self, origin: str | None = None) -> str:
        return f"{origin or self.origin}/{self.account}"

    def options(self, origin: str | None = None) -> dict[str, str]:
        """For Fluvial and `deltalake` alike. `origin` is that of a proxy."""
        return {
            "azure_storage_endpoint": self.endpoint(origin),
            "azure_storage_account_name": self.account,
            "azure_storage_account_key": self.secret,
            "azure_allow_http": "true",
        }

    def connection_string(self, origin: str | None = None) -> str:
        return (
            f"DefaultEndpointsProtocol={'https' if self.tls else 'http'};"
            f"AccountName={self.account};AccountKey={self.secret};"
            f"BlobEndpoint={self.endpoint(origin)};"
        )

    def create_bucket(self, container: str) -> None:
        self.client.create_container(container)

    def sas(self, container: str, permissions: str = "racwdl", hours: int = 12) -> str:
        return generate_container_sas(
            self.account,
            container,
            account_key=self.secret,
            permission=permissions,
            expiry=datetime.now(UTC) + timedelta(hours=hours),
        )


@contextmanager
def start_azurite(folder: Path, tls: Certificates | None = None) -> Iterator[Azurite]:
    port = free_port()
    command = [str(installed("bin/node")), str(Path(__file__).with_name("azurite.js"))]
    command += [str(installed("azurite/node_modules/azurite"))]
    command += ["--blobHost", LOOPBACK, "--blobPort", str(port), "--blobKeepAliveTimeout", "600"]
    command += ["--inMemoryPersistence", "--disableTelemetry", "--silent"]
    if tls:
        command += ["--cert", str(tls.certificate), "--key", str(tls.key), "--oauth", "basic"]
    with running(command, {}, folder / "azurite.log", lambda: is_listening(port)):
        yield Azurite(port, tls)
