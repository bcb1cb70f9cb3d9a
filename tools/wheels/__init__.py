"""Makes Fluvial's wheels and jar, for `./run package` and for pip."""

import sys

# Here, because the modules of this package cannot be imported by an older Python.
if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Fluvial needs Python 3.11 or later. Install it with a newer Python.")
