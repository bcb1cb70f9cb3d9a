"""Starts the `fluvial` command. Outside the package, which would load the engine a second time."""

import os
import sys


def main() -> None:
    """Replaces this process with the native program, so signals and pipes reach it directly."""
    program = os.path.join(os.path.dirname(__file__), "fluvial", "bin", "fluvial")
    try:
        os.execv(program, ["fluvial", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"error: cannot start {program}: {error.strerror}. Install Fluvial again.")
