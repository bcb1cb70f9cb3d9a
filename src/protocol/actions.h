#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "protocol/json.h"

// The log's actions, one object each, and their JSON without the wrapping {"add": ...}.
// Reading ignores unknown fields, and throws kCorruptLog for a missing or mistyped one.

namespace fluvial {

using Properties = std::map<std::string, std::string>;
using NullableStringMap = std::vector<std::pair<std::string, std::optional<std::string>>>;

struct Protocol {
  int reader_version = 1;
  int writer_version = 2;
  std::set<std::string, std::less<>> reader_features;
  std::set<std::string, std::less<>> writer_features;

  static Protocol FromJson(const Json& json);
  Json ToJson() const;
  bool operator==(const Protocol&) const = default;
};

struct Metadata {
  std::string id;
  std::optional<std::string> name;
  std::optional<std::string> description;
  std::string provider = "parquet";
  Properties format_options;
  std::string schema_json;
  std::vector<std::string> partition_columns;
  Properties properties;
  std::optional<std::int64_t> created_millis;

  static Metadata FromJson(const Json& json);
  Json ToJson() const;
  bool operator==(const Metadata&) const = default;
};

/// The `txn` action.
struct AppTransaction {
  std::string app_id;
  std::int64_t version = 0;
  std::optional<std::int64_t> updated_millis;

  static AppTransaction FromJson(const Json& json);
  Json ToJson() const;
};

struct DomainMetadata {
  std::string domain;
  std::string configuration;
  bool removed = false;

  static DomainMetadata FromJson(const Json& json);
  Json ToJson() const;
};

struct DeletionVectorDescriptor {
  std::string storage_type;
  std::string path_or_inline;
  std::optional<std::int32_t> offset;
  std::int32_t size_bytes = 0;
  std::int64_t cardinality = 0;

  static DeletionVectorDescriptor FromJson(const Json& json);
  Json ToJson() const;

  /// With the path, this tells one logical file from another.
  std::string UniqueId() const;
};

enum class FileActionKind : std::int8_t { kAdd, kRemove, kChangeData };

/// An `add`, `remove` or `cdc` action. A snapshot holds these as columns: see log/file_batch.h.
struct FileAction {
  FileActionKind kind = FileActionKind::kAdd;
  std::string path;  ///< Escaped, as in the log.
  NullableStringMap partition_values;
  std::int64_t size_bytes = 0;
  std::int64_t time_millis = 0;  ///< Of modification or deletion.
  bool data_change = true;
  std::optional<std::string> statistics;
  std::optional<NullableStringMap> tags;
  std::optional<DeletionVectorDescriptor> deletion_vector;
  std::optional<std::int64_t> base_row_id;
  std::optional<std::int64_t> default_row_commit_version;
  std::optional<std::string> clustering_provider;

  /// The whole line, wrapping included, without its line end.
  std::string ToJsonLine() const;

  /// The action that takes this added file out of the table, with its deletion vector.
  FileAction AsRemoval(std::int64_t now_millis) const;
};

}  // namespace fluvial
