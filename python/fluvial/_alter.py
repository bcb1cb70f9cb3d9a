"""Changes to what a table is, apart from its rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from fluvial import _sql_text
from fluvial._definition import TableFeatures
from fluvial._settings import commit_settings, table_properties
from fluvial.schema import Field, Schema

if TYPE_CHECKING:
    from fluvial.table import DeltaTable
    from fluvial.transaction import CommitProperties, PostCommitHookProperties

_Steps: TypeAlias = list[tuple[str, Mapping[str, Any]]]


class TableAlterer:
    """What `DeltaTable.alter` offers. Each call is one commit.

    A column is named as it is, and a field of a struct as in "address.city".
    """

    def __init__(self, table: DeltaTable) -> None:
        self.table = table

    def _column(self, name: str) -> str:
        return _sql_text.column_reference(name, self.table._handle.loaded.schema)

    def _apply(
        self,
        steps: _Steps,
        commit: CommitProperties | None,
        hooks: PostCommitHookProperties | None,
        positional: tuple[Any, ...] = (),
    ) -> None:
        handle = self.table._handle
        loaded = handle.loaded
        settings = commit_settings(commit, hooks, positional)
        handle.follow(loaded.table.alter(loaded.base(settings), steps), settings)

    def add_feature(
        self,
        feature: TableFeatures | list[TableFeatures],
        allow_protocol_versions_increase: bool = False,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Puts features into the protocol, without setting the properties that switch them on.

        Moving to reader version 3 or writer version 7 for it shuts out older engines, so it needs
        `allow_protocol_versions_increase`.
        """
        features = feature if isinstance(feature, list | tuple) else [feature]
        options = {
            "features": [TableFeatures(each).value for each in features],
            "may_raise_versions": allow_protocol_versions_increase,
        }
        steps: _Steps = [("AddFeatures", options)]
        self._apply(steps, commit_properties, post_commithook_properties, args)

    def add_columns(
        self,
        fields: Field | list[Field],
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Adds columns, and to a struct column that exists the fields that it lacks."""
        schema = Schema(fields if isinstance(fields, list | tuple) else [fields])
        steps: _Steps = [("MergeSchema", {"schema_json": schema.to_json()})]
        self._apply(steps, commit_properties, post_commithook_properties, args)

    def drop_columns(
        self,
        columns: list[str] | str,
        *,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Drops columns without rewriting a file.

        The table needs the property `delta.columnMapping.mode` set to "name".
        """
        names = [self._column(name) for name in _sql_text.names(columns)]
        steps: _Steps = [("DropColumns", {"columns": names})]
        self._apply(steps, commit_properties, post_commithook_properties)

    def rename_column(
        self,
        column: str,
        new_name: str,
        *,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Renames a column without rewriting a file.

        The table needs the property `delta.columnMapping.mode` set to "name".
        """
        steps: _Steps = [("RenameColumn", {"column": self._column(column), "new_name": new_name})]
        self._apply(steps, commit_properties, post_commithook_properties)

    def add_constraint(
        self,
        constraints: dict[str, str],
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Adds CHECK constraints, as SQL conditions by name. It fails if a row breaks one."""
        steps: _Steps = [
            ("AddConstraint", {"name": name, "condition": _sql_text.expression(condition)})
            for name, condition in constraints.items()
        ]
        self._apply(steps, commit_properties, post_commithook_properties, args)

    def drop_constraint(
        self,
        name: str,
        raise_if_not_exists: bool = True,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Drops a CHECK constraint."""
        steps: _Steps = [("DropConstraint", {"name": name, "if_exists": not raise_if_not_exists})]
        self._apply(steps, commit_properties, post_commithook_properties, args)

    def drop_column_not_null(
        self,
        column_name: str,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Lets a column hold nulls."""
        steps: _Steps = [("ChangeColumn", {"column": self._column(column_name), "nullable": True})]
        self._apply(steps, commit_properties, post_commithook_properties)

    def set_table_properties(
        self,
        properties: dict[str, str],
        raise_if_not_exists: bool = True,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Sets properties. Keys that are not Delta's own need `raise_if_not_exists=False`."""
        table_properties(properties, only_delta_keys=raise_if_not_exists)
        steps: _Steps = [("SetProperties", {"properties": dict(properties)})]
        self._apply(steps, commit_properties, post_commithook_properties, args)

    def set_table_name(
        self,
        name: str,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Sets the name in the table's metadata."""
        steps: _Steps = [("SetName", {"name": name})]
        self._apply(steps, commit_properties, post_commithook_properties, args)

    def set_table_description(
        self,
        description: str,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Sets the description in the table's metadata."""
        steps: _Steps = [("SetComment", {"comment": description})]
        self._apply(steps, commit_properties, post_commithook_properties, args)

    def set_column_metadata(
        self,
        column: str,
        metadata: dict[str, str],
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Sets these keys of a column's metadata, and keeps the others."""
        steps: _Steps = [("ChangeColumn", {"column": self._column(column), "metadata": metadata})]
        self._apply(steps, commit_properties, post_commithook_properties, args)
