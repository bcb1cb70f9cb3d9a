import os
import re
import subprocess
from pathlib import Path

PAGE = (Path(__file__).resolve().parents[2] / "docs/storage.md").read_text()


def test_the_examples_run(minio, azurite, tmp_path):
    minio.create_bucket("lake")
    azurite.client.create_container("lake")
    variables = {key.upper(): text for key, text in (minio.options() | azurite.options()).items()}
    for language, program in (("sh", ["bash", "-euo", "pipefail"]), ("python", ["python"])):
        script = "\n".join(re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S))
        done = subprocess.run(
            [*program, "-c", script],
            cwd=tmp_path,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        assert "Oslo" in done.stdout
