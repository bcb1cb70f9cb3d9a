"""Rewriting files, so that they are read faster."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from fluvial import _metrics, _sql_text
from fluvial._errors import refuse_if_given
from fluvial._settings import Settings, commit_settings, resources
from fluvial._sql_text import FilterConjunctionType
from fluvial.exceptions import DeltaError

if TYPE_CHECKING:
    from fluvial.table import DeltaTable
    from fluvial.transaction import CommitProperties, PostCommitHookProperties
    from fluvial.writer.properties import WriterProperties


class TableOptimizer:
    """What `DeltaTable.optimize` offers. It changes no row, and never conflicts with appends."""

    def __init__(self, table: DeltaTable) -> None:
        self.table = table

    def compact(
        self,
        partition_filters: FilterConjunctionType | None = None,
        target_size: int | None = None,
        max_concurrent_tasks: int | None = None,
        max_spill_size: int | None = None,
        max_temp_directory_size: int | None = None,
        min_commit_interval: int | timedelta | None = None,
        writer_properties: WriterProperties | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> dict[str, Any]:
        """Joins small files in one commit, and returns its metrics.

        Args:
            partition_filters: Tuples such as `("year", "=", 2025)`, which choose the partitions.
            target_size: The bytes of a file, in place of `delta.targetFileSize`.
            max_concurrent_tasks: The threads. By default, one for each core.
            max_spill_size: The bytes of memory for rows, beyond which they go to disk.
            max_temp_directory_size: Not supported.
            min_commit_interval: Not supported.
        """
        settings = commit_settings(
            commit_properties, post_commithook_properties, args, writer=writer_properties
        ) | resources(max_concurrent_tasks, max_spill_size, max_temp_directory_size)
        return self._run([], partition_filters, target_size, min_commit_interval, settings)

    def z_order(
        self,
        columns: Iterable[str],
        partition_filters: FilterConjunctionType | None = None,
        target_size: int | None = None,
        max_concurrent_tasks: int | None = None,
        max_spill_size: int | None = None,
        max_temp_directory_size: int | None = None,
        min_commit_interval: int | timedelta | None = None,
        writer_properties: WriterProperties | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> dict[str, Any]:
        """As `compact`, and brings rows together that are near in all of `columns`."""
        names = _sql_text.names(columns)
        if not names:
            raise DeltaError("there is no column to order by. Give at least one.")
        settings = commit_settings(
            commit_properties, post_commithook_properties, args, writer=writer_properties
        ) | resources(max_concurrent_tasks, max_spill_size, max_temp_directory_size)
        return self._run(names, partition_filters, target_size, min_commit_interval, settings)

    def _run(
        self,
        columns: list[str],
        filters: FilterConjunctionType | None,
        target_size: int | None,
        interval: object,
        settings: Settings,
    ) -> dict[str, Any]:
        refuse_if_given(
            "For several commits, call it for each of partitions().", min_commit_interval=interval
        )
        handle = self.table._handle
        loaded = handle.loaded
        commit = loaded.table.optimize(
            loaded.base(settings),
            where=loaded.condition(filters),
            zorder_by=[_sql_text.column_reference(name, loaded.schema) for name in columns],
            target_file_bytes=target_size,
        )
        return _metrics.of_optimize(handle.follow(commit, settings), is_z_order=bool(columns))
