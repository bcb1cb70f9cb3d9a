#pragma once

#include "storage/object/bucket.h"

namespace fluvial {

/// As Store::Open. A read throws kFileNotFound if another object has taken the key meanwhile.
std::unique_ptr<ReadableFile> OpenObject(std::shared_ptr<Bucket> bucket, std::string key,
                                         std::optional<std::int64_t> expected_size);

}  // namespace fluvial
