#include "api/base_snapshot.h"

#include "base/uri.h"
#include "protocol/deletion_vector.h"

namespace fluvial {
namespace {

/// The data file or deletion vector of `state` that a store's error is about.
std::optional<std::string> FileNamedBy(std::string_view message, const TableState& state,
                                       const std::string& table) {
  std::optional<std::string> named;
  const auto consider = [&](const std::string& location) {
    if (message.contains(location + ":")) named = location;
  };
  state.files.ForEachLive({}, 1, [&](const FileBatchPtr& files, std::int64_t row) {
    consider(ResolveLogPath(table, files->path(row)));
    const auto vector = files->deletion_vector(row);
    if (const auto extent = vector ? LocateVector(*vector, table) : std::nullopt)
      consider(extent->location);
  });
  return named;
}

}  // namespace

StatePtr BaseOf(const TableLog& log, const TransactionOptions& options) {
  if (!options.base) return nullptr;
  const std::string& location = Internals::ContextOf(*options.base).location;
  if (location != log.context().location) {
    Fail(ErrorCode::kInvalidArgument,
         "cannot base a change to {} on a snapshot of {}. Give a snapshot of the same location.",
         log.context().location, location);
  }
  return Internals::StateOf(*options.base);
}

void FailIfRemovedSince(TableLog& log, const StatePtr& base, const Error& failure) {
  if (!base || failure.code() != ErrorCode::kFileNotFound) return;
  // At a remote store, the base may not have been looked for yet.
  if (log.context().is_remote()) log.Confirmed(base);
  const std::string& table = log.context().location;
  const auto gone = FileNamedBy(failure.what(), *base, table);
  if (!gone) return;
  const StatePtr newest = log.LatestOrEmpty();
  log.RequireFollows(*newest, base);
  if (FileNamedBy(failure.what(), *newest, table)) return;
  Fail(ErrorCode::kConcurrentDeleteRead,
       "cannot commit to {}: this transaction reads version {}, and a later one removed its file "
       "{}, which is now gone. Nothing was written; try again on the newest version.",
       table, base->version, *gone);
}

}  // namespace fluvial
