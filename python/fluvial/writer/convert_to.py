"""Making a table of the Parquet files in a folder."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from fluvial._errors import choose
from fluvial._handle import Table, report, schema_json
from fluvial._naming import Location
from fluvial._settings import commit_settings, table_properties
from fluvial.exceptions import DeltaError
from fluvial.schema import Schema

if TYPE_CHECKING:
    from fluvial.transaction import CommitProperties, PostCommitHookProperties

__all__ = ["convert_to_deltalake"]


def convert_to_deltalake(
    uri: Location,
    mode: Literal["error", "ignore"] = "error",
    partition_by: Schema | None = None,
    partition_strategy: Literal["hive", "directory"] | None = None,
    name: str | None = None,
    description: str | None = None,
    configuration: Mapping[str, str | None] | None = None,
    storage_options: dict[str, str] | None = None,
    *args: Any,
    collect_stats: bool = True,
    commit_properties: CommitProperties | None = None,
    post_commithook_properties: PostCommitHookProperties | None = None,
) -> None:
    """Makes a table of the Parquet files in a folder, which stay as they are.

    Args:
        uri: The folder.
        mode: What to do if it is a table already: fail, or nothing.
        partition_by: The name and type of each level of folders. Without it they are worked out
            from folders named as in `year=2025`.
        partition_strategy: "hive" for such folders, or "directory" for those named as in `2025`.
        collect_stats: Whether to log each file's bounds, by which later reads skip files.

    The other arguments are those of `write_deltalake`.
    """
    settings = commit_settings(commit_properties, post_commithook_properties, args)
    ignores = choose("mode", mode, {"error": False, "ignore": True}, ValueError)
    strategies = {None: False, "hive": False, "directory": True}
    is_bare = choose("partition_strategy", partition_strategy, strategies, ValueError)
    columns = None
    if partition_by is not None:
        columns = [
            {"name": field.name, "type": field.type.type, "nullable": field.nullable}
            for field in Schema.from_json(schema_json(partition_by)).fields
        ]
    table = Table(uri, storage_options)
    if table.exists():
        if ignores:
            return
        raise DeltaError(f"{table.location} is a Delta table already. Open it with DeltaTable.")
    commit = table.convert(
        settings,
        partition_by=columns,
        bare_folder_names=is_bare,
        collect_statistics=collect_stats,
        properties=table_properties(configuration),
        name=name,
        comment=description,
    )
    report(commit, settings)
