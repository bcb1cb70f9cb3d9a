"""Writing tables."""

from fluvial.writer.convert_to import convert_to_deltalake
from fluvial.writer.properties import BloomFilterProperties, ColumnProperties, WriterProperties
from fluvial.writer.writer import write_deltalake

__all__ = [
    "BloomFilterProperties",
    "ColumnProperties",
    "WriterProperties",
    "convert_to_deltalake",
    "write_deltalake",
]
