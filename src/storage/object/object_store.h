#pragma once

#include "storage/object/bucket.h"

namespace fluvial {

/// A bucket as a tree of files. There are no folders: nothing makes, syncs or deletes one, and the
/// markers that other tools leave for them are passed over.
std::shared_ptr<Store> MakeObjectStore(std::shared_ptr<Bucket> bucket);

}  // namespace fluvial
