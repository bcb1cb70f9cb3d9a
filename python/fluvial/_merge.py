"""The builder of a MERGE."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from fluvial import _metrics, _sql_text
from fluvial._handle import Handle, Version
from fluvial._input import Data, parts_of
from fluvial._settings import Settings
from fluvial.exceptions import DeltaError

# The numbers of the engine's enums.
_MATCHED, _NOT_MATCHED, _NOT_MATCHED_BY_SOURCE = range(3)
_UPDATE, _DELETE, _INSERT = range(3)


def _without(columns: list[str] | None) -> dict[str, object]:
    return {"except": _sql_text.names(columns or [])}


class TableMerger:
    """Gathers the clauses of a merge. `DeltaTable.merge` makes one, and `execute` runs it.

    A row is handled by the first clause of its kind whose `predicate` is true or absent. `updates`
    maps a column, or a field as in "address.city", to a SQL expression.
    """

    def __init__(
        self,
        handle: Handle,
        loaded: Version,
        source: Data,
        settings: Settings,
        options: Mapping[str, object],
    ) -> None:
        self._handle = handle
        self._loaded = loaded
        self._source: Iterator[object] | None = parts_of(source)
        self._settings = settings
        self._options = options
        self._clauses: list[dict[str, object]] = []

    def _add(self, when: int, action: int, predicate: str | None, **more: object) -> TableMerger:
        condition = _sql_text.condition(predicate)
        self._clauses.append({"when": when, "action": action, "condition": condition, **more})
        return self

    def _set(
        self, when: int, action: int, predicate: str | None, updates: Mapping[str, str]
    ) -> TableMerger:
        values = {column: _sql_text.expression(value) for column, value in updates.items()}
        return self._add(
            when, action, predicate, set=_sql_text.assignments(values, self._loaded.schema)
        )

    def when_matched_update(
        self, updates: dict[str, str], predicate: str | None = None
    ) -> TableMerger:
        """Sets columns of a target row that a source row matches."""
        return self._set(_MATCHED, _UPDATE, predicate, updates)

    def when_matched_update_all(
        self, predicate: str | None = None, except_cols: list[str] | None = None
    ) -> TableMerger:
        """Sets each column that the source has, but for `except_cols`, from the source."""
        return self._add(_MATCHED, _UPDATE, predicate, **_without(except_cols))

    def when_matched_delete(self, predicate: str | None = None) -> TableMerger:
        """Deletes a target row that a source row matches."""
        return self._add(_MATCHED, _DELETE, predicate)

    def when_not_matched_insert(
        self, updates: dict[str, str], predicate: str | None = None
    ) -> TableMerger:
        """Adds a row with these values for a source row that matches none."""
        return self._set(_NOT_MATCHED, _INSERT, predicate, updates)

    def when_not_matched_insert_all(
        self, predicate: str | None = None, except_cols: list[str] | None = None
    ) -> TableMerger:
        """Adds a source row that matches none, without its `except_cols`."""
        return self._add(_NOT_MATCHED, _INSERT, predicate, **_without(except_cols))

    def when_not_matched_by_source_update(
        self, updates: dict[str, str], predicate: str | None = None
    ) -> TableMerger:
        """Sets columns of a target row that no source row matches."""
        return self._set(_NOT_MATCHED_BY_SOURCE, _UPDATE, predicate, updates)

    def when_not_matched_by_source_delete(self, predicate: str | None = None) -> TableMerger:
        """Deletes a target row that no source row matches."""
        return self._add(_NOT_MATCHED_BY_SOURCE, _DELETE, predicate)

    def _take_source(self) -> Iterator[object]:
        # A stream that was read before would look empty, and so every row unmatched.
        source, self._source = self._source, None
        if source is None:
            raise DeltaError("this merge has been run. Start another with DeltaTable.merge.")
        return source

    def execute(self) -> dict[str, Any]:
        """Reads the source, commits the merge and returns its metrics. It runs only once."""
        commit = self._loaded.table.merge(
            self._take_source(), self._settings, clauses=self._clauses, **self._options
        )
        return _metrics.of_merge(self._handle.follow(commit, self._settings))
