#pragma once

#include <span>
#include <vector>

#include "ops/maintain/optimize.h"
#include "protocol/json.h"

// OPTIMIZE and REORG, with the files rewritten by tasks.

namespace fluvial::cluster {

/// What all tasks are told.
Json RewriteToWire(const Rewrite& rewrite);

/// Each task's files, as lines of the log. Rows that are to be ordered make a task of each
/// partition, and others a task of each new file.
std::vector<std::string> RewriteTasks(const PlannedRewrite& plan);

/// On an executor, which reads nothing of the log. The files that it stores are left to the driver.
Json RunRewriteTask(const TableContext& context, const Json& rewrite, std::string files,
                    const Control& control);

/// With the output of one attempt of each task.
CommitResult CommitRewriteTasks(LogTransaction transaction, PlannedRewrite plan,
                                std::span<const Json> outputs);

}  // namespace fluvial::cluster
