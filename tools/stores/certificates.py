"""A certificate for loopback, from an authority that nobody else trusts."""

from __future__ import annotations

import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Certificates:
    authority: Path
    certificate: Path
    key: Path


def make_certificates(folder: Path, names: str = "IP:127.0.0.1,DNS:localhost") -> Certificates:
    """The server's files have the names that MinIO looks for."""
    folder.mkdir(parents=True, exist_ok=True)
    made = Certificates(folder / "authority.pem", folder / "public.crt", folder / "private.key")
    authority_key = folder / "authority.key"

    def issue(subject: str, certificate: Path, key: Path, *more: str | Path) -> None:
        command = "openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        subprocess.run(
            [*command.split(), "-subj", subject, "-out", certificate, "-keyout", key, *more],
            check=True,
            capture_output=True,
        )

    issue("/CN=Test authority", made.authority, authority_key, "-addext", "keyUsage=keyCertSign")
    issue(
        "/CN=Test server",
        made.certificate,
        made.key,
        *("-CA", made.authority, "-CAkey", authority_key),
        *("-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE"),
    )
    return made
