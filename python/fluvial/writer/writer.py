"""Writing rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from fluvial import _sql_text
from fluvial._errors import choose
from fluvial._handle import Table, Version, report
from fluvial._input import Data, parts_of
from fluvial._naming import Location
from fluvial._settings import SCHEMA_MODES, WRITE_MODES, commit_settings, table_properties
from fluvial.table import DeltaTable

if TYPE_CHECKING:
    from fluvial.transaction import CommitProperties, PostCommitHookProperties
    from fluvial.writer.properties import WriterProperties

__all__ = ["write_deltalake"]


def _write_options(
    mode: str,
    schema_mode: str | None,
    partition_by: list[str] | str | None,
    predicate: str | None,
    configuration: Mapping[str, str | None] | None,
) -> dict[str, object]:
    return {
        "mode": choose("mode", mode, WRITE_MODES),
        "schema_mode": choose("schema_mode", schema_mode, SCHEMA_MODES),
        "partition_by": None if partition_by is None else _sql_text.names(partition_by),
        "replace_where": _sql_text.condition(predicate),
        "properties": table_properties(configuration),
        "require_all_columns": True,
        "convert_values": True,
        "keep_field_metadata": True,
    }


def write_deltalake(
    table_or_uri: Location | DeltaTable,
    data: Data,
    *,
    partition_by: list[str] | str | None = None,
    mode: Literal["error", "append", "overwrite", "ignore"] = "error",
    name: str | None = None,
    description: str | None = None,
    configuration: Mapping[str, str | None] | None = None,
    schema_mode: Literal["merge", "overwrite"] | None = None,
    storage_options: dict[str, str] | None = None,
    predicate: str | None = None,
    target_file_size: int | None = None,
    writer_properties: WriterProperties | None = None,
    commit_properties: CommitProperties | None = None,
    post_commithook_properties: PostCommitHookProperties | None = None,
) -> None:
    """Writes rows to a table in one commit, creating the table if there is none.

    Args:
        table_or_uri: The table's folder, or a DeltaTable, which moves on to the new version.
        data: A pandas frame, a Polars LazyFrame, anything with the Arrow PyCapsule interface, or
            an iterable of such. A lazy source is read as it is written, in bounded memory.
        partition_by: The partition columns of a new table, or new ones with an overwritten schema.
        mode: What to do if the table exists: fail, add the rows, replace its rows, or nothing.
        name: The table's name.
        description: The table's description.
        configuration: Table properties to set. See `TableProperty`.
        schema_mode: "merge" adds new columns and allows missing ones. "overwrite", together with
            that mode, replaces the schema. Otherwise the rows must have the table's columns.
        storage_options: How to reach S3, Azure or HDFS. A DeltaTable keeps its own.
        predicate: With the mode "overwrite": replaces only the rows for which this SQL condition
            is true, as it must be for every new row.
        target_file_size: The bytes at which a file ends, in place of `delta.targetFileSize`.
        writer_properties: How the Parquet files are encoded.
        commit_properties: Metadata, retries and application versions.
        post_commithook_properties: Checkpoints and log cleanup.
    """
    settings = commit_settings(
        commit_properties, post_commithook_properties, writer=writer_properties
    )
    handle = loaded = None
    if isinstance(table_or_uri, DeltaTable):
        handle = table_or_uri._handle
        loaded = handle.loaded
        table = loaded.table
        table.warn_of_other(storage_options)
    else:
        table = Table(table_or_uri, storage_options)
    if schema_mode == "overwrite" and partition_by is None and table.exists():
        # The engine would drop the partitioning with the schema.
        loaded = loaded or Version(table, table.latest())
        partition_by = loaded.metadata["partitionColumns"]
    options = _write_options(mode, schema_mode, partition_by, predicate, configuration) | {
        "target_file_bytes": target_file_size,
        "name": name,
        "comment": description,
    }
    commit = table.write(parts_of(data), loaded.base(settings) if loaded else settings, **options)
    if handle:
        handle.follow(commit, settings)
    else:
        report(commit, settings)
