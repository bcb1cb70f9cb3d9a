"""A table and the version of it that a DeltaTable has loaded."""

import json
import os
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, TypeAlias

from fluvial import _native, _sql_text
from fluvial._capsules import SchemaExportable
from fluvial._errors import pass_on, warn
from fluvial._settings import Settings
from fluvial.exceptions import DeltaError, TableNotFoundError
from fluvial.schema import Schema

Location: TypeAlias = str | os.PathLike[str]

_UNSAFE_RENAME = ("allow_unsafe_rename", "mount_allow_unsafe_rename")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def check_storage_options(storage_options: Mapping[str, str] | None) -> None:
    # Commits need no unsafe rename, so the leave to use one is of no harm.
    unknown = [key for key in storage_options or () if key.lower() not in _UNSAFE_RENAME]
    if unknown:
        raise NotImplementedError(
            f"a local folder does not take the storage_options {unknown}. Leave them out."
        )


def open_table(location: Location, storage_options: Mapping[str, str] | None) -> _native.Table:
    table = _native.Table(os.fsencode(os.path.expanduser(location)))
    check_storage_options(storage_options)
    return table


def millis_of(time: datetime | str) -> int:
    """A time without a zone is UTC."""
    if isinstance(time, datetime):
        zoned = time if time.utcoffset() is not None else time.replace(tzinfo=UTC)
        return (zoned - _EPOCH) // timedelta(milliseconds=1)
    if not isinstance(time, str):
        raise TypeError(f"{time!r} is neither a version nor a time. Give an int, str or datetime.")
    try:
        return _native.parse_millis(time)
    except DeltaError as error:
        raise ValueError(str(error)) from None


def schema_json(schema: SchemaExportable) -> str:
    return (schema if isinstance(schema, Schema) else Schema.from_arrow(schema)).to_json()


def report(commit: _native.Commit, settings: Settings) -> None:
    pass_on(commit.notices())
    if not commit.committed and (app := settings.get("app_version")):
        warn(
            f"nothing was written: the table already has the application {app['app_id']!r} at "
            f"version {app['version']} or later, or the mode says to leave it as it is."
        )


class Version:
    """One version of a table. It never changes, and pickles as its location and number."""

    def __init__(self, table: _native.Table, snapshot: _native.Snapshot) -> None:
        self.table = table
        self.snapshot = snapshot
        self.number = snapshot.version

    @cached_property
    def metadata(self) -> dict[str, Any]:
        return dict(json.loads(self.snapshot.metadata_json()))

    @cached_property
    def schema(self) -> Schema:
        return Schema.from_json(self.metadata["schemaString"])

    def condition(self, filters: _sql_text.FilterType | str | None) -> str | None:
        if filters is None:
            return None
        return _sql_text.filter_condition(filters, self.schema, self.metadata["partitionColumns"])

    def base(self, settings: Settings) -> Settings:
        """For a change that is worked out on this version."""
        return settings | {"base": self.snapshot}

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.table.location, self.number, self.metadata["id"])


def _reopen(location: str, number: int, table_id: str) -> Version:
    table = open_table(location, None)
    version = Version(table, table.at_version(number))
    if version.metadata["id"] != table_id:
        raise TableNotFoundError(
            f"the table at {location} has been replaced since it was pickled. Open it anew."
        )
    return version


class Handle:
    """Threads may share it: each call takes `loaded` once."""

    def __init__(self, loaded: Version) -> None:
        self.loaded = loaded

    def load(self, snapshot: _native.Snapshot) -> None:
        self.loaded = Version(self.loaded.table, snapshot)
        pass_on(snapshot.notices())

    def advance(self, snapshot: _native.Snapshot) -> None:
        """Unless another thread has got further."""
        newer = Version(self.loaded.table, snapshot)
        # No call lies between the check and the store, so no other thread can either.
        if newer.number > self.loaded.number:
            self.loaded = newer

    def follow(self, commit: _native.Commit, settings: Settings) -> dict[str, int]:
        """Moves on to the version that was committed, and returns the metrics."""
        if commit.committed:
            self.advance(self.loaded.table.at_version(commit.version))
        report(commit, settings)
        return commit.metrics
