#pragma once

#include <memory>

#include "storage/store.h"

namespace fluvial {

/// A POSIX file system. Commits need hard links or a rename that does not replace.
std::shared_ptr<Store> MakeLocalStore(std::shared_ptr<Environment> environment);

}  // namespace fluvial
