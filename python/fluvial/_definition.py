"""What a table says of itself."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Metadata:
    """A table's identity and settings. `created_time` is in milliseconds since 1970."""

    id: str
    # `Any` stands for None, so that code which is typed against `deltalake` still checks.
    name: str | Any
    description: str | Any
    partition_columns: list[str]
    created_time: int | Any
    configuration: dict[str, str]

    def __str__(self) -> str:
        return f"Metadata({', '.join(f'{key}: {value}' for key, value in vars(self).items())})"


class ProtocolVersions(NamedTuple):
    """What readers and writers must support. Versions below 3 and 7 list no features."""

    min_reader_version: int
    min_writer_version: int
    writer_features: list[str] | None
    reader_features: list[str] | None


class TableFeatures(Enum):
    """The features of the protocol, for `alter.add_feature`."""

    AppendOnly = "appendOnly"
    ChangeDataFeed = "changeDataFeed"
    CheckConstraints = "checkConstraints"
    ColumnMapping = "columnMapping"
    DeletionVectors = "deletionVectors"
    DomainMetadata = "domainMetadata"
    GeneratedColumns = "generatedColumns"
    IcebergCompatV1 = "icebergCompatV1"
    IdentityColumns = "identityColumns"
    Invariants = "invariants"
    RowTracking = "rowTracking"
    TimestampNanos = "timestampNanos"
    TimestampWithoutTimezone = "timestampNtz"
    V2Checkpoint = "v2Checkpoint"
    VariantType = "variantType"
    VariantTypePreview = "variantType-preview"


class TableProperty(StrEnum):
    """The keys of a table's `configuration`."""

    APPEND_ONLY = "delta.appendOnly"
    AUTO_OPTIMIZE_AUTO_COMPACT = "delta.autoOptimize.autoCompact"
    AUTO_OPTIMIZE_OPTIMIZE_WRITE = "delta.autoOptimize.optimizeWrite"
    CHECKPOINT_INTERVAL = "delta.checkpointInterval"
    CHECKPOINT_WRITE_STATS_AS_JSON = "delta.checkpoint.writeStatsAsJson"
    CHECKPOINT_WRITE_STATS_AS_STRUCT = "delta.checkpoint.writeStatsAsStruct"
    CHECKPOINT_USE_RUN_LENGTH_ENCODING = "delta-rs.checkpoint.useRunLengthEncoding"
    CHECKPOINT_POLICY = "delta.checkpointPolicy"
    COLUMN_MAPPING_MODE = "delta.columnMapping.mode"
    DATA_SKIPPING_NUM_INDEXED_COLS = "delta.dataSkippingNumIndexedCols"
    DATA_SKIPPING_STATS_COLUMNS = "delta.dataSkippingStatsColumns"
    DELETED_FILE_RETENTION_DURATION = "delta.deletedFileRetentionDuration"
    ENABLE_CHANGE_DATA_FEED = "delta.enableChangeDataFeed"
    ENABLE_DELETION_VECTORS = "delta.enableDeletionVectors"
    ISOLATION_LEVEL = "delta.isolationLevel"
    LOG_RETENTION_DURATION = "delta.logRetentionDuration"
    ENABLE_EXPIRED_LOG_CLEANUP = "delta.enableExpiredLogCleanup"
    MIN_READER_VERSION = "delta.minReaderVersion"
    MIN_WRITER_VERSION = "delta.minWriterVersion"
    RANDOMIZE_FILE_PREFIXES = "delta.randomizeFilePrefixes"
    RANDOM_PREFIX_LENGTH = "delta.randomPrefixLength"
    SET_TRANSACTION_RETENTION_DURATION = "delta.setTransactionRetentionDuration"
    TARGET_FILE_SIZE = "delta.targetFileSize"
    TUNE_FILE_SIZES_FOR_REWRITES = "delta.tuneFileSizesForRewrites"
