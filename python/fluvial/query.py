"""SQL over tables and frames."""

from __future__ import annotations

from collections.abc import Mapping

from fluvial._handle import Version
from fluvial._input import Data
from fluvial._naming import option_texts
from fluvial._reader import RecordBatchReader
from fluvial._session import Session
from fluvial.table import DeltaTable

__all__ = ["QueryBuilder", "sql"]


def sql(
    text: str, /, *, storage_options: Mapping[str, str] | None = None, **frames: Data | DeltaTable
) -> RecordBatchReader:
    """Runs statements, as `fluvial sql` does, and returns the rows of the last one lazily.

    Each statement commits by itself. A table is named by its path, as in delta.`/data/events`, or
    by a keyword of this call.

    Args:
        text: One statement, or several with semicolons between them.
        storage_options: For the tables that the text names by a URI.
        frames: Rows, of any kind that `write_deltalake` takes, which are held in memory. Or a
            DeltaTable: at its newest version statements can change it, and it follows their
            commits; at an older one it is a view of that version.
    """
    return Session(option_texts(storage_options), None, {}).run(text, frames)


class QueryBuilder:
    """Queries tables by name, each at the version that it had loaded when it was registered."""

    def __init__(self, session_config: Mapping[str, str] | None = None) -> None:
        if session_config:
            raise NotImplementedError(
                "Fluvial cannot honour session_config, which is DataFusion's. Leave it out."
            )
        self._versions: dict[str, Version] = {}

    def register(self, table_name: str, delta_table: DeltaTable) -> QueryBuilder:
        """Gives the table a name in later queries, and returns this builder."""
        self._versions[table_name] = delta_table._handle.loaded
        return self

    def execute(self, sql: str) -> RecordBatchReader:
        """The rows of a query in DuckDB's SQL, lazily."""
        session = Session({}, None, {})
        for name, version in self._versions.items():
            session.add_version(name, version)
        return session.run(sql, {})
