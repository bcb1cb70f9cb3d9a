#pragma once

#include <atomic>

#include "storage/object/bucket.h"

namespace fluvial {

/// Finds out whether a store refuses to overwrite an object when it is asked not to. One that does
/// not would let two writers both commit one version. A process asks each bucket once. Both calls
/// throw kUnsupportedFeature for such a store. Threads may share it.
class ConditionProof {
 public:
  explicit ConditionProof(std::shared_ptr<Bucket> bucket) : bucket_(std::move(bucket)) {}

  /// Takes the chance of a small object that was just written under a new name, to do with one
  /// request what Require does with three.
  void TryWith(const std::string& key, std::string_view bytes);

  /// If need be, it makes and deletes a hidden object beside `key`.
  void Require(const std::string& key);

 private:
  bool IsProven();
  void Prove(const std::string& key, std::string_view bytes);

  std::shared_ptr<Bucket> bucket_;
  std::atomic<bool> was_tried_ = false;
};

}  // namespace fluvial
