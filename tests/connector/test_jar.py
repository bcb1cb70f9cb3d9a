"""What is in the packaged jar, and how its engine behaves in a bare JVM."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from spark_process import SPARK_HOME, clean_environment
from wheels.jar import JAR, NATIVE

READELF = os.environ["CXX"].replace("g++", "readelf")
SYSTEM_LIBRARY = re.compile(r"(ld-linux-x86-64|lib(c|dl|m|pthread|resolv|rt|util|gcc_s))\.so\.\d")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    with zipfile.ZipFile(JAR) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    table = tmp_path_factory.mktemp("rows")
    write_deltalake(table, pa.table({"id": [1, 2]}))
    return table


@pytest.fixture
def probe(helpers_jar, tmp_path):
    """Runs Probe.java. Java's temporary folder is the test's."""

    def run(*arguments, options=(), jar=JAR, first=(), variables=None, status=0):
        path = os.pathsep.join(map(str, [*first, helpers_jar, SPARK_HOME / "jars/*"]))
        java = [Path(os.environ["JAVA_HOME"], "bin/java"), "-XX:TieredStopAtLevel=1", "-cp", path]
        done = subprocess.run(
            [*java, f"-Djava.io.tmpdir={tmp_path}", *options, "Probe", jar, *arguments],
            cwd=tmp_path,
            env=clean_environment(tmp_path) | (variables or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == status, done.stdout[-4000:]
        return done.stdout

    return run


def test_its_libraries_need_only_each_other_and_export_only_jni(unpacked):
    folder = unpacked / NATIVE
    names = (folder / "index").read_text().split()
    assert sorted([*names, "index"]) == sorted(file.name for file in folder.iterdir())
    assert [name for name in names if re.search("duckdb|edit|tinfo", name)] == []
    plain = set()
    for name in names:
        command = [READELF, "--wide", "--dynamic", "--dyn-syms", folder / name]
        facts = subprocess.check_output(command, text=True)
        assert re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", facts) == ["$ORIGIN/."]
        for needed in re.findall(r"\(NEEDED\).*\[(.*)\]", facts):
            assert SYSTEM_LIBRARY.fullmatch(needed) or needed in names, name
        assert "STATIC_TLS" not in facts, name
        assert "__cxa_atexit" not in facts, name
        assert os.fsencode(os.environ["CMAKE_PREFIX_PATH"]) not in (folder / name).read_bytes()
        defined = re.findall(r" (?:GLOBAL|WEAK|UNIQUE) +\w+ +\d+ ([^@\s]+)", facts)
        ours = name == "libfluvial_jni.so"
        plain |= {symbol for symbol in defined if ours or not symbol.endswith(".fluvial")}
    assert plain == {"Java_io_fluvial_internal_engine_Engine_answer"}


def test_it_holds_licences_and_no_classes_of_others(unpacked):
    owners = {file.name for file in (unpacked / "META-INF/licenses").iterdir()}
    assert {"BUNDLED", "libarrow", "libcurl", "libstdcxx", "nlohmann_json", "openssl"} <= owners
    assert (unpacked / "META-INF/LICENSE").stat().st_size > 0
    classes = [file.relative_to(unpacked) for file in unpacked.rglob("*.class")]
    assert {file.parts[:2] for file in classes} == {("io", "fluvial")}


def test_python_imports_the_pyspark_package_from_it():
    code = "import fluvial_spark.tables as tables; print(tables.__file__)"
    variables = {"PYTHONPATH": f"{JAR}:{SPARK_HOME.parent}"}
    found = subprocess.check_output([sys.executable, "-Pc", code], env=variables, text=True)
    assert found.startswith(f"{JAR}/fluvial_spark/")


def test_loading_leaves_no_files_and_takes_no_signals(probe, tmp_path):
    abandoned, in_use, foreign = (tmp_path / f"fluvial-native-{end}" for end in ("1", "2", "x"))
    for folder in (abandoned, in_use, foreign):
        folder.mkdir()
        (folder / "library.so").touch()
    for folder in (abandoned, foreign):
        os.utime(folder, (0, 0))
    before, after, *maps = probe("load", options=["-Xcheck:jni"]).splitlines()
    assert before == after
    assert "SigCgt" in before
    assert [line for line in maps if "warning" in line.lower()] == []
    ours = [line for line in maps if "libfluvial" in line]
    assert ours
    assert all(f" {tmp_path}/fluvial-native-" in line and "(deleted)" in line for line in ours)
    assert sorted(tmp_path.iterdir()) == [in_use, foreign]


def test_two_class_loaders_each_have_an_engine_beside_the_systems_libstdcxx(probe, rows):
    # It is older than the one that the engine was built with.
    older = map(str, Path("/usr").glob("lib*/**/libstdc++.so.6"))
    variables = {"LD_PRELOAD": next((file for file in older if "64" in file), "")}
    first, second, handles = probe("two-loaders", rows, variables=variables).splitlines()[-3:]
    assert json.loads(first) == json.loads(second)
    assert json.loads(first)["version"] == 0
    assert handles == "3 2"


def test_the_deepest_expression_fits_a_thread_with_a_small_stack(probe, rows):
    condition = "abs(" * 250 + "id" + ")" * 250 + " > 0 AND id > 2"
    answer = probe("small-stack", rows, condition, options=["-Xcheck:jni"])
    assert json.loads(answer.splitlines()[-1])["skipped"] == 1


def test_java_may_exit_while_threads_are_in_the_engine(probe, rows):
    # So long that the threads spend their time in the engine.
    condition = " OR ".join(f"id > {number}" for number in range(5000))
    assert "SIG" not in probe("exit", rows, condition, status=7)


def test_a_setting_moves_the_unpacking(probe, tmp_path):
    setting = f"-Dspark.fluvial.nativeDirectory={tmp_path / 'other'}"
    refusal = probe("load", options=[setting], status=1)
    assert f"cannot unpack Fluvial's libraries into {tmp_path / 'other'}" in refusal
    (tmp_path / "other").mkdir()
    assert f"{tmp_path}/other/fluvial-native-" in probe("load", options=[setting])


def test_libraries_that_cannot_be_loaded_are_explained_and_deleted(probe, tmp_path):
    # As in a folder that is mounted noexec, the system's loader refuses the file.
    broken = tmp_path / "broken" / NATIVE
    broken.mkdir(parents=True)
    (broken / "index").write_text("libfluvial_jni.so\n")
    refusal = probe("load", first=[tmp_path / "broken"], status=1)
    assert "is mounted noexec, set spark.fluvial.nativeDirectory" in refusal
    assert list(tmp_path.glob("fluvial-native-*")) == []


def test_another_platform_is_refused(probe):
    refusal = probe("load", options=["-Dos.arch=aarch64"], status=1)
    assert "UnsupportedFeatureException" in refusal
    assert "and this is Linux on aarch64" in refusal


def test_another_spark_is_refused(probe, tmp_path):
    (tmp_path / "spark-version-info.properties").write_text("version=4.10.0\n")
    refusal = probe("load", first=[tmp_path], status=1)
    assert "is for Spark 4.1, and this is Spark 4.10.0" in refusal
