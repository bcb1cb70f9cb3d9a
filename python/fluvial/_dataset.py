"""A table as a pyarrow dataset.

Its Python methods, which DuckDB and Polars call too, scan with the engine. pyarrow's C++ code, as
in `join`, passes those by and reads the dataset's files. So each data file is also offered as an
Arrow file, which is made of the file's live rows when it is opened.
"""

import atexit
import math
import operator
import os
import sys
import threading
import time
from collections.abc import Iterator
from functools import reduce
from typing import Any

import pyarrow
import pyarrow.dataset
import pyarrow.fs

from fluvial._arrow_scan import Scanner, Source
from fluvial._reader import batches_of

_QUIET_SECONDS = 0.2
_PATIENCE_SECONDS = 10


class _Openings:
    """pyarrow's threads read ahead after their scan is left, and Python must not end under them."""

    def __init__(self) -> None:
        self._threads: set[int] = set()
        self._last_end = -_QUIET_SECONDS
        atexit.register(self._wait)
        os.register_at_fork(after_in_child=self._threads.clear)

    def __enter__(self) -> None:
        self._threads.add(threading.get_ident())

    def __exit__(self, *exception: object) -> None:
        self._last_end = time.monotonic()
        self._threads.discard(threading.get_ident())

    def _wait(self) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (now := time.monotonic()) < deadline:
            if not self._threads and now > self._last_end + _QUIET_SECONDS:
                return
            time.sleep(_QUIET_SECONDS / 10)


_OPENINGS = _Openings()


def _partition_expressions(source: Source) -> Iterator[Any]:
    """What is true for all rows of each file, by which pyarrow chooses fragments."""
    uncast = {field.name for field in source.uncast_columns().fields}
    known: dict[tuple[Any, ...], Any] = {}
    for batch in map(pyarrow.record_batch, batches_of(source.files.partition_values())):
        columns = {name: batch.column(name) for name in batch.schema.names if name in uncast}
        for row in range(batch.num_rows):
            values = tuple(column[row] for column in columns.values())
            if values not in known:
                terms = [
                    pyarrow.dataset.field(name) == value.cast(source.schema.field(name).type)
                    if value.is_valid
                    else pyarrow.dataset.field(name).is_null()
                    for name, value in zip(columns, values, strict=True)
                    if not (
                        pyarrow.types.is_floating(value.type)
                        and value.is_valid
                        and math.isnan(value.as_py())
                    )
                ]
                known[values] = reduce(operator.and_, terms) if terms else None
            yield known[values]


class _FilesAsArrow(pyarrow.fs.FileSystemHandler):  # type: ignore[misc]
    def __init__(self, source: Source) -> None:
        self._source = source
        folder = source.version.table.location + "/"
        paths = (location.removeprefix(folder) for location in source.files.locations())
        self.index_by_path = {path: index for index, path in enumerate(paths)}

    def __reduce__(self) -> tuple[Any, ...]:
        return _FilesAsArrow, (self._source,)

    def get_type_name(self) -> str:
        return "fluvial"

    def normalize_path(self, path: str) -> str:
        return path

    def get_file_info(self, paths: list[str]) -> list[pyarrow.fs.FileInfo]:
        kinds = {True: pyarrow.fs.FileType.File, False: pyarrow.fs.FileType.NotFound}
        return [pyarrow.fs.FileInfo(path, kinds[path in self.index_by_path]) for path in paths]

    def open_input_file(self, path: str) -> pyarrow.NativeFile:
        source = self._source
        file = pyarrow.BufferOutputStream()
        with _OPENINGS, pyarrow.ipc.new_file(file, source.schema) as writer:
            for batch in batches_of(source.files.scan_file(self.index_by_path[path])):
                writer.write_batch(source.conform(pyarrow.record_batch(batch), source.schema))
        return pyarrow.BufferReader(file.getvalue())

    open_input_stream = open_input_file

    def _refuse(self, *arguments: object, **options: object) -> None:
        raise NotImplementedError("a table's dataset can only be read. Change it as a DeltaTable.")

    get_file_info_selector = create_dir = delete_dir = delete_dir_contents = _refuse
    delete_root_dir_contents = delete_file = move = copy_file = _refuse
    open_output_stream = open_append_stream = _refuse


class DeltaDataset(pyarrow.dataset.FileSystemDataset):  # type: ignore[misc]
    """One version of a Delta table."""

    def __init__(self, source: Source) -> None:
        handler = _FilesAsArrow(source)
        filesystem = pyarrow.fs.PyFileSystem(handler)
        arrow = pyarrow.dataset.IpcFileFormat()
        fragments = [
            arrow.make_fragment(path, filesystem, partition)
            for path, partition in zip(
                handler.index_by_path, _partition_expressions(source), strict=True
            )
        ]
        super().__init__(fragments, source.schema, arrow, filesystem)
        self._source = source
        self._filter: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self._source, self._filter)

    def _and_own_filter(self, filter: Any) -> Any:
        if self._filter is None or filter is None:
            return self._filter if filter is None else filter
        return self._filter & filter

    def filter(self, expression: Any) -> "DeltaDataset":
        narrowed: DeltaDataset = super().filter(expression)
        narrowed._source = self._source
        narrowed._filter = self._and_own_filter(expression)
        return narrowed

    def _scan(
        self, columns: Any = None, filter: Any = None, *arguments: Any, **options: Any
    ) -> Scanner:
        return Scanner(self._source, columns, self._and_own_filter(filter), *arguments, **options)

    def scanner(self, *arguments: Any, **options: Any) -> Any:
        own = self._scan(*arguments, **options)
        # Its write_dataset takes only its own class, which as a stream can be read only once.
        is_for_pyarrow = sys._getframe(1).f_globals.get("__name__") == "pyarrow.dataset"
        return pyarrow.dataset.Scanner.from_batches(own.to_reader()) if is_for_pyarrow else own

    def to_batches(self, *arguments: Any, **options: Any) -> Iterator[pyarrow.RecordBatch]:
        return self._scan(*arguments, **options).to_batches()

    def to_table(self, *arguments: Any, **options: Any) -> pyarrow.Table:
        return self._scan(*arguments, **options).to_table()

    def count_rows(self, *arguments: Any, **options: Any) -> int:
        return self._scan([], *arguments, **options).count_rows()

    def head(self, num_rows: int, *arguments: Any, **options: Any) -> pyarrow.Table:
        return self._scan(*arguments, **options).head(num_rows)

    def take(self, indices: object, *arguments: Any, **options: Any) -> pyarrow.Table:
        return self._scan(*arguments, **options).take(indices)


def _reopened(source: Source, filter: Any) -> DeltaDataset:
    return DeltaDataset(source) if filter is None else DeltaDataset(source).filter(filter)
