#pragma once

#include <memory>
#include <optional>
#include <string>

#include "storage/hdfs/web_hdfs.h"
#include "storage/store.h"

namespace fluvial {

/// Store::Open.
std::unique_ptr<ReadableFile> OpenHdfsFile(std::shared_ptr<WebHdfs> web, const std::string& file,
                                           std::optional<std::int64_t> expected_size);

}  // namespace fluvial
