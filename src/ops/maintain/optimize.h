#pragma once

#include "fluvial/maintenance.h"
#include "log/transaction.h"
#include "ops/maintain/rewrite.h"

namespace fluvial {

// Neither records a read, so only the removal of a file that they rewrite conflicts with them.

CommitResult OptimizeTable(LogTransaction transaction, const OptimizeOptions& options);
CommitResult PurgeTable(LogTransaction transaction, const PurgeOptions& options);

/// Either of them, between choosing the files and rewriting them.
struct PlannedRewrite {
  Rewrite rewrite;
  std::vector<FileGroup> partitions;
  Change change;
  bool is_clustering = false;
  /// For the result alone, as Spark's history has none of these.
  std::map<std::string, std::int64_t> metrics;
};

PlannedRewrite PlanOptimize(LogTransaction& transaction, const OptimizeOptions& options);
PlannedRewrite PlanPurge(LogTransaction& transaction, const PurgeOptions& options);

/// Rewrites the files in this process, and commits.
CommitResult RunRewrite(LogTransaction transaction, PlannedRewrite plan);

/// `written` holds the rows of all the plan's files.
CommitResult CommitRewrite(LogTransaction transaction, PlannedRewrite plan,
                           std::vector<FileAction> written, NewFiles created);

}  // namespace fluvial
