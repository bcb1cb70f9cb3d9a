"""The connector's Java exceptions as Python's. Once it is imported, PySpark's calls raise them."""

from typing import Any

from pyspark.errors.exceptions import captured

# A task's failure arrives inside Spark's own exceptions.
_MOST_CAUSES = 16


class FluvialException(captured.CapturedException):
    """Any failure of Fluvial's. Its message names the cause and the remedy."""

    code: int
    """A number of include/fluvial/error.h, which keeps its meaning in every release."""


class TableNotFoundException(FluvialException):
    """There is no table at the location."""


class TableExistsException(FluvialException):
    """There is a table where one was to be created."""


class VersionNotFoundException(FluvialException):
    """The log has no readable version of that number or time."""


class UnsupportedFeatureException(FluvialException):
    """Fluvial cannot honour the feature that the message names."""


class TableReplacedException(FluvialException):
    """The table was deleted, made anew or rolled back under its reader or writer."""


class ChangesUnavailableException(FluvialException):
    """The change feed was off, or the schema replaced, in the versions that were asked for."""


class RowsChangedException(FluvialException):
    """Rows were deleted or updated under a stream of appended rows."""


class SchemaMismatchException(FluvialException):
    """The rows' columns do not fit the table's, or those changed under a query."""


class ConstraintViolationException(FluvialException):
    """A row breaks NOT NULL, a CHECK, a generated column or replaceWhere."""


class CommitStateUnknownException(FluvialException):
    """The commit may be in the table. Look at the history before writing again."""


class CorruptTableException(FluvialException):
    """A file of the log or of the data is damaged."""


class StorageException(FluvialException):
    """The store refused or failed a request, or lacks a file."""


class DeltaConcurrentModificationException(FluvialException):
    """Another commit won. Nothing was committed, and the work can be done again."""


class ConcurrentAppendException(DeltaConcurrentModificationException):
    """Rows were added where this transaction read."""


class ConcurrentDeleteReadException(DeltaConcurrentModificationException):
    """A file that this transaction read was removed."""


class ConcurrentDeleteDeleteException(DeltaConcurrentModificationException):
    """A file that this transaction removes was removed."""


class ConcurrentTransactionException(DeltaConcurrentModificationException):
    """The same application id or metadata domain was written."""


class MetadataChangedException(DeltaConcurrentModificationException):
    """The schema, partitioning or properties changed."""


class ProtocolChangedException(DeltaConcurrentModificationException):
    """The table was created, or its protocol changed."""


class ConcurrentWriteException(DeltaConcurrentModificationException):
    """Never raised: it is here for the jobs that import it from Delta."""


def _converted(error: Any) -> captured.CapturedException:
    cause = error
    for _ in range(_MOST_CAUSES):
        package, _, name = cause.getClass().getName().rpartition(".")
        if package == "io.fluvial.exceptions":
            ours: FluvialException = globals().get(name, FluvialException)(origin=cause)
            ours.code = cause.code()
            return ours
        # Jobs catch Spark's exceptions of other types, such as StreamingQueryException.
        if (package, name) != ("org.apache.spark", "SparkException"):
            break
        cause = cause.getCause()
        if cause is None:
            break
    return _converted_by_spark(error)


_converted_by_spark = captured.convert_exception
captured.convert_exception = _converted  # type: ignore[assignment]
