#pragma once

#include <span>

#include "catalog/named_table.h"
#include "log/pending_commit.h"

namespace fluvial::catalog {

/// A managed table, or a new one, that a transaction has changed or read.
struct Participant {
  NamedTable* table;
  PendingCommit* commit;
  /// Filled in if it is changed.
  std::optional<CommitResult> result;
};

/// A tag of each commit of a transaction that changes several tables, with "ID:VERSION" of the next
/// in a ring. So storage alone tells whether it has them all.
inline constexpr const char* kPartnerTag = "fluvial.committedWith";

/// Commits the changes of all as one lake version, which it returns, after whatever they do not
/// conflict with. `drop` happens in the same version.
LakeVersion CommitTogether(Lake& lake, std::span<Participant> participants, const Control& control,
                           const Drop& drop = {});

}  // namespace fluvial::catalog
