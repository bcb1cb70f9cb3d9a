#pragma once

#include "log/transaction.h"

namespace fluvial {

/// A condition, or none, as Spark lists it in the history.
std::string PredicateForHistory(const std::optional<std::string>& condition);

/// Commits, with what the table's features ask for before and after. Operations end with this.
CommitResult CommitOperations(LogTransaction transaction, const Control& control);

/// Those two steps, for a caller that commits in another way.
void BeforeCommit(LogTransaction& transaction, const Control& control);
void AfterCommit(LogTransaction& transaction, CommitResult& result);

/// Stages one last change, and commits.
CommitResult CommitChange(LogTransaction transaction, Change change, NewFiles created,
                          const Control& control);
CommitResult CommitChange(LogTransaction transaction, Change change, const Control& control);

}  // namespace fluvial
