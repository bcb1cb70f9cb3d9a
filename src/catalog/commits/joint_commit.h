#pragma once

#include <span>

#include "catalog/named_table.h"
#include "log/pending_commit.h"

namespace fluvial::catalog {

/// A tag of each commit of a transaction that changes several tables, with "ID:VERSION" of the next
/// in a ring. So storage alone tells whether it has them all.
inline constexpr const char* kPartnerTag = "fluvial.committedWith";

/// How often a catalog may refuse a commit although nothing that it rests on has moved.
inline constexpr int kMaxIdleRefusals = 8;

/// Moves each on to its table's newest version, and makes the commits that would follow.
void ProposeTogether(std::span<Participant> participants);

/// As Service::Commit. `drop` happens in the same version.
LakeVersion CommitTogether(Lake& lake, std::span<Participant> participants, const Control& control,
                           const Drop& drop = {});

}  // namespace fluvial::catalog
