#include "protocol/actions.h"

#include "base/text.h"

namespace fluvial {
namespace {

using Names = std::vector<std::string>;

Properties PropertiesOf(const Json& object, std::string_view key) {
  Properties properties;
  if (const Json* map = FindMember(object, key)) {
    for (const auto& [name, value] : map->items()) {
      if (!value.is_null())
        properties[name] = value.is_string() ? value.get<std::string>() : ToText(value);
    }
  }
  return properties;
}

/// Builds a JSON object as text: a commit may hold millions of file actions.
class ObjectText {
 public:
  ObjectText& Raw(std::string_view key, std::string_view json) {
    Key(key) += json;
    return *this;
  }
  void String(std::string_view key, const std::optional<std::string>& value) {
    if (value) AppendJsonString(*value, Key(key));
  }
  void Number(std::string_view key, std::optional<std::int64_t> value) {
    if (value) Raw(key, std::to_string(*value));
  }
  void Map(std::string_view key, const NullableStringMap& entries) {
    ObjectText map;
    for (const auto& [name, value] : entries) {
      if (value) {
        map.String(name, value);
      } else {
        map.Raw(name, "null");
      }
    }
    Raw(key, map.Finish());
  }
  std::string Finish() { return std::move(text_ += '}'); }

 private:
  std::string& Key(std::string_view key) {
    if (text_.size() > 1) text_ += ',';
    AppendJsonString(key, text_);
    return text_ += ':';
  }

  std::string text_ = "{";
};

}  // namespace

Protocol Protocol::FromJson(const Json& json) {
  Protocol protocol{RequiredMember<int>(json, "minReaderVersion"),
                    RequiredMember<int>(json, "minWriterVersion")};
  protocol.reader_features.insert_range(
      OptionalMember<Names>(json, "readerFeatures").value_or(Names()));
  protocol.writer_features.insert_range(
      OptionalMember<Names>(json, "writerFeatures").value_or(Names()));
  return protocol;
}

Json Protocol::ToJson() const {
  Json json = {{"minReaderVersion", reader_version}, {"minWriterVersion", writer_version}};
  // Some writers have listed features at lower versions, and a checkpoint must not lose those.
  if (reader_version >= 3 || !reader_features.empty()) json["readerFeatures"] = reader_features;
  if (writer_version >= 7 || !writer_features.empty()) json["writerFeatures"] = writer_features;
  return json;
}

Metadata Metadata::FromJson(const Json& json) {
  Metadata metadata{
      .id = RequiredMember<std::string>(json, "id"),
      .name = OptionalMember<std::string>(json, "name"),
      .description = OptionalMember<std::string>(json, "description"),
      // Old Spark releases could create a table without a schema, and give it one later.
      .schema_json = OptionalMember<std::string>(json, "schemaString")
                         .value_or(R"({"type":"struct","fields":[]})"),
      .partition_columns = OptionalMember<Names>(json, "partitionColumns").value_or(Names()),
      .properties = PropertiesOf(json, "configuration"),
      .created_millis = OptionalMember<std::int64_t>(json, "createdTime")};
  if (const Json* format = FindMember(json, "format")) {
    metadata.provider =
        OptionalMember<std::string>(*format, "provider").value_or(metadata.provider);
    metadata.format_options = PropertiesOf(*format, "options");
  }
  return metadata;
}

Json Metadata::ToJson() const {
  Json json = {{"id", id}};
  SetIfPresent(json, "name", name);
  SetIfPresent(json, "description", description);
  json["format"] = {{"provider", provider}, {"options", format_options}};
  json["schemaString"] = schema_json;
  json["partitionColumns"] = partition_columns;
  json["configuration"] = properties;
  SetIfPresent(json, "createdTime", created_millis);
  return json;
}

AppTransaction AppTransaction::FromJson(const Json& json) {
  return {RequiredMember<std::string>(json, "appId"), RequiredMember<std::int64_t>(json, "version"),
          OptionalMember<std::int64_t>(json, "lastUpdated")};
}

Json AppTransaction::ToJson() const {
  Json json = {{"appId", app_id}, {"version", version}};
  SetIfPresent(json, "lastUpdated", updated_millis);
  return json;
}

DomainMetadata DomainMetadata::FromJson(const Json& json) {
  return {RequiredMember<std::string>(json, "domain"),
          OptionalMember<std::string>(json, "configuration").value_or(""),
          OptionalMember<bool>(json, "removed").value_or(false)};
}

Json DomainMetadata::ToJson() const {
  return {{"domain", domain}, {"configuration", configuration}, {"removed", removed}};
}

DeletionVectorDescriptor DeletionVectorDescriptor::FromJson(const Json& json) {
  return {RequiredMember<std::string>(json, "storageType"),
          RequiredMember<std::string>(json, "pathOrInlineDv"),
          OptionalMember<std::int32_t>(json, "offset"),
          RequiredMember<std::int32_t>(json, "sizeInBytes"),
          RequiredMember<std::int64_t>(json, "cardinality")};
}

Json DeletionVectorDescriptor::ToJson() const {
  Json json = {{"storageType", storage_type}, {"pathOrInlineDv", path_or_inline}};
  SetIfPresent(json, "offset", offset);
  json["sizeInBytes"] = size_bytes;
  json["cardinality"] = cardinality;
  return json;
}

std::string DeletionVectorDescriptor::UniqueId() const {
  return storage_type + path_or_inline + (offset ? "@" + std::to_string(*offset) : "");
}

std::string FileAction::ToJsonLine() const {
  ObjectText object;
  object.String("path", path);
  object.Map("partitionValues", partition_values);
  object.Number("size", size_bytes);
  if (kind == FileActionKind::kAdd) object.Number("modificationTime", time_millis);
  if (kind == FileActionKind::kRemove) {
    object.Raw("extendedFileMetadata", "true").Number("deletionTimestamp", time_millis);
  }
  object.Raw("dataChange", data_change ? "true" : "false");
  object.String("stats", statistics);
  if (tags) object.Map("tags", *tags);
  if (deletion_vector) object.Raw("deletionVector", ToText(deletion_vector->ToJson()));
  object.Number("baseRowId", base_row_id);
  object.Number("defaultRowCommitVersion", default_row_commit_version);
  object.String("clusteringProvider", clustering_provider);
  constexpr std::array kNames = {"add", "remove", "cdc"};
  return ObjectText().Raw(kNames[std::to_underlying(kind)], object.Finish()).Finish();
}

FileAction FileAction::AsRemoval(std::int64_t now_millis) const {
  FileAction removal = *this;
  removal.kind = FileActionKind::kRemove;
  removal.time_millis = now_millis;
  removal.data_change = true;
  removal.statistics.reset();
  removal.clustering_provider.reset();
  return removal;
}

}  // namespace fluvial
