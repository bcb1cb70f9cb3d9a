"""What Fluvial raises and warns with."""

__all__ = [
    "CommitFailedError",
    "CommitStateUnknownError",
    "DeltaError",
    "DeltaProtocolError",
    "DeltaWarning",
    "SchemaMismatchError",
    "TableNotFoundError",
]


class DeltaError(Exception):
    """A table refused a request, or could not be read or written."""

    code: int | None = None
    """If the engine raised it: its `ErrorCode`, which keeps its number in every release."""


class TableNotFoundError(DeltaError):
    """There is no Delta table at the location."""


class CommitFailedError(DeltaError):
    """Nothing was committed, most often because a concurrent commit conflicts."""


class CommitStateUnknownError(DeltaError):
    """The commit may be in the table. Look at the history before trying again."""


class DeltaProtocolError(DeltaError):
    """The table or the request needs a feature that Fluvial cannot honour."""


class SchemaMismatchError(DeltaError):
    """Columns or types do not fit those of the table."""


class DeltaWarning(UserWarning):
    """Something that did not stop the work, but that its caller should know."""
