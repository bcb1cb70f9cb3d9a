"""Writes the zip file of a wheel or the jar."""

import base64
import csv
import hashlib
import io
import shutil
import stat
import zipfile
from collections.abc import Mapping
from pathlib import Path

from wheels import project


class Archive:
    """An archive in the making. Its entries have no date, so equal files give equal bytes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.records: list[tuple[str, str, int]] = []

    def copy(self, path: Path) -> "Archive":
        """Lets two wheels share the work of compressing what they have in common."""
        shutil.copyfile(self.path, path)
        copied = Archive(path)
        copied.records = list(self.records)
        return copied

    def add(self, name: str, content: bytes, mode: int = 0o644) -> None:
        entry = zipfile.ZipInfo(name)
        entry.external_attr = (stat.S_IFREG | mode) << 16
        with zipfile.ZipFile(self.path, "a") as archive:
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
        self.records.append((name, f"sha256={digest.decode()}", len(content)))

    def add_files(self, root: Path, *paths: Path) -> None:
        for file in project.files_under(*paths):
            mode = 0o755 if file.stat().st_mode & stat.S_IXUSR else 0o644
            self.add(file.relative_to(root).as_posix(), file.read_bytes(), mode)

    def finish(self, tag: str, licences: Mapping[str, bytes]) -> None:
        info = f"{project.release()}.dist-info"
        for name, text in licences.items():
            self.add(f"{info}/licenses/{name}", text)
        self.add(f"{info}/METADATA", project.core_metadata(licences).encode())
        self.add(f"{info}/entry_points.txt", project.entry_points().encode())
        wheel = f"Wheel-Version: 1.0\nGenerator: fluvial\nRoot-Is-Purelib: false\nTag: {tag}\n"
        self.add(f"{info}/WHEEL", wheel.encode())
        record = io.StringIO()
        csv.writer(record).writerows([*self.records, (f"{info}/RECORD", "", "")])
        self.add(f"{info}/RECORD", record.getvalue().encode())
