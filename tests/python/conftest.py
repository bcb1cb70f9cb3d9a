import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def fluvial():
    """Runs the command. `env` adds to the environment; with `check` a failure fails the test."""

    def run(*args, input=None, check=True, cwd=None, env=None):
        done = subprocess.run(
            ["fluvial", *map(str, args)],
            input=input.encode() if isinstance(input, str) else input or b"",
            capture_output=True,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            timeout=300,
            check=False,
        )
        done.stdout = done.stdout.decode(errors="surrogateescape")
        done.stderr = done.stderr.decode(errors="surrogateescape")
        assert done.returncode >= 0, f"killed by signal {-done.returncode}: {done.stderr}"
        assert not check or done.returncode == 0, done.stderr
        return done

    return run
