"""`python -m fluvial` is the `fluvial` command."""

from _fluvial_command import main

if __name__ == "__main__":
    main()
