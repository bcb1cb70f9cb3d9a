#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"

namespace fluvial {

/// Credentials, and for how long they hold. A bearer token has no key.
struct Lease {
  std::string key_id;
  std::string secret;
  std::string token;
  std::string origin;  ///< For messages.
  std::optional<std::int64_t> expires_millis;
};

/// Where a lease comes from. The process keeps what was fetched, for all sources with the same
/// determinants. Threads may share a source, and a forked child may go on using it.
class LeaseSource {
 public:
  /// Is told the origin of the lease that it renews, if any.
  using Fetch = std::function<Lease(const std::string& former_origin)>;

  explicit LeaseSource(Lease fixed);
  /// `determinants` is all that decides whose credentials `fetch` gives.
  LeaseSource(const std::vector<std::string>& determinants, Fetch fetch);

  /// Shortly before the lease expires one caller renews it, while the others go on with it. Throws
  /// what the fetch threw, but only if no valid lease is left.
  Lease Current(Environment& environment) const;

  /// Has the next call fetch anew, unless `refused` was replaced already.
  void Forget(const Lease& refused) const;

  bool is_fixed() const { return fetch_ == nullptr; }

  /// A digest of the determinants.
  const std::string& fingerprint() const { return fingerprint_; }

 private:
  struct Slot;

  std::shared_ptr<Slot> FindSlot(std::int64_t now_millis) const;

  std::string fingerprint_;
  Lease fixed_;
  Fetch fetch_;
};

/// A LeaseSource that is chosen when it is first needed.
class LazyLeaseSource {
 public:
  explicit LazyLeaseSource(std::function<LeaseSource()> choose) : choose_(std::move(choose)) {}

  std::shared_ptr<const LeaseSource> Get();
  std::shared_ptr<const LeaseSource> Replace(LeaseSource source);

 private:
  std::function<LeaseSource()> choose_;
  std::shared_ptr<const LeaseSource> chosen_;
};

}  // namespace fluvial
