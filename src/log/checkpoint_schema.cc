#include "log/checkpoint_schema.h"

#include <array>

namespace fluvial {
namespace {

FileActionLayout Layout(FileActionKind kind, const char* name, const char* time_name,
                        std::vector<FileBatch::Column> sources) {
  std::vector<Field> fields;
  for (const FileBatch::Column source : sources) {
    fields.push_back(FileBatch::Columns().children[source]);
    if (source == FileBatch::kTime) fields.back().name = time_name;
  }
  return {kind, {name, Type::Struct(std::move(fields))}, std::move(sources)};
}

}  // namespace

const Schema& OtherActionColumns() {
  static const Schema columns = [] {
    const Type text{TypeKind::kString};
    const Type number{TypeKind::kLong};
    const Type integer{TypeKind::kInteger};
    const Type texts = Type::Array(text);
    const Type map = Type::Map(text, text);
    return Type::Struct({
        {"protocol", Type::Struct({{"minReaderVersion", integer},
                                   {"minWriterVersion", integer},
                                   {"readerFeatures", texts},
                                   {"writerFeatures", texts}})},
        {"metaData", Type::Struct({{"id", text},
                                   {"name", text},
                                   {"description", text},
                                   {"format", Type::Struct({{"provider", text}, {"options", map}})},
                                   {"schemaString", text},
                                   {"partitionColumns", texts},
                                   {"configuration", map},
                                   {"createdTime", number}})},
        {"txn", Type::Struct({{"appId", text}, {"version", number}, {"lastUpdated", number}})},
        {"domainMetadata",
         Type::Struct(
             {{"domain", text}, {"configuration", text}, {"removed", {TypeKind::kBoolean}}})},
        {"checkpointMetadata", Type::Struct({{"version", number}, {"tags", map}})},
        {"sidecar", Type::Struct({{"path", text},
                                  {"sizeInBytes", number},
                                  {"modificationTime", number},
                                  {"tags", map}})},
    });
  }();
  return columns;
}

std::span<const FileActionLayout> FileActionLayouts() {
  using enum FileBatch::Column;
  static const std::array layouts = {
      Layout(FileActionKind::kAdd, "add", "modificationTime",
             {kPath, kPartitionValues, kSize, kTime, kDataChange, kStatistics, kTags,
              kDeletionVector, kBaseRowId, kDefaultRowCommitVersion, kClusteringProvider}),
      Layout(FileActionKind::kRemove, "remove", "deletionTimestamp",
             {kPath, kTime, kDataChange, kPartitionValues, kSize, kDeletionVector, kBaseRowId,
              kDefaultRowCommitVersion}),
  };
  return layouts;
}

}  // namespace fluvial
