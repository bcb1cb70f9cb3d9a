#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fluvial/options.h"
#include "storage/store.h"

namespace fluvial {

/// The version of a table that has no commit yet.
inline constexpr Version kNoVersion = -1;

/// The 20 digits with which the names of a version's log files start.
std::string VersionPrefix(Version version);

inline std::string CommitName(Version version) { return VersionPrefix(version) + ".json"; }
inline std::string ChecksumName(Version version) { return VersionPrefix(version) + ".crc"; }

/// What starts the tag of a log file that a catalog holds.
inline constexpr std::string_view kHeldTagPrefix = "held:";

/// Whether two sights of a version's commit are of the same one.
bool IsSameCommit(const FileInfo& one, const FileInfo& other);

/// The files of `_delta_log` from some version on, by what they are. Others are ignored.
struct LogListing {
  /// Complete: with all its parts, in their order.
  struct Checkpoint {
    Version version;
    std::vector<FileInfo> parts;
  };

  struct Compaction {
    Version last;
    FileInfo file;
  };

  std::map<Version, FileInfo> commits;
  std::map<Version, FileInfo> checksums;
  /// Oldest first. A version may have several.
  std::vector<Checkpoint> checkpoints;
  /// By their first version.
  std::multimap<Version, Compaction> compactions;
  /// The highest version that any file speaks of, a checksum or part of a checkpoint too.
  Version highest_mentioned = kNoVersion;
  /// A commit in storage that the table's catalog does not know, and that is left out.
  std::optional<Version> unratified;

  LogListing() = default;
  explicit LogListing(std::vector<FileInfo> files);

  /// The newest version of which there is a commit, checkpoint or compaction.
  Version newest() const;

  /// The oldest version from which the table can be rebuilt, if the listing starts at 0.
  std::optional<Version> oldest_readable() const;
};

}  // namespace fluvial
