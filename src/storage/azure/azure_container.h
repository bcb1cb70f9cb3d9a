#pragma once

#include "storage/object/bucket.h"

namespace fluvial {

/// The container whose location is `root`, such as "az://container". Makes no request.
std::shared_ptr<Bucket> MakeAzureContainer(const std::string& root, const StorageSettings& settings,
                                           const std::shared_ptr<Environment>& environment);

}  // namespace fluvial
