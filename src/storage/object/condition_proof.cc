#include "storage/object/condition_proof.h"

#include <set>

#include "storage/process_lock.h"

namespace fluvial {
namespace {

constexpr std::size_t kMaxProbeBytes = 1 << 20;

/// Under LockProcessState.
std::set<std::string>& ProvenAddresses() {
  static auto* const addresses = new std::set<std::string>;
  return *addresses;
}

}  // namespace

void ConditionProof::TryWith(const std::string& key, std::string_view bytes) {
  if (bytes.size() <= kMaxProbeBytes && !was_tried_.exchange(true) && !IsProven())
    Prove(key, bytes);
}

void ConditionProof::Require(const std::string& key) {
  if (IsProven()) return;
  const std::string probe = std::format("{}.probe.{}.tmp", key.substr(0, key.rfind('/') + 1),
                                        bucket_->environment().NewUuid());
  const auto tidy = [&] {
    try {
      bucket_->Delete(probe);
    } catch (const Error&) {
      return;  // Appending needs no right to delete, and every engine passes over a hidden file.
    }
  };
  try {
    bucket_->Put(probe, "");
    Prove(probe, "");
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kStoreUnreachable) tidy();
    throw;
  }
  tidy();
}

bool ConditionProof::IsProven() {
  const std::string address = bucket_->UnprovenAddress();
  const auto lock = LockProcessState();
  return address.empty() || ProvenAddresses().contains(address);
}

void ConditionProof::Prove(const std::string& key, std::string_view bytes) {
  const HttpResponse response = bucket_->Call(
      {"write", key},
      {.method = "PUT", .key = key, .headers = {{"if-none-match", "*"}}, .body = bytes},
      {412, 501});
  const std::string address = bucket_->UnprovenAddress();
  if (response.status != 412) {
    Fail(ErrorCode::kUnsupportedFeature,
         "cannot write to {}: the store at {} {} conditional writes (If-None-Match), so one "
         "writer's commit could replace another's. Upgrade the store, or check that no proxy drops "
         "the header. Its tables can still be read.",
         bucket_->LocationOfKey(""), OriginOf(address), response.ok() ? "ignores" : "has no");
  }
  const auto lock = LockProcessState();
  ProvenAddresses().insert(address);
}

}  // namespace fluvial
