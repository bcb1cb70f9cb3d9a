"""A table and the version of it that a DeltaTable has loaded."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fluvial import _native, _sql_text
from fluvial._capsules import SchemaExportable
from fluvial._errors import pass_on, warn
from fluvial._naming import Location, Named, option_texts, path_bytes
from fluvial._settings import Settings
from fluvial.exceptions import DeltaError, TableNotFoundError
from fluvial.schema import Schema

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Table(_native.Table):
    """The engine's table, with what it takes to open it again."""

    def __init__(self, location: Location, storage_options: Mapping[str, str] | None) -> None:
        self.named = location if isinstance(location, Named) else None
        if isinstance(location, Named):
            super().__init__(location.open())
            self.storage_options = location.lake.storage_options
            self.warn_of_other(storage_options)
        else:
            self.storage_options = option_texts(storage_options)
            super().__init__(path_bytes(location), self.storage_options)

    @property
    def uri(self) -> str:
        if self.location.startswith("/"):
            return Path(self.location).as_uri()
        scheme, _, rest = self.location.partition("://")
        authority, slash, path = rest.partition("/")
        return f"{scheme}://{authority}{slash}{quote(path, safe='/=')}"

    @property
    def spelling(self) -> str:
        """The text that opens it."""
        return self.location if self.location.startswith("/") else self.uri

    def warn_of_other(self, storage_options: Mapping[str, str] | None) -> None:
        other = dict(option_texts(storage_options).items() - self.storage_options.items())
        if other:
            Table(self.spelling, other | self.storage_options)  # Refuses an unknown key.
            warn(
                f"the storage_options {sorted(other)} have no effect, since a DeltaTable or "
                "Catalog keeps those that it was opened with. Pass them there."
            )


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


@contextmanager
def after_commit() -> Iterator[None]:
    """An error would say that nothing was committed, and the caller might do the work twice."""
    try:
        yield
    except DeltaError as error:
        warn(f"the commit is in the table, but its version could not be loaded: {error}")


class Version:
    """One version of a table. It never changes, and pickles as how to open it again."""

    def __init__(self, table: Table, snapshot: _native.Snapshot) -> None:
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
        table = self.table
        location = table.named or table.spelling
        return _reopen, (location, self.number, self.metadata["id"], table.storage_options)


def _reopen(location: Location, number: int, table_id: str, options: dict[str, str]) -> Version:
    table = Table(location, options)
    version = Version(table, table.at_version(number))
    if version.metadata["id"] != table_id:
        raise TableNotFoundError(
            f"the table at {table.spelling} has been replaced since it was pickled. Open it anew."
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
            with after_commit():
                self.advance(self.loaded.table.just_committed(commit))
        report(commit, settings)
        return commit.metrics
