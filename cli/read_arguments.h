#pragma once

#include "command.h"
#include "fluvial/files.h"

namespace fluvial::cli {

/// Adds the flags that say how input files are read.
void AddReadArguments(Command& command, ReadFileOptions& options);

}  // namespace fluvial::cli
