"""Names for tables, and transactions across them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from numbers import Integral
from types import TracebackType
from typing import Any, Literal, Self

from fluvial import _native
from fluvial._errors import TRANSACTION_ABORTED, choose, error_for, pass_on
from fluvial._handle import Table, millis_of
from fluvial._input import Data, parts_of
from fluvial._naming import Lake, Location, Named, Path, path_bytes
from fluvial._reader import RecordBatchReader
from fluvial._session import Session
from fluvial._settings import commit_settings
from fluvial.exceptions import DeltaError
from fluvial.table import DeltaTable
from fluvial.transaction import CommitProperties
from fluvial.writer.writer import _write_options

__all__ = ["Catalog", "LakeSnapshot", "LakeTransaction"]


class Catalog:
    """A lake's schemas, tables and views. Threads may share it, and it pickles as its URI.

    A name is "table" or "schema.table", in any letter case.
    """

    def __init__(
        self, uri: Path | None = None, storage_options: Mapping[str, str] | None = None
    ) -> None:
        """Opens a SQLite file, which is created if need be, "postgresql://..." or "https://...".

        Without `uri` it is that of FLUVIAL_CATALOG. `storage_options` are for all its tables. A
        server's token is the option "fluvial_token", or else FLUVIAL_TOKEN.
        """
        if uri is None and not (uri := os.environ.get("FLUVIAL_CATALOG")):
            raise ValueError(
                "no catalog is named. Give one such as 'lake.db', or set FLUVIAL_CATALOG."
            )
        self._lake = Lake(uri, storage_options)

    def table(self, name: str, version: int | None = None) -> DeltaTable:
        """Loads the newest version of a table, or that `version`."""
        return DeltaTable(Named(self._lake, name), version)

    def target(self, name: str, location: Path | None = None) -> Location:
        """Stands for a table in place of a path, as in `write_deltalake` or a stream's `Sink`.

        If the name is free, the first commit enters it. The table's folder is then `location`, or
        else one in its schema's.
        """
        return Named(self._lake, name, location, may_be_new=True)

    def sql(self, text: str, /, **frames: Data | DeltaTable) -> RecordBatchReader:
        """As `fluvial.sql`, with this catalog's names. A BEGIN needs a COMMIT in that text."""
        session = Session(self._lake.storage_options, self._lake, {})
        try:
            rows = session.run(text, frames)
            if session.has_changes():
                raise error_for(
                    TRANSACTION_ABORTED,
                    "the text ended inside a transaction, so that is rolled back. End it with "
                    "COMMIT, or use Catalog.transaction().",
                )
        finally:
            if session.in_transaction():
                session.run_one("ROLLBACK")
        return rows

    def transaction(self, commit_properties: CommitProperties | None = None) -> LakeTransaction:
        """Begins one, for a `with` statement. `commit_properties` are for each of its tables."""
        return LakeTransaction(self._lake, commit_properties)

    def snapshot(self, version: int | str | datetime | None = None) -> LakeSnapshot:
        """The managed tables now, or at a lake version or time. Without a zone that is UTC."""
        if version is None:
            return LakeSnapshot(self._lake, self._lake.latest())
        if isinstance(version, str | datetime):
            return LakeSnapshot(self._lake, self._lake.at_millis(millis_of(version)))
        if isinstance(version, bool) or not isinstance(version, Integral | int):
            raise TypeError(
                f"{version!r} is neither a version nor a time. Give an int or datetime."
            )
        return LakeSnapshot(self._lake, self._lake.at_version(int(version)))

    def register(
        self, location: Path, *, schema: str | None = None, take_over: bool = False
    ) -> dict[str, Any]:
        """Enters the Delta tables at any depth under a folder or URI, as `fluvial register` does.

        The result has the new `names`, the `num_known` that the catalog had, and the `problems` of
        those that were left out, as `DeltaTable.verify` gives them.
        """
        return self._lake.register(path_bytes(location), schema, take_over)

    def backup(self, file: Path) -> None:
        """Copies the whole catalog, as it is at one moment, to a new local file."""
        self._lake.backup(path_bytes(file))

    def restore(self, file: Path) -> None:
        """Fills this unused catalog from a backup, and takes in the commits published since."""
        pass_on(self._lake.restore(path_bytes(file)))


class LakeSnapshot:
    """The managed tables as they were at one lake version. `Catalog.snapshot` makes it."""

    def __init__(self, lake: Lake, snapshot: _native.LakeSnapshot) -> None:
        self._lake = lake
        self._snapshot = snapshot

    def version(self) -> int:
        """The lake version."""
        return self._snapshot.version

    def table(self, name: str) -> DeltaTable:
        """The table that had this name, with its version of that moment loaded."""
        snapshot = self._snapshot.open(name)
        pass_on(snapshot.notices())
        named = Named(self._lake, name, lake_version=self.version())
        return DeltaTable._at(Table(named, None), snapshot)

    def sql(self, text: str, /, **frames: Data | DeltaTable) -> RecordBatchReader:
        """As `Catalog.sql`, for queries on this lake version."""
        session = Session(self._lake.storage_options, self._lake, {})
        session.run_one(f"BEGIN VERSION AS OF {self.version()}")
        return session.run(text, frames, lambda: _require_open(session))

    def __repr__(self) -> str:
        return f"LakeSnapshot(version={self.version()})"


def _require_open(session: Session) -> None:
    if not session.in_transaction():
        raise DeltaError("this transaction has ended. Begin another.")


class LakeTransaction:
    """Reads and writes of managed tables that commit together, or not at all.

    `Catalog.transaction` makes it. It sees one lake version and its own changes. Its `with` block
    commits at the end, and rolls back on an exception. If a step fails, so does the whole, even if
    the error is caught. It is for one thread at a time.
    """

    def __init__(self, lake: Lake, commit_properties: CommitProperties | None) -> None:
        settings = commit_settings(commit_properties, None)
        self._session = Session(lake.storage_options, lake, settings)
        self._session.run_one("BEGIN")
        self._has_failed = False

    def sql(self, text: str, /, **frames: Data | DeltaTable) -> RecordBatchReader:
        """Runs statements, and returns the rows of the last one lazily. See `fluvial.sql`."""
        with self._step():
            return self._session.run(text, frames, lambda: _require_open(self._session))

    def write(
        self,
        name: str,
        data: Data,
        *,
        mode: Literal["error", "append", "overwrite", "ignore"] = "append",
        schema_mode: Literal["merge"] | None = None,
        partition_by: list[str] | str | None = None,
        predicate: str | None = None,
        configuration: Mapping[str, str | None] | None = None,
    ) -> None:
        """As `write_deltalake`, but it appends by default. The rows are not held in memory."""
        with self._step():
            choose("schema_mode", schema_mode, dict.fromkeys((None, "merge")))
            options = _write_options(mode, schema_mode, partition_by, predicate, configuration)
            self._session.write(name, parts_of(data), **options)

    def commit(self) -> int:
        """Checks the keys, commits, and returns the lake version."""
        with self._step():
            self._session.run_one("COMMIT")
        assert self._session.lake_version is not None
        return self._session.lake_version

    def rollback(self) -> None:
        """Discards the changes, and deletes the files that were written for them."""
        self._has_failed = False
        if self._session.in_transaction():
            self._session.run_one("ROLLBACK")

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is not None:
            self.rollback()
        elif self._has_failed or self._session.in_transaction():
            self.commit()

    @contextmanager
    def _step(self) -> Iterator[None]:
        if self._has_failed:
            raise error_for(
                TRANSACTION_ABORTED,
                "a step of this transaction failed, so it has been rolled back. Begin another.",
            )
        _require_open(self._session)
        try:
            yield
        except BaseException:
            self._has_failed = self._session.in_transaction()
            if self._has_failed:
                self._session.run_one("ROLLBACK")
            raise
