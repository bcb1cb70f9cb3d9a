#pragma once

#include "session.h"
#include "sql_runner.h"

namespace fluvial::cli {

/// Reads statements from the terminal and runs them, until the user leaves. It takes over the
/// session's signals, and hands on any but Ctrl-C by throwing kCancelled.
void RunShell(SqlRunner& runner, Session& session);

}  // namespace fluvial::cli
