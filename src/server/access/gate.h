#pragma once

#include <map>
#include <mutex>
#include <set>

#include "catalog/registry/registry.h"
#include "server/http/listener.h"

namespace fluvial::server {

/// Tells who sent a request, and keeps the record of refusals. Threads may share it.
class Gate {
 public:
  Gate(catalog::Registry& registry, std::shared_ptr<Environment> environment)
      : registry_(registry), environment_(std::move(environment)) {}

  /// Asks the database each time, so that a revocation holds at once. Throws a Refusal.
  catalog::Identity SignIn(const Request& request);

  /// Enters it in the audit trail, unless its user or address has had the same this minute, or too
  /// many.
  void Record(const Request& request, const std::optional<std::string>& user,
              std::string_view reason);

 private:
  /// Distinct texts by their source, in one minute.
  using Tally = std::map<std::string, std::set<std::string>>;

  /// With the lock.
  void ForgetPastMinute();

  catalog::Registry& registry_;
  std::shared_ptr<Environment> environment_;
  std::mutex mutex_;
  std::int64_t minute_start_millis_ = 0;
  Tally wrong_digests_;
  Tally recorded_;
  /// Of tokens that have been right. A neighbour's guessing does not lock their users out.
  std::set<std::string> known_digests_;
};

}  // namespace fluvial::server
