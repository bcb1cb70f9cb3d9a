#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/actions.h"

// Table properties. Readers fall back to the default where another engine left a bad value.

namespace fluvial {

namespace property {
inline constexpr const char* kAppendOnly = "delta.appendOnly";
inline constexpr const char* kChangeDataFeed = "delta.enableChangeDataFeed";
inline constexpr const char* kCheckpointInterval = "delta.checkpointInterval";
inline constexpr const char* kCheckpointPolicy = "delta.checkpointPolicy";
inline constexpr const char* kColumnMappingMode = "delta.columnMapping.mode";
inline constexpr const char* kCompression = "delta.parquet.compression.codec";
inline constexpr const char* kConstraintPrefix = "delta.constraints.";
inline constexpr const char* kDeletedFileRetention = "delta.deletedFileRetentionDuration";
inline constexpr const char* kDeletionVectors = "delta.enableDeletionVectors";
inline constexpr const char* kFeaturePrefix = "delta.feature.";
inline constexpr const char* kInCommitTimestamps = "delta.enableInCommitTimestamps";
inline constexpr const char* kInCommitTimestampsSinceTime =
    "delta.inCommitTimestampEnablementTimestamp";
inline constexpr const char* kInCommitTimestampsSinceVersion =
    "delta.inCommitTimestampEnablementVersion";
inline constexpr const char* kIndexedColumnCount = "delta.dataSkippingNumIndexedCols";
inline constexpr const char* kKeyPrefix = "fluvial.key.";
inline constexpr const char* kLogCleanup = "delta.enableExpiredLogCleanup";
inline constexpr const char* kLogRetention = "delta.logRetentionDuration";
inline constexpr const char* kManifests = "delta.compatibility.symlinkFormatManifest.enabled";
inline constexpr const char* kMaxColumnId = "delta.columnMapping.maxColumnId";
inline constexpr const char* kMinReaderVersion = "delta.minReaderVersion";
inline constexpr const char* kMinWriterVersion = "delta.minWriterVersion";
inline constexpr const char* kParquetVersion = "delta.parquet.format.version";
inline constexpr const char* kProtectedBeforeVersion =
    "delta.requireCheckpointProtectionBeforeVersion";
inline constexpr const char* kRowIdColumn = "delta.rowTracking.materializedRowIdColumnName";
inline constexpr const char* kRowTracking = "delta.enableRowTracking";
inline constexpr const char* kRowTrackingSuspended = "delta.rowTrackingSuspended";
inline constexpr const char* kRowVersionColumn =
    "delta.rowTracking.materializedRowCommitVersionColumnName";
inline constexpr const char* kStatisticsAsJson = "delta.checkpoint.writeStatsAsJson";
inline constexpr const char* kStatisticsAsStruct = "delta.checkpoint.writeStatsAsStruct";
inline constexpr const char* kStatisticsColumns = "delta.dataSkippingStatsColumns";
inline constexpr const char* kTargetFileSize = "delta.targetFileSize";
inline constexpr const char* kTransactionRetention = "delta.setTransactionRetentionDuration";
inline constexpr const char* kTypeWidening = "delta.enableTypeWidening";
}  // namespace property

/// Keys match in any letter case, as they do in Spark.
std::optional<std::string> TextProperty(const Properties& properties, std::string_view key);
bool FlagProperty(const Properties& properties, std::string_view key, bool fallback = false);
std::optional<std::int64_t> NumberProperty(const Properties& properties, std::string_view key);

/// Of a value such as "interval 7 days".
std::optional<std::int64_t> MillisProperty(const Properties& properties, std::string_view key);

/// Of a value such as "104857600" or "100mb".
std::optional<std::int64_t> BytesProperty(const Properties& properties, std::string_view key);

/// How long removed files stay for old versions to read.
std::int64_t DeletedFileRetentionMillis(const Properties& properties);

/// Whether it is set to just this. Letter case does not count in Delta's own keys and words.
bool HasProperty(const Properties& properties, const std::string& key, const std::string& value);

/// Removes the key, in whatever letter case it is. Returns whether it was there.
bool EraseProperty(Properties& properties, std::string_view key);

/// Whether Fluvial or another engine keeps this property up, so that users must leave it alone.
bool IsMaintainedProperty(std::string_view key);

/// Splits a value such as "a, `b.c`.d" into columns, and those into their names.
std::vector<std::vector<std::string>> ParseColumnList(std::string_view text);

/// A user's properties with Delta's keys and words in their usual spelling. Throws
/// kInvalidArgument for a bad value or an unknown `delta.` key, which is most often a typo.
Properties ValidateProperties(const Properties& requested);

}  // namespace fluvial
