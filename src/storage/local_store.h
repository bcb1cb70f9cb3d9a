#pragma once

#include <memory>
#include <string_view>

#include "storage/store.h"

namespace fluvial {

/// A POSIX file system. Commits need hard links or a rename that does not replace.
std::shared_ptr<Store> MakeLocalStore(std::shared_ptr<Environment> environment);

/// Throws kUnsupportedFeature unless `location` is a local path.
void RequireLocal(std::string_view location);

}  // namespace fluvial
