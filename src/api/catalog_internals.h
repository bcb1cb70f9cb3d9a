#pragma once

#include <map>
#include <mutex>

#include "api/internals.h"
#include "catalog/service.h"
#include "fluvial/catalog.h"

namespace fluvial {

struct Catalog::Impl {
  std::shared_ptr<catalog::Service> lake;
  std::mutex mutex;
  /// By location. A Table remembers its newest version, which saves the next use a replay.
  std::map<std::string, Table> opened;
};

/// The table of an entry, which may since have been renamed or dropped.
Table TableOfEntry(const Catalog& catalog, const catalog::Entry& entry);

/// At the lake version at which the entry was found. Throws unless it was managed then.
Snapshot SnapshotOfEntry(const Catalog& catalog, const catalog::Entry& entry);

}  // namespace fluvial
