#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/environment.h"
#include "log/listing.h"
#include "storage/store.h"

namespace fluvial {

/// Decides which commit is version N. Threads may share it.
class Committer {
 public:
  virtual ~Committer() = default;

  /// The log from version `first` on. Where it has a gap, the log has one.
  virtual LogListing List(Version first) = 0;

  /// Durably makes `bytes`, which no other writer can have, the commit of `version`. Absent if
  /// another commit has that version. Throws kCommitStateUnknown if it cannot tell whether the
  /// claim took effect; after any other error it did not.
  virtual std::optional<FileInfo> Claim(Version version, std::string_view bytes) = 0;

  /// Whether it speaks for the catalog that manages the table at this version.
  virtual bool Manages(Version /*version*/) { return false; }

  /// Sees to it that the commits up to this one are files of the log.
  virtual void Publish(Version /*version*/) {}
};

/// Whoever made the folders of a new table, a power cut must not take them.
void SyncNewTable(Store& store, const std::string& log_folder);

/// For a table that is only a path: the first to create a commit's file has that version.
std::shared_ptr<Committer> MakePathCommitter(std::shared_ptr<Store> store, std::string log_folder,
                                             std::shared_ptr<Environment> environment);

}  // namespace fluvial
