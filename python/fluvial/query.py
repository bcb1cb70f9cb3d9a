"""SQL over tables and frames."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping

from fluvial import _native
from fluvial._errors import pass_on
from fluvial._handle import Version, after_commit, option_texts
from fluvial._input import Data, parts_of
from fluvial._reader import RecordBatchReader
from fluvial._sql_text import quoted
from fluvial.exceptions import DeltaError
from fluvial.table import DeltaTable

__all__ = ["QueryBuilder", "sql"]


def _register_version(session: _native.SqlSession, name: str, version: Version) -> None:
    source = f"{name} (every version)"
    session.register_table(source, version.table)
    (statement,) = _native.split_sql(
        f"CREATE OR REPLACE TEMP VIEW {quoted(name)} AS "
        f"SELECT * FROM {quoted(source)} VERSION AS OF {version.number}"
    )
    session.execute(statement)


def _run(session: _native.SqlSession, text: str, live: list[DeltaTable]) -> RecordBatchReader:
    statements = _native.split_sql(text)
    if not statements:
        raise DeltaError("the text holds no statement. Give one, such as SELECT 1.")
    for statement in statements:
        rows, committed, notices = session.execute(statement)
        for table in live if committed else ():
            with after_commit():
                table.update_incremental()
        pass_on(notices)
        if statement is not statements[-1]:
            deque(iter(rows.next, None), maxlen=0)  # A query may fail at any row.
    return RecordBatchReader(rows)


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
    if len({name.lower() for name in frames}) < len(frames):
        raise ValueError(f"letter case does not count in the names {list(frames)}. Rename one.")
    session = _native.SqlSession(option_texts(storage_options))
    live, old = [], []
    for name, frame in frames.items():
        if not isinstance(frame, DeltaTable):
            session.register_rows(name, parts_of(frame))
        elif (loaded := frame._handle.loaded).number == loaded.table.latest().version:
            session.register_table(name, loaded.table)
            live.append(frame)
        else:
            _register_version(session, name, loaded)
            old.append(name)
    try:
        return _run(session, text, live)
    except DeltaError as error:
        if old and "is a view" in str(error):
            error.add_note(f"Not at the newest version: {old}. Call update_incremental() first.")
        elif "no temporary view" in str(error):
            error.add_note(f"Or pass a frame or DeltaTable as a keyword. Given: {list(frames)}.")
        raise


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
        session = _native.SqlSession({})
        for name, version in self._versions.items():
            _register_version(session, name, version)
        return _run(session, sql, [])
