"""Running statements in a session of the engine's."""

from collections import deque
from collections.abc import Callable, Mapping

from fluvial import _native
from fluvial._errors import pass_on
from fluvial._handle import Version, after_commit
from fluvial._input import Data, parts_of
from fluvial._reader import RecordBatchReader
from fluvial._sql_text import quoted
from fluvial.exceptions import DeltaError
from fluvial.table import DeltaTable


class Session(_native.SqlSession):
    lake_version: int | None = None
    """Of its last COMMIT."""

    def run_one(self, text: str) -> None:
        self._run(text, [], lambda: None)

    def add_version(self, name: str, version: Version) -> str:
        """Returns another name that it takes."""
        source = f"{name} (every version)"
        self.register_table(source, version.table)
        self.run_one(
            f"CREATE OR REPLACE TEMP VIEW {quoted(name)} AS "
            f"SELECT * FROM {quoted(source)} VERSION AS OF {version.number}"
        )
        return source

    def run(
        self,
        text: str,
        frames: Mapping[str, Data | DeltaTable],
        before_each: Callable[[], None] = lambda: None,
    ) -> RecordBatchReader:
        """The frames have their names only for this call."""
        if len({name.lower() for name in frames}) < len(frames):
            raise ValueError(f"letter case does not count in the names {list(frames)}. Rename one.")
        live, old, names = [], [], list(frames)
        for name, frame in frames.items():
            if not isinstance(frame, DeltaTable):
                self.register_rows(name, parts_of(frame))
            elif (loaded := frame._handle.loaded).number == loaded.table.latest().version:
                self.register_table(name, loaded.table)
                live.append(frame)
            else:
                names.append(self.add_version(name, loaded))
                old.append(name)
        try:
            rows = self._run(text, live, before_each)
        except DeltaError as error:
            if old and "is a view" in str(error):
                error.add_note(
                    f"Not at the newest version: {old}. Call update_incremental() first."
                )
            elif "no temporary view" in str(error):
                error.add_note(
                    f"Or pass a frame or DeltaTable as a keyword. Given: {list(frames)}."
                )
            raise
        for name in names if self.in_transaction() else ():
            self.run_one(f"DROP VIEW IF EXISTS {quoted(name)}")
        return rows

    def _run(
        self, text: str, live: list[DeltaTable], before_each: Callable[[], None]
    ) -> RecordBatchReader:
        statements = _native.split_sql(text)
        if not statements:
            raise DeltaError("the text holds no statement. Give one, such as SELECT 1.")
        for statement in statements:
            before_each()
            rows, committed, notices, lake_version = self.execute(statement)
            if lake_version is not None:
                self.lake_version = lake_version
            for table in live if committed or lake_version is not None else ():
                with after_commit():
                    table.update_incremental()
            pass_on(notices)
            if statement is not statements[-1]:
                deque(iter(rows.next, None), maxlen=0)  # A query may fail at any row.
        return RecordBatchReader(rows)
