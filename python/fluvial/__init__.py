"""Delta Lake tables without a JVM, with the interface of the `deltalake` package."""

from fluvial import _native, exceptions, streaming
from fluvial._reader import RecordBatchReader
from fluvial.catalog import Catalog
from fluvial.query import QueryBuilder, sql
from fluvial.schema import DataType, Field, Schema, VariantType
from fluvial.table import DeltaTable, Metadata, TableFeatures, TableProperty
from fluvial.transaction import CommitProperties, PostCommitHookProperties, Transaction
from fluvial.writer import (
    BloomFilterProperties,
    ColumnProperties,
    WriterProperties,
    convert_to_deltalake,
    write_deltalake,
)

__version__: str = _native.version()

__all__ = [
    "BloomFilterProperties",
    "Catalog",
    "ColumnProperties",
    "CommitProperties",
    "DataType",
    "DeltaTable",
    "Field",
    "Metadata",
    "PostCommitHookProperties",
    "QueryBuilder",
    "RecordBatchReader",
    "Schema",
    "TableFeatures",
    "TableProperty",
    "Transaction",
    "VariantType",
    "WriterProperties",
    "__version__",
    "convert_to_deltalake",
    "exceptions",
    "sql",
    "streaming",
    "write_deltalake",
]
