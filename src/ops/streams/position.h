#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fluvial/options.h"

namespace fluvial {

/// An offset: all before it has been delivered, and nothing from it on. Users store its text for
/// ever, so what `index` counts must never change: see docs/streams.md.
struct StreamPosition {
  std::string table_id;
  bool is_change_feed = false;
  /// The commit that comes next, or the version of the snapshot that is being delivered.
  Version version = 0;
  /// How many files of that commit or snapshot have been delivered.
  std::int64_t index = 0;
  bool is_in_snapshot = false;

  /// Throws kInvalidArgument, or kUnsupportedFeature for the format of a later release.
  static StreamPosition Parse(std::string_view text);
  /// One line of JSON. Equal positions have equal texts.
  std::string ToText() const;

  /// The position of this stream that is just before a commit.
  StreamPosition AtCommit(Version next) const { return {table_id, is_change_feed, next}; }

  bool IsOfSameStream(const StreamPosition& other) const {
    return table_id == other.table_id && is_change_feed == other.is_change_feed;
  }
  /// For two positions of one stream.
  bool IsBefore(const StreamPosition& other) const {
    return version != other.version ? version < other.version : index < other.index;
  }
  bool operator==(const StreamPosition&) const = default;
};

}  // namespace fluvial
