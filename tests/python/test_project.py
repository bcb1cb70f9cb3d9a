"""The installed library, the demo and the docs' examples."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The examples of these need servers or Spark, and their own suites run them.
LOCAL_PAGES = [page for page in PAGES if not page.name.startswith(("storage", "spark", "server"))]


def output_of(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installed copy, moved from where it was installed."""
    folder = tmp_path_factory.mktemp("install")
    output_of("cmake", "--install", ROOT / "build", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_the_example_builds_against_the_installed_copy(prefix, tmp_path):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"]
    output_of("cmake", "-S", ROOT / "examples/cpp", "-B", tmp_path, "-GNinja", *options)
    output_of("cmake", "--build", tmp_path)
    assert output_of(tmp_path / "example", cwd=tmp_path) == "id\n1\n2\n3\nid\n2\n"
    assert str(prefix) in output_of("ldd", tmp_path / "example")
    assert "numbers" in output_of(prefix / "bin/fluvial", "describe", "numbers", cwd=tmp_path)


def test_the_docs_cpp_runs_with_no_arrow_of_its_own(prefix, tmp_path):
    programs = [block for page in PAGES for block in blocks_of(page, "cpp")]
    assert programs
    (tmp_path / "rain.csv").write_text("city,rain_mm\nLisbon,0\nOslo,4.5\n")
    for program in programs:
        (tmp_path / "main.cc").write_text(program)
        flags = ["-std=c++20", f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
        flags.append(f"-Wl,-rpath-link={os.environ['CMAKE_PREFIX_PATH']}/lib")
        output_of(os.environ["CXX"], "main.cc", *flags, "-lfluvial", cwd=tmp_path)
        assert "Oslo" in output_of(tmp_path / "a.out", cwd=tmp_path)


def test_the_library_exports_only_what_its_headers_declare(prefix):
    symbols = output_of(
        os.environ["CXX"].replace("g++", "nm"),
        "-DC",
        "--defined-only",
        prefix / "lib/libfluvial.so",
    )
    # Those two are for the bindings and the command line.
    exported = set(re.findall(r" T fluvial::(\w+)", symbols)) - {"bridge", "server"}
    declared = "".join(header.read_text() for header in (prefix / "include/fluvial").iterdir())
    assert "Table" in exported
    assert {
        name for name in exported if not re.search(rf"FLUVIAL_API.* {name}\b", declared)
    } == set()


@pytest.mark.parametrize("page", [page for page in LOCAL_PAGES if blocks_of(page, "sh")], ids=str)
def test_the_docs_commands_run(page, tmp_path):
    script = "\n".join(blocks_of(page, "sh"))
    assert output_of("bash", "-euo", "pipefail", "-c", script, cwd=tmp_path)


@pytest.mark.parametrize(
    "page", [page for page in LOCAL_PAGES if blocks_of(page, "python")], ids=str
)
def test_the_docs_python_runs(page, tmp_path):
    script = "\n".join(blocks_of(page, "python"))
    assert output_of("python", "-W", "error", "-c", script, cwd=tmp_path)


def test_the_docs_links_lead_somewhere():
    for page in [*PAGES, ROOT / "CONTRIBUTING.md"]:
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_the_protocol_page_has_every_feature_and_property():
    page = (ROOT / "docs/protocol.md").read_text()
    features = re.findall(r'\{"([\w-]+)", \d', (ROOT / "src/protocol/features.cc").read_text())
    sources = "".join(path.read_text() for path in (ROOT / "src/protocol").glob("properties.*"))
    properties = re.findall(r'"(delta\.[\w.]+)"', sources)
    assert len(features) > 20
    assert len(properties) > 20
    names = [feature.removesuffix("-preview") for feature in features] + properties
    assert [name for name in names if f"`{name}" not in page] == []


def test_the_demo_takes_a_table_through_its_life(tmp_path):
    shown = output_of("bash", ROOT / "tools/demo.sh")

    def numbers_after(command):
        step = shown.partition(command)[2].partition("\n#")[0]
        return re.findall(r" ([\d.]+)$", step, re.MULTILINE)

    assert numbers_after("show demo --version 1") == ["4.5", "12.25", "1.5"]
    assert numbers_after("GROUP BY city") == ["12.25", "9.0", "7.75", "1.5"]
    assert "default.readings is at version 1, default.stations is at version 1" in shown
    assert re.search("error: a row with city = .Atlantis. breaks the FOREIGN KEY", shown)
    assert "day" not in shown.partition("DROP COLUMN day")[2]
    assert re.findall(r"Z  (.*)", shown.partition("table_history")[2])[::-1] == [
        *["WRITE", "WRITE", "WRITE", "RESTORE", "UPDATE", "DELETE", "MERGE"],
        *["SET TBLPROPERTIES", "DROP COLUMNS"],
    ]

    (tmp_path / "my file.csv").write_text("word\nriver\n")
    assert (
        output_of("bash", ROOT / "tools/demo.sh", "my file.csv", cwd=tmp_path).count("river") == 3
    )
