#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/actions.h"
#include "protocol/schema.h"

namespace fluvial {

/// The versions at which a protocol lists its features by name.
inline constexpr int kListingReaderVersion = 3;
inline constexpr int kListingWriterVersion = 7;

inline constexpr const char* kCatalogManaged = "catalogManaged";

/// Whether the protocol has the feature, by listing it or through an old version number.
bool Supports(const Protocol& protocol, std::string_view feature);

/// All that it has in that sense, sorted.
std::vector<std::string> FeaturesOf(const Protocol& protocol);

/// Throws kUnsupportedFeature, naming what stands in the way of reading.
void RequireReadable(const Protocol& protocol);

/// Throws kUnsupportedFeature unless Fluvial honours all that the table asks of a writer.
void RequireWritable(const Protocol& protocol);

/// As RequireWritable for a checkpoint, which has only to keep what the log holds.
void RequireCheckpointable(const Protocol& protocol);

/// The lowest protocol that has all of `current` and all that the schema and properties need.
/// Takes the properties that only ask for a protocol out of `properties`, as Spark does.
Protocol RequiredProtocol(const Protocol& current, const Schema& schema, Properties& properties);

/// Throws kUnsupportedFeature for one that Fluvial does not write.
Protocol WithFeatures(Protocol protocol, std::span<const std::string> features);

/// The lowest protocol that has all the others.
Protocol WithoutFeature(const Protocol& protocol, std::string_view feature);

bool IsReaderFeature(std::string_view name);

}  // namespace fluvial
