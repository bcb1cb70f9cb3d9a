#pragma once

#include "storage/object/bucket.h"

namespace fluvial {

/// The bucket whose location is `root`: "s3://bucket". Makes no request.
std::shared_ptr<Bucket> MakeS3Bucket(const std::string& root, const StorageSettings& settings,
                                     const std::shared_ptr<Environment>& environment);

}  // namespace fluvial
