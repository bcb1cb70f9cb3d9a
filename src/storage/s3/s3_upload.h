#pragma once

#include "storage/object/bucket.h"

namespace fluvial {

/// A multipart upload. `bucket` must outlive it.
std::unique_ptr<PartUpload> StartS3Upload(Bucket& bucket, std::string key);

}  // namespace fluvial
