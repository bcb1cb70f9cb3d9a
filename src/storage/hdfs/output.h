#pragma once

#include <memory>
#include <string>

#include "storage/hdfs/web_hdfs.h"
#include "storage/store.h"

namespace fluvial {

/// Store::Create. Makes no request until there is something to send.
std::unique_ptr<WritableFile> CreateHdfsFile(std::shared_ptr<WebHdfs> web, const std::string& file,
                                             Publish publish);

}  // namespace fluvial
