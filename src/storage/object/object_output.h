#pragma once

#include <atomic>

#include "storage/object/bucket.h"
#include "storage/object/condition_proof.h"

namespace fluvial {

/// What the files that are being written to one bucket share.
struct ObjectWriters {
  explicit ObjectWriters(const std::shared_ptr<Bucket>& target) : bucket(target), proof(target) {}

  std::shared_ptr<Bucket> bucket;
  ConditionProof proof;
  std::atomic<int> parts_under_way = 0;
};

/// As Store::Create. A small file is one request; a large one goes in parts while it is written.
std::unique_ptr<WritableFile> CreateObject(std::shared_ptr<ObjectWriters> writers, std::string key,
                                           Publish publish);

}  // namespace fluvial
