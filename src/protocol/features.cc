#include "protocol/features.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "protocol/column_metadata.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

enum class Writing { kHonoured, kRefused };

struct Feature {
  std::string_view name;
  /// The lowest versions that have it. 3 and 7 mean that it must be listed.
  int reader_version;
  int writer_version;
  Writing writing;
  /// A column uses the feature if it has this metadata key.
  std::string_view column_key;
  /// A feature that comes with it.
  std::string_view needs;
};

constexpr auto kFeatures = std::to_array<Feature>({
    {"appendOnly", 1, 2, Writing::kHonoured},
    {"invariants", 1, 2, Writing::kHonoured, column_key::kInvariant},
    {"checkConstraints", 1, 3, Writing::kHonoured},
    {"changeDataFeed", 1, 4, Writing::kHonoured},
    {"generatedColumns", 1, 4, Writing::kHonoured, column_key::kGeneration},
    {"columnMapping", 2, 5, Writing::kHonoured},
    {"identityColumns", 1, 6, Writing::kHonoured, column_key::kIdentityStart},
    {"allowColumnDefaults", 1, 7, Writing::kHonoured, column_key::kDefault},
    {"checkpointProtection", 1, 7, Writing::kHonoured},
    {"clustering", 1, 7, Writing::kHonoured, "", "domainMetadata"},
    {"domainMetadata", 1, 7, Writing::kHonoured},
    {"icebergCompatV1", 1, 7, Writing::kRefused},
    {"icebergCompatV2", 1, 7, Writing::kRefused},
    {"inCommitTimestamp", 1, 7, Writing::kHonoured},
    {"rowTracking", 1, 7, Writing::kHonoured, "", "domainMetadata"},
    {"catalogManaged", 3, 7, Writing::kHonoured, "", "inCommitTimestamp"},
    {"deletionVectors", 3, 7, Writing::kHonoured},
    {"timestampNtz", 3, 7, Writing::kHonoured},
    {"typeWidening", 3, 7, Writing::kHonoured},
    {"typeWidening-preview", 3, 7, Writing::kHonoured},
    {"v2Checkpoint", 3, 7, Writing::kHonoured},
    {"vacuumProtocolCheck", 3, 7, Writing::kHonoured},
    {"variantShredding", 3, 7, Writing::kHonoured, "", "variantType"},
    {"variantShredding-preview", 3, 7, Writing::kHonoured, "", "variantType"},
    {"variantType", 3, 7, Writing::kHonoured},
    {"variantType-preview", 3, 7, Writing::kHonoured},
});

const Feature* FindFeature(std::string_view name) {
  const auto* found = std::ranges::find(kFeatures, name, &Feature::name);
  return found == kFeatures.end() ? nullptr : found;
}

bool IsUsedByColumn(const Feature& feature, const Schema& schema) {
  bool used = false;
  if (feature.column_key.empty()) return used;
  ForEachField(schema,
               [&](const Field& field) { used |= field.metadata.contains(feature.column_key); });
  return used;
}

[[noreturn]] void FailToWrite(std::string_view feature) {
  Fail(ErrorCode::kUnsupportedFeature,
       "the table uses the feature {}, which Fluvial does not honour when writing. It can read the "
       "table; write to it with an engine that has the feature.",
       Quoted(feature));
}

std::vector<std::string_view> FeaturesNeeded(const Schema& schema, const Properties& properties) {
  std::vector<std::string_view> needed;
  const auto need_if = [&](bool condition, std::string_view name) {
    if (condition) needed.push_back(name);
  };
  const auto text = [&](const char* key) {
    return FoldCase(TextProperty(properties, key).value_or(""));
  };
  need_if(FlagProperty(properties, property::kAppendOnly), "appendOnly");
  need_if(FlagProperty(properties, property::kChangeDataFeed), "changeDataFeed");
  need_if(FlagProperty(properties, property::kDeletionVectors), "deletionVectors");
  need_if(FlagProperty(properties, property::kInCommitTimestamps), "inCommitTimestamp");
  need_if(FlagProperty(properties, property::kTypeWidening), "typeWidening");
  need_if(text(property::kCheckpointPolicy) == "v2", "v2Checkpoint");
  need_if(
      text(property::kColumnMappingMode) == "name" || text(property::kColumnMappingMode) == "id",
      "columnMapping");
  need_if(ContainsKind(schema, TypeKind::kTimestampNtz), "timestampNtz");
  need_if(ContainsKind(schema, TypeKind::kVariant), "variantType");
  need_if(std::ranges::any_of(schema.children, std::not_fn(&Field::nullable)), "invariants");
  need_if(FlagProperty(properties, property::kRowTracking), "rowTracking");
  need_if(
      std::ranges::any_of(properties,
                          [](const auto& entry) {
                            return FoldCase(entry.first).starts_with(property::kConstraintPrefix);
                          }),
      "checkConstraints");
  for (const Feature& feature : kFeatures) need_if(IsUsedByColumn(feature, schema), feature.name);
  return needed;
}

/// Spells out what the version numbers implied, since a listing protocol implies nothing.
void ListFeatures(Protocol& protocol, bool for_readers) {
  const std::vector<std::string> implied = FeaturesOf(protocol);
  protocol.writer_features.insert_range(implied);
  protocol.writer_version = kListingWriterVersion;
  if (!for_readers) return;
  if (protocol.writer_features.contains("columnMapping"))
    protocol.reader_features.emplace("columnMapping");
  protocol.reader_version = kListingReaderVersion;
}

void AddFeature(Protocol& protocol, const Feature& feature) {
  if (Supports(protocol, feature.name) ||
      Supports(protocol, std::string(feature.name) + "-preview"))
    return;
  if (!feature.needs.empty()) AddFeature(protocol, *FindFeature(feature.needs));
  if (feature.writer_version == kListingWriterVersion) {
    ListFeatures(protocol, feature.reader_version == kListingReaderVersion);
  }
  protocol.reader_version = std::max(protocol.reader_version, feature.reader_version);
  protocol.writer_version = std::max(protocol.writer_version, feature.writer_version);
  if (protocol.writer_version == kListingWriterVersion)
    protocol.writer_features.emplace(feature.name);
  if (protocol.reader_version == kListingReaderVersion && feature.reader_version > 1) {
    protocol.reader_features.emplace(feature.name);
  }
}

const Feature& RequestedFeature(std::string_view name) {
  for (const Feature& feature : kFeatures) {
    if (EqualsIgnoringCase(feature.name, name) && feature.writing != Writing::kRefused)
      return feature;
  }
  Fail(ErrorCode::kUnsupportedFeature,
       "Fluvial cannot give a table the feature {}. Choose from those that docs/protocol.md lists "
       "as written.",
       Quoted(name));
}

}  // namespace

bool Supports(const Protocol& protocol, std::string_view feature) {
  if (protocol.reader_features.contains(feature)) return true;
  if (protocol.writer_version >= kListingWriterVersion)
    return protocol.writer_features.contains(feature);
  const Feature* known = FindFeature(feature);
  return known != nullptr && known->reader_version <= protocol.reader_version &&
         known->writer_version <= protocol.writer_version;
}

std::vector<std::string> FeaturesOf(const Protocol& protocol) {
  auto names = protocol.writer_features;
  names.insert_range(protocol.reader_features);
  for (const Feature& feature : kFeatures) {
    if (Supports(protocol, feature.name)) names.emplace(feature.name);
  }
  return {names.begin(), names.end()};
}

void RequireReadable(const Protocol& protocol) {
  if (protocol.reader_version > kListingReaderVersion) {
    Fail(ErrorCode::kUnsupportedFeature,
         "the table needs Delta reader version {}, and Fluvial knows versions up to {}. Use a "
         "newer release.",
         protocol.reader_version, kListingReaderVersion);
  }
  for (const std::string& name : protocol.reader_features) {
    if (FindFeature(name) != nullptr) continue;
    Fail(ErrorCode::kUnsupportedFeature,
         "the table needs the reader feature {}, which Fluvial does not have. {}", Quoted(name),
         name.starts_with("catalog") ? "Open it through the catalog that manages it."
                                     : "Use a newer release, or an engine that has the feature.");
  }
}

void RequireCheckpointable(const Protocol& protocol) {
  RequireReadable(protocol);
  if (protocol.writer_version > kListingWriterVersion) {
    Fail(ErrorCode::kUnsupportedFeature,
         "the table needs Delta writer version {}, and Fluvial knows versions up to {}. Use a "
         "newer release.",
         protocol.writer_version, kListingWriterVersion);
  }
  for (const std::string& name : protocol.writer_features) {
    if (FindFeature(name) == nullptr) FailToWrite(name);
  }
}

void RequireWritable(const Protocol& protocol) {
  RequireCheckpointable(protocol);
  for (const Feature& feature : kFeatures) {
    if (feature.writing == Writing::kRefused && Supports(protocol, feature.name))
      FailToWrite(feature.name);
  }
}

Protocol WithFeatures(Protocol protocol, std::span<const std::string> features) {
  for (const std::string& name : features) AddFeature(protocol, RequestedFeature(name));
  return protocol;
}

Protocol WithoutFeature(const Protocol& protocol, std::string_view feature) {
  Protocol listed{.writer_version = kListingWriterVersion};
  std::vector<std::string> others = FeaturesOf(protocol);
  std::erase(others, feature);
  listed = WithFeatures(std::move(listed), others);
  // Old version numbers, where they say just the same, let the most engines in.
  for (int writer = 1; writer < kListingWriterVersion; ++writer) {
    const Protocol numbered{.reader_version = listed.reader_version, .writer_version = writer};
    if (numbered.reader_version < kListingReaderVersion && FeaturesOf(numbered) == others)
      return numbered;
  }
  return listed;
}

bool IsReaderFeature(std::string_view name) {
  const Feature* feature = FindFeature(name);
  return feature == nullptr || feature->reader_version > 1;
}

Protocol RequiredProtocol(const Protocol& current, const Schema& schema, Properties& properties) {
  Protocol protocol = current;
  const auto reader =
      static_cast<int>(NumberProperty(properties, property::kMinReaderVersion).value_or(1));
  const auto writer =
      static_cast<int>(NumberProperty(properties, property::kMinWriterVersion).value_or(1));
  properties.erase(property::kMinReaderVersion);
  properties.erase(property::kMinWriterVersion);
  if (reader == kListingReaderVersion || writer == kListingWriterVersion) {
    ListFeatures(protocol, reader == kListingReaderVersion);
  }
  protocol.reader_version = std::max(protocol.reader_version, reader);
  protocol.writer_version = std::max(protocol.writer_version, writer);

  std::vector<const Feature*> wanted;
  for (const std::string_view name : FeaturesNeeded(schema, properties))
    wanted.push_back(FindFeature(name));
  std::erase_if(properties, [&](const auto& entry) {
    const std::string_view prefix = property::kFeaturePrefix;
    if (!entry.first.starts_with(prefix)) return false;
    wanted.push_back(&RequestedFeature(entry.first.substr(prefix.size())));
    return true;
  });
  // Listing first: an old version number would bring in every feature below it.
  std::ranges::sort(wanted, std::greater(), &Feature::writer_version);
  for (const Feature* feature : wanted) AddFeature(protocol, *feature);
  return protocol;
}

}  // namespace fluvial
