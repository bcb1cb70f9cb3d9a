#pragma once

#include <memory>
#include <string_view>

#include "storage/settings.h"
#include "storage/store.h"

namespace fluvial {

/// The file system that the hdfs://, webhdfs:// or swebhdfs:// `location` lies in, over WebHDFS.
/// Makes no request.
std::shared_ptr<Store> MakeHdfsStore(std::string_view location, const StorageSettings& settings,
                                     std::shared_ptr<Environment> environment);

}  // namespace fluvial
