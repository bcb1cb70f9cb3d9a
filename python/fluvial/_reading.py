"""The half of DeltaTable that reads the loaded version."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

import arro3.core

from fluvial import _sql_text
from fluvial._definition import Metadata, ProtocolVersions
from fluvial._errors import choose, refuse_if_given, require_package
from fluvial._handle import Handle, millis_of
from fluvial._reader import RecordBatchReader
from fluvial._sql_text import FilterType
from fluvial.schema import Schema

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow
    import pyarrow.dataset

_OWN_READER = "Fluvial reads the files itself, so leave it out."


def _one_filter(old: FilterType | None, new: FilterType | str | None) -> FilterType | str | None:
    if old is not None and new is not None:
        raise ValueError("the files are chosen twice. Give only file_pruning_predicate.")
    return new if old is None else old


class TableReading:
    _handle: Handle

    @property
    def table_uri(self) -> str:
        """The table's folder as a URI, with a slash at the end."""
        return self._handle.loaded.table.uri.rstrip("/") + "/"

    def version(self) -> int:
        """The number of the loaded version."""
        return self._handle.loaded.number

    def schema(self) -> Schema:
        """The columns."""
        return Schema.from_json(self._handle.loaded.metadata["schemaString"])

    def metadata(self) -> Metadata:
        """The id, name, description, partitioning and properties."""
        stored = self._handle.loaded.metadata
        return Metadata(
            stored["id"],
            stored.get("name"),
            stored.get("description"),
            list(stored["partitionColumns"]),
            stored.get("createdTime"),
            dict(stored["configuration"]),
        )

    def protocol(self) -> ProtocolVersions:
        """What an engine must support to use the table."""
        stored = json.loads(self._handle.loaded.snapshot.protocol_json())
        return ProtocolVersions(
            stored["minReaderVersion"],
            stored["minWriterVersion"],
            stored.get("writerFeatures") or None,
            stored.get("readerFeatures") or None,
        )

    def history(self, limit: int | None = None) -> Iterator[dict[str, Any]]:
        """The commits that the log has now, newest first, read as they are asked for.

        Each has its `version`, and the `timestamp`, in milliseconds, that time travel goes by.
        """
        if limit is not None and limit < 0:
            raise ValueError(f"the limit is {limit}. Give 0 or more.")
        texts = iter(self._handle.loaded.snapshot.commit_infos().next, None)
        return (json.loads(text) for text in islice(texts, limit))

    def transaction_version(self, app_id: str) -> int | None:
        """The version that this application last committed, if any."""
        return self._handle.loaded.snapshot.app_version(app_id)

    def count(self) -> int:
        """The rows, by the log alone: those of a file without statistics are not counted."""
        return self._handle.loaded.snapshot.count()

    def file_uris(
        self,
        partition_filters: FilterType | None = None,
        *,
        file_pruning_predicate: FilterType | str | None = None,
    ) -> list[str]:
        """The data files, as absolute paths.

        Args:
            partition_filters: The older name of the next.
            file_pruning_predicate: Leaves out the files that, by their partition values and
                statistics, hold no row for which it is true. It is a SQL condition, a list of
                tuples such as `("year", ">=", 2025)` that must all hold, or a list of such lists
                of which one must. The operators are =, !=, <, <=, >, >=, in and not in. None, and
                for a partition column "", stands for null.
        """
        loaded = self._handle.loaded
        condition = loaded.condition(_one_filter(partition_filters, file_pruning_predicate))
        return loaded.snapshot.files(condition).locations()

    def partitions(
        self,
        partition_filters: FilterType | None = None,
        *,
        file_pruning_predicate: FilterType | str | None = None,
    ) -> list[dict[str, str]]:
        """The partitions of `file_uris`, each as its values' texts by column. Null is None."""
        loaded = self._handle.loaded
        condition = loaded.condition(_one_filter(partition_filters, file_pruning_predicate))
        return loaded.snapshot.files(condition).partitions()

    def get_add_actions(self, flatten: bool = False) -> arro3.core.Table:
        """One row for each data file: its path, size, time, statistics and partition values.

        With `flatten` each field of a struct is a column, as in "min.price".
        """
        return RecordBatchReader(self._handle.loaded.snapshot.add_actions(flatten)).read_all()

    def deletion_vectors(self) -> RecordBatchReader:
        """The `filepath` of each file with deleted rows, and a `selection_vector` of those kept."""
        return RecordBatchReader(self._handle.loaded.snapshot.deletion_vectors())

    def scan(
        self, columns: list[str] | None = None, predicate: str | None = None
    ) -> RecordBatchReader:
        """These columns of the rows for which a SQL condition is true, lazily."""
        files = self._handle.loaded.snapshot.files()
        return RecordBatchReader(files.scan(columns=columns, filter=_sql_text.condition(predicate)))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scan().__arrow_c_stream__()

    def load_cdf(
        self,
        starting_version: int = 0,
        ending_version: int | None = None,
        starting_timestamp: str | datetime | None = None,
        ending_timestamp: str | datetime | None = None,
        columns: list[str] | None = None,
        predicate: str | None = None,
        allow_out_of_range: bool = False,
    ) -> RecordBatchReader:
        """The change feed, lazily: rows with `_change_type`, `_commit_version` and its time.

        Each end of the range is a version or a time, and is included. It needs the property
        `delta.enableChangeDataFeed`. With `allow_out_of_range`, a range that lies outside the
        history is empty and no error. `columns` and `predicate` are as for `scan`.
        """
        table = self._handle.loaded.table
        if ending_version is not None and not allow_out_of_range:
            ending_version = min(ending_version, max(table.latest().version, starting_version))
        starts_at_time = starting_timestamp is not None
        versions = {
            "from_version": None if starts_at_time and not starting_version else starting_version,
            "to_version": ending_version,
            "from_timestamp": None if starting_timestamp is None else millis_of(starting_timestamp),
            "to_timestamp": None if ending_timestamp is None else millis_of(ending_timestamp),
            "allow_out_of_range": allow_out_of_range,
        }
        return RecordBatchReader(
            table.changes(versions, columns=columns, filter=_sql_text.condition(predicate))
        )

    def to_polars(self) -> polars.LazyFrame:
        """The table as a LazyFrame, whose queries read only the columns and files they need."""
        require_package("polars", "to_polars")
        from fluvial._polars import lazy_frame

        return lazy_frame(self._handle.loaded)

    def to_pyarrow_dataset(
        self,
        partitions: FilterType | None = None,
        filesystem: Any = None,
        parquet_read_options: Any = None,
        schema: pyarrow.Schema | None = None,
        as_large_types: bool = False,
        file_pruning_predicate: FilterType | str | None = None,
    ) -> pyarrow.dataset.Dataset:
        """The table as a dataset, whose scans read only the columns and files that they need.

        DuckDB queries it by its variable's name.

        Args:
            partitions: The older name of `file_pruning_predicate`.
            filesystem: Not supported.
            parquet_read_options: Not supported.
            schema: Columns and types to cast to. A column that the table lacks is null.
            as_large_types: Without `schema`: gives strings, binaries and lists 64-bit offsets.
            file_pruning_predicate: Chooses whole files, as for `file_uris`.
        """
        refuse_if_given(
            _OWN_READER, filesystem=filesystem, parquet_read_options=parquet_read_options
        )
        require_package("pyarrow", "to_pyarrow_dataset")
        from fluvial._arrow_scan import Source
        from fluvial._dataset import DeltaDataset

        loaded = self._handle.loaded
        condition = loaded.condition(_one_filter(partitions, file_pruning_predicate))
        if schema is None and as_large_types:
            schema = loaded.schema.to_arrow(as_large_types=True)
        return DeltaDataset(Source(loaded, condition, schema))

    def to_pyarrow_table(
        self,
        partitions: FilterType | None = None,
        columns: list[str] | None = None,
        filesystem: Any = None,
        filters: str | FilterType | pyarrow.dataset.Expression | None = None,
        engine: Literal["pyarrow", "datafusion"] = "pyarrow",
    ) -> pyarrow.Table:
        """The rows, in memory.

        Args:
            partitions: Chooses whole files, as for `file_uris`.
            columns: In the order wanted.
            filesystem: Not supported.
            filters: The rows to keep: a SQL condition, tuples as for `file_uris`, or a pyarrow
                expression.
            engine: Fluvial reads the table either way. This says whose rules tuple filters follow:
                pyarrow's, where "not in" keeps nulls, or SQL's.
        """
        refuse_if_given(_OWN_READER, filesystem=filesystem)
        uses_sql = choose("engine", engine, {"pyarrow": False, "datafusion": True}, ValueError)
        require_package("pyarrow", "this call")
        from fluvial._arrow_scan import read_table

        loaded = self._handle.loaded
        return read_table(loaded, loaded.condition(partitions), columns, filters, uses_sql)

    def to_pandas(
        self,
        partitions: FilterType | None = None,
        columns: list[str] | None = None,
        filesystem: Any = None,
        filters: str | FilterType | pyarrow.dataset.Expression | None = None,
        types_mapper: Callable[[pyarrow.DataType], Any] | None = None,
        engine: Literal["pyarrow", "datafusion"] = "pyarrow",
    ) -> pandas.DataFrame:
        """`to_pyarrow_table` as a frame. `types_mapper` chooses a dtype for an Arrow type."""
        require_package("pandas", "to_pandas")
        table = self.to_pyarrow_table(partitions, columns, filesystem, filters, engine)
        return table.to_pandas(types_mapper=types_mapper)
