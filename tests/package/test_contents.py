"""What is in the wheels, read with other tools than those that made them."""

import base64
import csv
import email
import hashlib
import os
import re
import zipfile

import pytest
from installs import PYTHONS, ROOT, TOOLCHAIN, run, wheel_of

READELF = os.environ["CXX"].replace("g++", "readelf")
SYSTEM_LIBRARY = re.compile(r"(ld-linux-x86-64|lib(c|dl|m|pthread|resolv|rt|util|gcc_s))\.so\.\d")


class Unpacked:
    def __init__(self, wheel, folder):
        self.name = wheel.name
        self.folder = folder
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder)
        [self.info] = folder.glob("*.dist-info")
        self.files = [file for file in folder.rglob("*") if file.is_file()]
        self.binaries = {
            file: run(READELF, "--wide", "--dynamic", "--dyn-syms", "--version-info", file).stdout
            for file in self.files
            if file.read_bytes().startswith(b"\x7fELF")
        }
        assert len(self.binaries) > 10


@pytest.fixture(scope="module", params=PYTHONS)
def wheel(request, tmp_path_factory):
    return Unpacked(wheel_of(request.param), tmp_path_factory.mktemp("unpacked"))


def test_the_record_has_every_files_hash(wheel):
    def row_of(file):
        name = str(file.relative_to(wheel.folder))
        if file.name == "RECORD":
            return [name, "", ""]
        digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_bytes()).digest()).decode()
        return [name, "sha256=" + digest.rstrip("="), str(file.stat().st_size)]

    recorded = csv.reader((wheel.info / "RECORD").read_text().splitlines())
    assert sorted(recorded) == sorted(map(row_of, wheel.files))


def test_it_has_types_and_licences(wheel):
    assert (wheel.folder / "fluvial/py.typed").exists()
    assert (wheel.folder / "fluvial/_native.pyi").exists()
    metadata = email.message_from_bytes((wheel.info / "METADATA").read_bytes())
    licences = metadata.get_all("License-File")
    assert all((wheel.info / "licenses" / name).stat().st_size for name in licences)
    owners = {name.partition("/")[0] for name in licences}
    assert {"LICENSE", "libarrow", "libduckdb", "libedit", "libstdcxx", "nanobind"} <= owners


def test_no_file_names_the_toolchain_or_the_build(wheel):
    for file in wheel.files:
        content = file.read_bytes()
        assert bytes(TOOLCHAIN) not in content, file
        assert bytes(ROOT / "build") not in content, file


def test_binaries_load_only_the_bundle_and_the_base_system(wheel):
    bundle = wheel.folder / "fluvial.libs"
    for file, facts in wheel.binaries.items():
        [path] = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", facts)
        assert os.path.samefile(path.replace("$ORIGIN", str(file.parent)), bundle)
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", facts):
            assert SYSTEM_LIBRARY.fullmatch(name) or (bundle / name).exists(), file
        if file.parent == bundle:
            assert re.findall(r"\(SONAME\).*\[(libfluvial-.*)\]", facts) == [file.name]
        # A process has little static thread-local storage to give to what it loads later.
        assert "STATIC_TLS" not in facts, file


def test_no_symbol_can_be_taken_for_another_librarys(wheel):
    defined, required = set(), set()
    for facts in wheel.binaries.values():
        symbols = re.findall(r" (GLOBAL|WEAK|UNIQUE) +\w+ +(UND|\d+) (\S+)", facts)
        for binding, section, symbol in symbols:
            name, _, version = symbol.partition("@")
            if version.startswith(("GLIBC_", "GCC_")):
                continue
            if section != "UND":
                defined.add(name)
            elif binding != "WEAK":
                required.add(name)
    assert "duckdb_open.fluvial" in defined
    assert {name for name in defined if not name.endswith(".fluvial")} == {"PyInit__native"}
    outside = {name for name in required - defined if not name.startswith(("Py", "_Py"))}
    # Some libraries ask for glibc's threads without naming a version.
    assert outside <= {"pthread_create", "pthread_join"}


def test_the_tag_names_the_newest_glibc_that_is_needed(wheel):
    facts = "".join(wheel.binaries.values())
    newest = max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", facts)))
    tag = wheel.name.removesuffix(".whl").split("-", 2)[2]
    assert tag.endswith(f"-manylinux_2_{max(newest, 28)}_x86_64")
    assert f"\nTag: {tag}\n" in (wheel.info / "WHEEL").read_text()
