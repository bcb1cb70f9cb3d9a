"""What goes into a commit besides its rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from fluvial import _sql_text
from fluvial._errors import choose
from fluvial._handle import Table, report, schema_json
from fluvial._naming import Location
from fluvial._settings import IF_EXISTS, WRITE_MODES, commit_settings, table_properties
from fluvial.schema import Schema

__all__ = [
    "AddAction",
    "CommitProperties",
    "PostCommitHookProperties",
    "RemoveAction",
    "Transaction",
    "create_table_with_add_actions",
]


@dataclass(frozen=True)
class Transaction:
    """An application's own progress. A commit whose table has got that far writes nothing.

    `last_updated` is in milliseconds since 1970, and is the time of the commit by default.
    """

    app_id: str
    version: int
    last_updated: int | None = None


@dataclass
class CommitProperties:
    """How to commit.

    Args:
        custom_metadata: More fields for the commit's entry in the history: anything JSON can hold.
        max_commit_retries: How often to move on past other writers' commits. By default there is
            no limit, so that only a real conflict fails.
        app_transactions: Progress to store with the commit, which makes its retries harmless.
    """

    custom_metadata: dict[str, Any] | None = None
    max_commit_retries: int | None = None
    app_transactions: list[Transaction] | None = None


@dataclass
class PostCommitHookProperties:
    """What follows a commit.

    Args:
        create_checkpoint: Whether to write a checkpoint when one is due.
        cleanup_expired_logs: In place of the property `delta.enableExpiredLogCleanup`.
    """

    create_checkpoint: bool = True
    cleanup_expired_logs: bool | None = None


@dataclass
class AddAction:
    """A Parquet file in the table's folder that is to become part of the table."""

    path: str
    size: int
    partition_values: Mapping[str, str | None]
    modification_time: int
    data_change: bool
    stats: str


@dataclass
class RemoveAction:
    """A file that is to leave the table."""

    path: str
    data_change: bool
    deletion_timestamp: int
    size: int | None = None
    partition_values: dict[str, str | None] | None = None


def _file_changes(actions: Iterable[AddAction | RemoveAction]) -> list[dict[str, object]]:
    changes: list[dict[str, object]] = []
    for action in actions:
        own: dict[str, object]
        if isinstance(action, AddAction):
            own = {"time_millis": action.modification_time, "statistics_json": action.stats or None}
        elif isinstance(action, RemoveAction):
            own = {"time_millis": action.deletion_timestamp, "is_removal": True}
        else:
            raise TypeError(f"{action!r} is no action. Give an AddAction or a RemoveAction.")
        changes.append(
            {
                "path": action.path,
                "size_bytes": action.size,
                "partition_values": dict(action.partition_values or {}),
                "data_change": action.data_change,
                **own,
            }
        )
    return changes


def create_table_with_add_actions(
    table_uri: Location,
    schema: Schema,
    add_actions: list[AddAction],
    mode: Literal["error", "append", "overwrite", "ignore"] = "error",
    partition_by: list[str] | str | None = None,
    name: str | None = None,
    description: str | None = None,
    configuration: Mapping[str, str | None] | None = None,
    storage_options: dict[str, str] | None = None,
    *args: Any,
    commit_properties: CommitProperties | None = None,
    post_commithook_properties: PostCommitHookProperties | None = None,
) -> None:
    """Makes a table of Parquet files that are in its folder already, without reading their rows.

    The other arguments are those of `DeltaTable.create`.
    """
    settings = commit_settings(commit_properties, post_commithook_properties, args)
    commit = Table(table_uri, storage_options).commit_files(
        settings,
        files=_file_changes(add_actions),
        mode=choose("mode", mode, WRITE_MODES),
        table={
            "if_exists": IF_EXISTS.get(mode),
            "schema_json": schema_json(schema),
            "partition_by": _sql_text.names(partition_by or []),
            "properties": table_properties(configuration),
            "name": name,
            "comment": description,
        },
    )
    report(commit, settings)
