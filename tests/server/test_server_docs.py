"""The examples of the server's pages, for a lake on MinIO."""

import os
import re
import subprocess
import sys
from pathlib import Path

from stores.lake_server import start_lake_server

DOCS = Path(__file__).resolve().parents[2] / "docs"


def test_the_examples_run(minio, tmp_path):
    store = minio.options()
    with start_lake_server(str(tmp_path / "lake.db"), tmp_path, storage=store) as server:
        server.connect().sql("ALTER CATALOG SET LOCATION 's3://lake/docs'")
        variables = {key.upper(): value for key, value in store.items() if "access" not in key}
        variables |= {"FLUVIAL_CATALOG": server.url, "FLUVIAL_TOKEN": server.token}

        def output_of(page, language, *program):
            blocks = re.findall(rf"(?ms)^```{language}\n(.*?)^```", (DOCS / page).read_text())
            command = [*program, "-c", "\n".join(blocks)]
            return subprocess.check_output(command, env=os.environ | variables, text=True)

        shown = output_of("server.md", "sh", "bash", "-euo", "pipefail")
        assert re.search(r"(?s)9\.5.*refused.*ana +'ana' lacks MODIFY", shown)
        shown = output_of("server-api.md", "python", sys.executable)
        assert re.search(r"(?s)\['orders'\].*9\.5.*\n0\n", shown)
