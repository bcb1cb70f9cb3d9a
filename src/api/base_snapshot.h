#pragma once

#include "api/internals.h"
#include "log/table_log.h"

// TransactionOptions::base, for the layers below, which know no Snapshot.

namespace fluvial {

/// Null if the options have none. Throws kInvalidArgument if it is of another location.
StatePtr BaseOf(const TableLog& log, const TransactionOptions& options);

/// Throws a conflict if `failure` is about a file of `base` that a later commit removed.
void FailIfRemovedSince(TableLog& log, const StatePtr& base, const Error& failure);

/// AtBoundary, for work on a base, which may be null, or so old that its files have been vacuumed.
template <typename Function>
auto OnBase(TableLog& log, const StatePtr& base, Function&& function) {
  return AtBoundary([&] {
    try {
      return std::forward<Function>(function)();
    } catch (const Error& failure) {
      FailIfRemovedSince(log, base, failure);
      throw;
    }
  });
}

}  // namespace fluvial
