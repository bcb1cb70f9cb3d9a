#pragma once

#include <functional>
#include <memory>
#include <string>

#include "memory_store.h"
#include "table/observed_store.h"

namespace fluvial {

enum class Fault {
  kNone,
  /// It has no effect, and the store says so.
  kRefusal,
  /// It has no effect, but the store cannot tell.
  kLostRequest,
  /// It has its effect and fails all the same. On a disk, a commit's name is then not yet synced.
  kLostReply,
};

inline Fault NoFault(const Request& /*request*/) { return Fault::kNone; }

/// `disk`, whose every request goes as `decide` says. Threads call that at once.
std::shared_ptr<Store> MakeFaultyStore(const std::shared_ptr<MemoryStore>& disk,
                                       std::function<Fault(const Request&)> decide);

/// Where the harnesses keep their table on a MemoryStore.
std::string TableLocation(bool is_remote);

}  // namespace fluvial
