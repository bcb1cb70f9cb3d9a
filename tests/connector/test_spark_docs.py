"""The examples of the Spark pages."""

import re
from pathlib import Path

import pytest

PAGES = sorted((Path(__file__).parents[2] / "docs").glob("spark*.md"))
SCRIPTS = {
    page.name: "\n".join(blocks)
    for page in PAGES
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))
}


@pytest.fixture
def working_folder(spark, tmp_path, monkeypatch):
    """A JVM cannot change its folder, but the connector and Hadoop can be told of another."""
    jvm = spark._jvm
    files = jvm.org.apache.hadoop.fs.FileSystem.get(spark._jsc.hadoopConfiguration())

    def enter(folder):
        files.setWorkingDirectory(jvm.org.apache.hadoop.fs.Path(folder))
        return jvm.System.setProperty("user.dir", folder)

    monkeypatch.chdir(tmp_path)
    before = enter(str(tmp_path))
    yield
    enter(before)


@pytest.mark.usefixtures("working_folder")
@pytest.mark.parametrize("page", SCRIPTS)
def test_the_python_of_a_page_runs(spark, page):
    exec(SCRIPTS[page], {"spark": spark})
