"""A Delta table at one version."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

from fluvial import _display, _metrics, _native, _sql_text
from fluvial._alter import TableAlterer
from fluvial._capsules import SchemaExportable
from fluvial._definition import Metadata, ProtocolVersions, TableFeatures, TableProperty
from fluvial._errors import choose, pass_on, warn
from fluvial._handle import Handle, Table, Version, millis_of, report, schema_json
from fluvial._input import Data
from fluvial._merge import TableMerger
from fluvial._naming import Location, Named
from fluvial._optimize import TableOptimizer
from fluvial._reading import TableReading
from fluvial._settings import IF_EXISTS, WRITE_MODES, commit_settings, resources, table_properties
from fluvial._sql_text import FilterConjunctionType, FilterDNFType, FilterLiteralType, FilterType
from fluvial.transaction import AddAction, RemoveAction, _file_changes

if TYPE_CHECKING:
    from fluvial.transaction import CommitProperties, PostCommitHookProperties
    from fluvial.writer.properties import WriterProperties

__all__ = [
    "DeltaTable",
    "FilePruningPredicateType",
    "FilterConjunctionType",
    "FilterDNFType",
    "FilterLiteralType",
    "FilterType",
    "Metadata",
    "PartitionFilterType",
    "ProtocolVersions",
    "TableAlterer",
    "TableFeatures",
    "TableMerger",
    "TableOptimizer",
    "TableProperty",
]

FilePruningPredicateType: TypeAlias = FilterType | str
PartitionFilterType: TypeAlias = FilterConjunctionType

_MILLIS_PER_HOUR = 3_600_000


def _snapshot_at(table: _native.Table, version: Any) -> _native.Snapshot:
    if isinstance(version, Integral) and not isinstance(version, bool):
        return table.at_version(int(version))
    millis = millis_of(version)
    # The engine refuses a time in the future, where `deltalake` takes the newest version.
    return table.latest() if millis > time.time() * 1000 else table.at_millis(millis)


class DeltaTable(TableReading):
    """A table, as it was at the version that has been loaded.

    Reads see that version until `update_incremental` or `load_as_version`. A change is worked out
    on it, commits after whatever came since unless that conflicts, and loads the new version.
    Threads may share a table, and it pickles as its location and version.

    Conditions and values are SQL, such as "price > 5 AND city = 'Oslo'". `writer_properties`,
    `commit_properties` and `post_commithook_properties` are those of `write_deltalake`.
    """

    def __init__(
        self,
        table_uri: Location,
        version: int | None = None,
        storage_options: dict[str, str] | None = None,
        without_files: bool = False,
        log_buffer_size: int | None = None,
        skip_stats: bool = False,
    ) -> None:
        """Loads the newest version of the table in a folder, or that `version`.

        The last three arguments have no effect, as in `deltalake`, and warn of it.
        """
        if without_files or skip_stats or log_buffer_size is not None:
            warn(
                "without_files, log_buffer_size and skip_stats have no effect. Leave them out.",
                DeprecationWarning,
            )
        table = Table(table_uri, storage_options)
        snapshot = table.latest() if version is None else _snapshot_at(table, version)
        self._handle = Handle(Version(table, snapshot))
        pass_on(snapshot.notices())

    @staticmethod
    def is_deltatable(table_uri: Location, storage_options: dict[str, str] | None = None) -> bool:
        """Whether the folder has a table's log."""
        return Table(table_uri, storage_options).exists()

    @classmethod
    def create(
        cls,
        table_uri: Location,
        schema: SchemaExportable,
        mode: Literal["error", "append", "overwrite", "ignore"] = "error",
        partition_by: list[str] | str | None = None,
        name: str | None = None,
        description: str | None = None,
        configuration: Mapping[str, str | None] | None = None,
        storage_options: dict[str, str] | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
        raise_if_key_not_exists: bool = True,
    ) -> Self:
        """Makes a table without rows, from a `Schema` or an Arrow schema.

        If there is one, "overwrite" replaces it in a new version, "ignore" opens it, and the other
        modes fail. Properties that are not Delta's own need `raise_if_key_not_exists=False`.
        """
        settings = commit_settings(commit_properties, post_commithook_properties, args)
        table = Table(table_uri, storage_options)
        commit = table.create(
            settings,
            if_exists=choose("mode", mode, IF_EXISTS | {"append": IF_EXISTS["error"]}),
            schema_json=schema_json(schema),
            partition_by=_sql_text.names(partition_by or []),
            properties=table_properties(configuration, only_delta_keys=raise_if_key_not_exists),
            name=name,
            comment=description,
        )
        report(commit, settings)
        return cls._made_by(table, commit)

    @classmethod
    def _made_by(cls, table: Table, commit: _native.Commit) -> Self:
        """Asks the store nothing, since its failure would pass for one of the commit."""
        return cls._at(table, table.just_committed(commit))

    @classmethod
    def _at(cls, table: Table, snapshot: _native.Snapshot) -> Self:
        made = object.__new__(cls)
        made._handle = Handle(Version(table, snapshot))
        return made

    def load_as_version(self, version: int | str | datetime) -> None:
        """Loads a version, by its number or as the newest at a time. Without a zone that is UTC."""
        self._handle.load(_snapshot_at(self._handle.loaded.table, version))

    def update_incremental(self) -> None:
        """Loads the newest version, reading only the commits that are new."""
        self._handle.load(self._handle.loaded.table.latest())

    @property
    def alter(self) -> TableAlterer:
        """Changes columns, constraints, properties and features."""
        return TableAlterer(self)

    @property
    def optimize(self) -> TableOptimizer:
        """Joins small files, or orders rows."""
        return TableOptimizer(self)

    def delete(
        self,
        predicate: str | None = None,
        writer_properties: WriterProperties | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> dict[str, Any]:
        """Deletes the rows for which `predicate` is true, or all, and returns the metrics."""
        settings = commit_settings(
            commit_properties, post_commithook_properties, args, writer=writer_properties
        )
        handle, loaded = self._handle, self._handle.loaded
        commit = loaded.table.delete(loaded.base(settings), where=_sql_text.condition(predicate))
        return _metrics.of_delete(handle.follow(commit, settings))

    def update(
        self,
        updates: dict[str, str] | None = None,
        new_values: dict[str, Any] | None = None,
        predicate: str | None = None,
        writer_properties: WriterProperties | None = None,
        error_on_type_mismatch: bool = True,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> dict[str, Any]:
        """Sets columns of the rows for which `predicate` is true, or all, and returns the metrics.

        Args:
            updates: SQL expressions by column, or by field as in "address.city".
            new_values: Instead of those: Python values.
            error_on_type_mismatch: If false, a value that does not fit its column becomes null.
        """
        if updates is not None and new_values is None:
            values = {column: _sql_text.expression(text) for column, text in updates.items()}
        elif new_values is not None and updates is None:
            values = {column: _sql_text.literal(value) for column, value in new_values.items()}
        else:
            raise ValueError("an update needs either updates or new_values. Give one of them.")
        settings = commit_settings(
            commit_properties, post_commithook_properties, args, writer=writer_properties
        )
        handle, loaded = self._handle, self._handle.loaded
        commit = loaded.table.update(
            loaded.base(settings),
            set=_sql_text.assignments(values, loaded.schema),
            where=_sql_text.condition(predicate),
            null_on_failed_cast=not error_on_type_mismatch,
        )
        return _metrics.renamed(handle.follow(commit, settings), _metrics.UPDATE)

    def merge(
        self,
        source: Data,
        predicate: str,
        source_alias: str | None = None,
        target_alias: str | None = None,
        merge_schema: bool = False,
        error_on_type_mismatch: bool = True,
        writer_properties: WriterProperties | None = None,
        streamed_exec: bool = True,
        max_spill_size: int | None = None,
        max_temp_directory_size: int | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> TableMerger:
        """Starts a merge. Add clauses to the result, and then call its `execute`.

        Args:
            source: Rows, of any kind that `write_deltalake` takes.
            predicate: When a source row matches a target row, as in "s.id = t.id".
            source_alias: The source's name in the SQL. By default, "source".
            target_alias: The table's. By default, "target".
            merge_schema: Adds the columns that the clauses set and the table lacks.
            error_on_type_mismatch: If false, a value that does not fit its column becomes null.
            streamed_exec: Either way the source is read once, and in full before the table.
            max_spill_size: The bytes of memory for rows, beyond which they go to disk.
            max_temp_directory_size: Not supported.
        """
        settings = commit_settings(
            commit_properties, post_commithook_properties, args, writer=writer_properties
        ) | resources(None, max_spill_size, max_temp_directory_size)
        options = {
            "on": _sql_text.expression(predicate),
            "source_alias": source_alias,
            "target_alias": target_alias,
            "evolve_schema": merge_schema,
            "null_on_failed_cast": not error_on_type_mismatch,
            "allow_missing_columns": True,
            "convert_values": True,
        }
        loaded = self._handle.loaded
        return TableMerger(self._handle, loaded, source, loaded.base(settings), options)

    def restore(
        self,
        target: int | datetime | str,
        *,
        ignore_missing_files: bool = False,
        protocol_downgrade_allowed: bool = False,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> dict[str, Any]:
        """Commits the rows, columns and properties of an older version, and returns the metrics.

        Args:
            target: The version's number, or a time at which it was the newest.
            ignore_missing_files: Leaves out the files that have been vacuumed, instead of failing.
            protocol_downgrade_allowed: The protocol is never lowered, so this is refused where it
                would make a difference.
        """
        settings = commit_settings(commit_properties, post_commithook_properties)
        handle, loaded = self._handle, self._handle.loaded
        wanted = _snapshot_at(loaded.table, target)
        if protocol_downgrade_allowed and wanted.protocol_json() != loaded.snapshot.protocol_json():
            raise NotImplementedError(
                "Fluvial cannot honour protocol_downgrade_allowed, since later versions need their "
                "features. Restore without it, then use ALTER TABLE ... DROP FEATURE."
            )
        commit = loaded.table.restore(
            loaded.base(settings), version=wanted.version, ignore_missing_files=ignore_missing_files
        )
        return _metrics.renamed(handle.follow(commit, settings), _metrics.RESTORE)

    def vacuum(
        self,
        retention_hours: float | None = None,
        dry_run: bool = True,
        enforce_retention_duration: bool = True,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
        full: bool = False,
        keep_versions: list[int] | None = None,
    ) -> list[str]:
        """Deletes the files that no version within the retention needs, and returns their paths.

        Args:
            retention_hours: In place of `delta.deletedFileRetentionDuration`, which is 7 days by
                default.
            dry_run: Only lists the files.
            enforce_retention_duration: If false, allows a retention below the table's. Running
                readers and writers may then lose their files.
            full: Also deletes old files that the log does not mention.
            keep_versions: Their files stay, however old.
        """
        if retention_hours is not None and retention_hours < 0:
            raise ValueError(f"retention_hours is {retention_hours}. Give 0 or more.")
        table = self._handle.loaded.table
        is_newest = table.latest().version == self.version()
        result = table.vacuum(
            commit_settings(commit_properties, post_commithook_properties, args),
            dry_run=dry_run,
            retention=None
            if retention_hours is None
            else round(retention_hours * _MILLIS_PER_HOUR),
            force=not enforce_retention_duration,
            unlisted_files=full,
            keep_versions=keep_versions,
        )
        if is_newest and not dry_run:
            self._handle.advance(table.latest())
        pass_on(result.notices())
        return result.files()

    def repair(
        self,
        dry_run: bool = False,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> dict[str, Any]:
        """Takes the data files that are missing out of the table, and lists them as removed."""
        settings = commit_settings(commit_properties, post_commithook_properties, args)
        handle, loaded = self._handle, self._handle.loaded
        result = loaded.table.repair(loaded.base(settings), dry_run=dry_run)
        handle.follow(result.commit, {} if dry_run else settings)
        return {"dry_run": dry_run, "files_removed": result.files()}

    def verify(self, *, read_data: bool = True) -> dict[str, Any]:
        """Checks the log, its checkpoints and the newest version's files.

        Damage is its result, not an error: `problems` is empty for a sound table, and otherwise has
        the `location`, `message` and `code` of each. `num_commits`, `num_checkpoints` and
        `num_data_files` say how much was checked. Without `read_data`, files are only looked for.
        """
        return self._handle.loaded.table.verify(read_data=read_data)

    def rebuild_log(self, *, adopt_newer: bool = False) -> dict[str, int]:
        """Writes the files of a managed table's `_delta_log` that differ from the catalog's copy.

        `adopt_newer` first takes in the commits that only storage has. The result has the newest
        `version`, and the `num_files` that were written.
        """
        version, files = self._handle.loaded.table.rebuild_log(adopt_newer)
        return {"version": version, "num_files": files}

    def clone(
        self,
        target_uri: Location,
        *,
        mode: Literal["error", "overwrite", "ignore"] = "error",
        configuration: Mapping[str, str | None] | None = None,
        storage_options: dict[str, str] | None = None,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> DeltaTable:
        """Makes a table of the loaded version that refers to its data files, and copies none.

        The two then change apart, but a vacuum of this table may delete files of the clone. `mode`
        is as for `create`, and `configuration` is set on top of this table's. Without
        `storage_options` the clone has this table's.
        """
        if storage_options is None and not isinstance(target_uri, Named):
            storage_options = self._handle.loaded.table.storage_options
        settings = commit_settings(commit_properties, post_commithook_properties)
        target = Table(target_uri, storage_options)
        commit = target.clone_from(
            self._handle.loaded.snapshot,
            settings,
            if_exists=choose("mode", mode, IF_EXISTS),
            properties=table_properties(configuration),
        )
        report(commit, settings)
        return DeltaTable._made_by(target, commit)

    def create_write_transaction(
        self,
        actions: Sequence[AddAction | RemoveAction],
        mode: str,
        schema: SchemaExportable,
        partition_by: list[str] | str | None = None,
        partition_filters: FilterType | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Commits Parquet files that are in the table's folder already, without reading their rows.

        The mode "overwrite" also removes the table's files, or those of `partition_filters`.
        `schema` and `partition_by` are those of the new files.
        """
        settings = commit_settings(commit_properties, post_commithook_properties, args)
        handle, loaded = self._handle, self._handle.loaded
        partitioning = loaded.metadata["partitionColumns"] if partition_by is None else partition_by
        commit = loaded.table.commit_files(
            loaded.base(settings),
            files=_file_changes(actions),
            mode=choose("mode", mode, WRITE_MODES),
            replace_where=loaded.condition(partition_filters),
            table={
                "schema_json": schema_json(schema),
                "partition_by": _sql_text.names(partitioning),
            },
        )
        handle.follow(commit, settings)

    def create_checkpoint(self) -> None:
        """Writes a checkpoint of the loaded version."""
        self._handle.loaded.snapshot.checkpoint()

    def compact_logs(self, starting_version: int, ending_version: int) -> None:
        """Writes one log file that readers can take in place of these commits, both included."""
        self._handle.loaded.table.compact_log(starting_version, ending_version)

    def cleanup_metadata(self) -> None:
        """Deletes the log files that have outlived `delta.logRetentionDuration`."""
        self._handle.loaded.table.clean_log()

    def generate(self) -> None:
        """Lists the newest version's files in `_symlink_format_manifest`, for Presto and Athena."""
        self._handle.loaded.table.generate_manifests()

    def __copy__(self) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), _handle=Handle(self._handle.loaded))
        return copy

    # Other libraries make a path of what they do not know. It must be this table's.
    def __fspath__(self) -> str:
        return self._handle.loaded.table.spelling

    def __str__(self) -> str:
        return self.__fspath__()

    def __repr__(self) -> str:
        loaded = self._handle.loaded
        return f"DeltaTable({loaded.table.spelling!r}, version={loaded.number})"

    def _repr_html_(self) -> str:
        return _display.html_of(self._handle.loaded)
