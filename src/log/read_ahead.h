#pragma once

#include <vector>

#include "log/table_context.h"

namespace fluvial {

/// `context`, for code that reads these files of the log in about this order. At a remote store,
/// opening one opens the next ones with it, `first_batch` at first and then more. A file's failure
/// waits until that file is asked for, and no thread outlives a call.
TableContext ReadingAhead(TableContext context, const std::vector<FileInfo>& log_files,
                          int first_batch = kRequestsInFlight);

/// Those of the versions `first` to `last` that the listing has.
std::vector<FileInfo> CommitFilesOf(const LogListing& listing, Version first,
                                    Version last = INT64_MAX);

}  // namespace fluvial
