#include "storage/auth/lease.h"

#include <unistd.h>

#include <algorithm>
#include <format>
#include <future>
#include <limits>
#include <map>

#include "storage/http/digest.h"
#include "storage/process_lock.h"

namespace fluvial {
namespace {

/// No earlier: metadata services and Azure's CLI hand out the old lease until then.
constexpr std::int64_t kRenewAheadMillis = 5 * 60'000;
/// For a request to arrive, and for clocks that differ.
constexpr std::int64_t kLeaseMarginMillis = 60'000;
constexpr std::int64_t kMaxPauseAfterFailedRenewalMillis = 30'000;
/// Keys without an expiry may still be rotated.
constexpr std::int64_t kRecheckLastingLeaseMillis = 15 * 60'000;
/// The store judges a lease that has expired on arrival: our clock may be wrong, and EC2 serves
/// such leases on purpose during an outage.
constexpr std::int64_t kLifeOfStaleLeaseMillis = 20'000;

std::string FingerprintOf(const std::vector<std::string>& determinants) {
  std::string text;
  for (const std::string& part : determinants) text += std::format("{}:{}", part.size(), part);
  return Sha256(text);
}

}  // namespace

/// Guarded by LockProcessState.
struct LeaseSource::Slot {
  void Keep(const Lease& fetched, std::int64_t now) {
    lease = fetched;
    if (!fetched.expires_millis) {
      renew_at = now + kRecheckLastingLeaseMillis;
      wait_at = expires_at = std::numeric_limits<std::int64_t>::max();
      return;
    }
    expires_at =
        *fetched.expires_millis > now ? *fetched.expires_millis : now + kLifeOfStaleLeaseMillis;
    renew_at = expires_at - std::min(kRenewAheadMillis, (expires_at - now) / 2);
    wait_at = expires_at - std::min(kLeaseMarginMillis, (expires_at - now) / 4);
  }

  void PutOffRenewal(std::int64_t now) {
    renew_at = now + std::min(kMaxPauseAfterFailedRenewalMillis, (expires_at - now) / 2);
  }

  Lease lease;
  std::int64_t renew_at = 0;
  std::int64_t wait_at = 0;  ///< From then on, callers wait for a renewal that is under way.
  std::int64_t expires_at = 0;
  /// The process in which a thread is fetching. A forked child has no such thread.
  pid_t renewer = 0;
  std::shared_future<Lease> renewal;
};

LeaseSource::LeaseSource(Lease fixed)
    : fingerprint_(FingerprintOf({fixed.key_id, fixed.secret, fixed.token})),
      fixed_(std::move(fixed)) {}

LeaseSource::LeaseSource(const std::vector<std::string>& determinants, Fetch fetch)
    : fingerprint_(FingerprintOf(determinants)), fetch_(std::move(fetch)) {}

std::shared_ptr<LeaseSource::Slot> LeaseSource::FindSlot(std::int64_t now_millis) const {
  // Never destroyed, since other threads may be at work while the process exits.
  static auto* const slots = new std::map<std::string, std::shared_ptr<Slot>>;
  if (const auto found = slots->find(fingerprint_); found != slots->end()) return found->second;
  std::erase_if(*slots, [&](const auto& entry) {
    const Slot& slot = *entry.second;
    const std::int64_t end = slot.lease.expires_millis ? slot.expires_at : slot.renew_at;
    return slot.renewer != getpid() && end <= now_millis;
  });
  return (*slots)[fingerprint_] = std::make_shared<Slot>();
}

Lease LeaseSource::Current(Environment& environment) const {
  if (is_fixed()) return fixed_;
  std::int64_t now = environment.NowMillis();
  auto lock = LockProcessState();
  const std::shared_ptr<Slot> slot = FindSlot(now);
  if (now < slot->renew_at) return slot->lease;
  if (slot->renewer == getpid()) {
    if (now < slot->wait_at) return slot->lease;
    const std::shared_future<Lease> renewal = slot->renewal;
    lock.unlock();
    return renewal.get();
  }

  const std::string former_origin = slot->lease.origin;
  std::promise<Lease> promise;
  const std::shared_future<Lease> renewal = slot->renewal = promise.get_future().share();
  slot->renewer = getpid();
  lock.unlock();
  std::optional<Lease> fetched;
  std::exception_ptr failure;
  try {
    fetched = fetch_(former_origin);
  } catch (...) {
    failure = std::current_exception();
  }

  now = environment.NowMillis();
  lock.lock();
  slot->renewer = 0;
  if (fetched) {
    slot->Keep(*fetched, now);
    promise.set_value(slot->lease);
  } else if (now < slot->expires_at) {
    slot->PutOffRenewal(now);
    promise.set_value(slot->lease);
  } else {
    promise.set_exception(failure);
  }
  return renewal.get();
}

void LeaseSource::Forget(const Lease& refused) const {
  if (is_fixed()) return;
  const auto lock = LockProcessState();
  const std::shared_ptr<Slot> slot = FindSlot(0);
  if (slot->lease.key_id == refused.key_id && slot->lease.token == refused.token)
    slot->renew_at = slot->wait_at = slot->expires_at = 0;
}

std::shared_ptr<const LeaseSource> LazyLeaseSource::Get() {
  if (const auto lock = LockProcessState(); chosen_) return chosen_;
  return Replace(choose_());
}

std::shared_ptr<const LeaseSource> LazyLeaseSource::Replace(LeaseSource source) {
  auto chosen = std::make_shared<const LeaseSource>(std::move(source));
  auto former = chosen;
  const auto lock = LockProcessState();
  chosen_.swap(former);
  return chosen;
}

}  // namespace fluvial
