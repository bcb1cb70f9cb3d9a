#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "base/arrow.h"
#include "log/table_log.h"

// A commit's time is the one inside it where the table has in-commit timestamps. Otherwise it is
// its file's, raised where needed to a millisecond after that of the commit before.

namespace fluvial {

/// One row for each of the newest `limit` commits, newest first. It needs no snapshot, so it also
/// works on a table whose newest version cannot be read.
BatchPtr ReadHistory(const TableLog& log, std::optional<std::int64_t> limit);

/// Enough of the log to tell the times of its commits from the version `timed_from` on.
struct RecentLog {
  LogListing listing;
  /// 0 if the listing is of the whole log.
  Version timed_from = 0;
};

/// Covers at least the newest `count` commits. A local or short log is listed whole.
RecentLog ListRecent(const TableContext& context, std::int64_t count);

/// The times of the commits in a listing of the whole log, or a RecentLog's. Both outlive it.
class CommitTimes {
 public:
  /// `newest` is the table as it is now.
  CommitTimes(const TableContext& context, const LogListing& listing,
              const TableDefinition& newest);

  /// The version is in the listing.
  std::int64_t MillisOf(Version version) const;

  /// The last version that was committed at or before this time.
  std::optional<Version> LastUntil(std::int64_t millis) const;

 private:
  const TableContext& context_;
  const LogListing& listing_;
  std::map<Version, std::int64_t> file_millis_;
  Version stamped_since_;
};

/// The version that was newest at that time. Throws kVersionNotFound.
Version VersionAtTime(TableLog& log, std::int64_t millis);

/// The time of the commit that `state` ends with, if its file is still there.
std::optional<std::int64_t> CommitMillis(const TableContext& context, const TableState& state);

/// For messages.
std::string FormatMillis(std::int64_t millis);

}  // namespace fluvial
