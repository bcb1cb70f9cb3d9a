#pragma once

#include "fluvial/options.h"
#include "protocol/json.h"

namespace fluvial {

/// The fields that the options give a commit's entry in the history, the user's name among them.
/// Throws kInvalidArgument or kLimitExceeded for what some reader of the history could not take.
Json CallersCommitInfo(const TransactionOptions& options);

}  // namespace fluvial
