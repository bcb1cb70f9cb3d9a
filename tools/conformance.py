"""Runs the cases of the read-conformance corpus that the command line has a command for."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path


def main(corpus: Path) -> int:
    cases = json.loads((corpus / "cases.json").read_text(encoding="utf-8"))
    exports = [case for case in cases if "from_version" not in case]
    print(f"Left out: {len(cases) - len(exports)} cases of the change feed, which is not read.")
    # The runner selects by parts of names, which cannot leave those out; a view of the corpus can.
    with tempfile.TemporaryDirectory() as folder:
        view = Path(folder)
        (view / "cases.json").write_text(json.dumps(exports), encoding="utf-8")
        for name in ("tables", "expected"):
            (view / name).symlink_to(corpus / name)
        return subprocess.call([sys.executable, str(corpus / "run.py"), "--corpus", folder])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
