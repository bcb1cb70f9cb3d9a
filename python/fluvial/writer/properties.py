"""How Parquet files are encoded. What is None is Fluvial's choice."""

from dataclasses import dataclass
from typing import Literal

from fluvial._errors import choose

__all__ = ["BloomFilterProperties", "ColumnProperties", "WriterProperties"]

_LEVELS = {
    "UNCOMPRESSED": None,
    "SNAPPY": None,
    "GZIP": range(10),
    "BROTLI": range(12),
    "LZ4": None,
    "ZSTD": range(1, 23),
    "LZ4_RAW": None,
}
_ENCODINGS = (
    "PLAIN",
    "RLE",
    "DELTA_BINARY_PACKED",
    "DELTA_LENGTH_BYTE_ARRAY",
    "DELTA_BYTE_ARRAY",
    "BYTE_STREAM_SPLIT",
)


def _one_of(name: str, given: str | None, *choices: str) -> str | None:
    if given is None:
        return None
    return choose(name, given, {choice.lower(): choice for choice in choices}, ValueError)


@dataclass
class BloomFilterProperties:
    """A column's Bloom filter.

    Args:
        set_bloom_filter_enabled: Whether to write one. None means yes if `fpp` or `ndv` is given.
        fpp: The share of false positives, above 0 and below 1.
        ndv: The number of distinct values to size it for.
    """

    set_bloom_filter_enabled: bool | None
    fpp: float | None = None
    ndv: int | None = None

    def __post_init__(self) -> None:
        if self.fpp is not None and not 0 < self.fpp < 1:
            raise ValueError(f"fpp is {self.fpp}. Give a share above 0 and below 1.")

    def _options(self) -> dict[str, object]:
        is_tuned = self.fpp is not None or self.ndv is not None
        is_enabled = self.set_bloom_filter_enabled
        return {
            "bloom_filter": True if is_enabled is None and is_tuned else is_enabled,
            "bloom_filter_false_positives": self.fpp,
            "bloom_filter_distinct_values": self.ndv,
        }


@dataclass
class ColumnProperties:
    """How one column is encoded.

    Args:
        dictionary_enabled: Whether repeated values go into a dictionary.
        statistics_enabled: The bounds inside the file. Those in the table's log are not affected.
        bloom_filter_properties: The column's Bloom filter.
        encoding: In place of a dictionary.
    """

    dictionary_enabled: bool | None = None
    statistics_enabled: Literal["NONE", "CHUNK", "PAGE"] | None = None
    bloom_filter_properties: BloomFilterProperties | None = None
    encoding: (
        Literal[
            "PLAIN",
            "RLE",
            "DELTA_BINARY_PACKED",
            "DELTA_LENGTH_BYTE_ARRAY",
            "DELTA_BYTE_ARRAY",
            "BYTE_STREAM_SPLIT",
        ]
        | None
    ) = None

    def __post_init__(self) -> None:
        self._options()

    def _options(self) -> dict[str, object]:
        if self.encoding is not None and self.dictionary_enabled:
            raise ValueError("a column has a dictionary or an encoding. Give only one of them.")
        bloom_filter = self.bloom_filter_properties
        return {
            "dictionary": self.dictionary_enabled if self.encoding is None else False,
            "encoding": _one_of("encoding", self.encoding, *_ENCODINGS),
            "statistics": _one_of(
                "statistics_enabled", self.statistics_enabled, "NONE", "CHUNK", "PAGE"
            ),
            **(bloom_filter._options() if bloom_filter else {}),
        }


@dataclass
class WriterProperties:
    """How the Parquet files of one operation are encoded.

    Args:
        data_page_size_limit: The bytes at which a page ends.
        dictionary_page_size_limit: The bytes at which a dictionary is given up.
        data_page_row_count_limit: The rows at which a page ends.
        write_batch_size: The rows between two checks of those limits.
        max_row_group_size: The most rows of a row group.
        compression: The codec.
        compression_level: 0 to 9 for GZIP, 0 to 11 for BROTLI, and 1 to 22 for ZSTD.
        statistics_truncate_length: The most bytes of a minimum or maximum inside the file.
        default_column_properties: For every column.
        column_properties: On top of those, by the column's name.
        writer_version: The version of the data pages.
    """

    data_page_size_limit: int | None = None
    dictionary_page_size_limit: int | None = None
    data_page_row_count_limit: int | None = None
    write_batch_size: int | None = None
    max_row_group_size: int | None = None
    compression: (
        Literal["UNCOMPRESSED", "SNAPPY", "GZIP", "BROTLI", "LZ4", "ZSTD", "LZ4_RAW"] | None
    ) = None
    compression_level: int | None = None
    statistics_truncate_length: int | None = None
    default_column_properties: ColumnProperties | None = None
    column_properties: dict[str, ColumnProperties] | None = None
    writer_version: Literal["PARQUET_1_0", "PARQUET_2_0"] | None = None

    def __post_init__(self) -> None:
        self._options()

    def _options(self) -> dict[str, object]:
        codec = _one_of("compression", self.compression, *_LEVELS)
        levels = _LEVELS.get(codec or "")
        if self.compression_level is not None and self.compression_level not in (levels or ()):
            raise ValueError(
                f"{codec} has the compression levels {levels[0]} to {levels[-1]}. Give one of them."
                if levels
                else "compression_level needs the compression GZIP, BROTLI or ZSTD. Give one."
            )
        page_versions = {None: None, "parquet_1_0": 1, "parquet_2_0": 2}
        default = self.default_column_properties
        return {
            "compression": codec,
            "compression_level": self.compression_level,
            "max_row_group_rows": self.max_row_group_size,
            "page_bytes": self.data_page_size_limit,
            "max_page_rows": self.data_page_row_count_limit,
            "dictionary_page_bytes": self.dictionary_page_size_limit,
            "batch_rows": self.write_batch_size,
            "max_bound_bytes": self.statistics_truncate_length,
            "page_version": choose(
                "writer_version", self.writer_version, page_versions, ValueError
            ),
            "all_columns": default._options() if default else None,
            "columns": {
                name: column._options() for name, column in (self.column_properties or {}).items()
            },
        }
