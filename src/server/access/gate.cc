#include "server/access/gate.h"

#include "base/text.h"
#include "server/http/failures.h"
#include "storage/http/digest.h"

namespace fluvial::server {
namespace {

constexpr std::int64_t kMinuteMillis = 60'000;
constexpr std::size_t kMaxWrongTokens = 10;
constexpr std::size_t kMaxRecordedRefusals = 100;
constexpr std::size_t kMaxRecordedTargetCharacters = 200;

std::string_view BearerOf(std::string_view authorization) {
  constexpr std::string_view kScheme = "bearer ";
  if (!EqualsIgnoringCase(authorization.substr(0, kScheme.size()), kScheme)) return {};
  return Trim(authorization.substr(kScheme.size()));
}

}  // namespace

void Gate::ForgetPastMinute() {
  const std::int64_t now = environment_->NowMillis();
  if (std::abs(now - minute_start_millis_) < kMinuteMillis) return;
  minute_start_millis_ = now;
  wrong_digests_.clear();
  recorded_.clear();
}

catalog::Identity Gate::SignIn(const Request& request) {
  const std::string_view token = BearerOf(request.authorization);
  if (token.empty()) {
    throw Refusal(kUnauthorized, ErrorCode::kNotAuthenticated,
                  "this needs a token. Send it in the header 'Authorization: Bearer TOKEN'.");
  }
  const std::string digest = Sha256(token);
  {
    const std::scoped_lock lock(mutex_);
    ForgetPastMinute();
    const auto wrong = wrong_digests_.find(request.peer);
    if (wrong != wrong_digests_.end() && wrong->second.size() >= kMaxWrongTokens &&
        !known_digests_.contains(digest)) {
      throw Refusal(kTooManyRequests, ErrorCode::kNotAuthenticated,
                    "too many wrong tokens have come from this address. Wait for a minute.");
    }
  }
  std::optional<catalog::Identity> identity = registry_.Authenticate(token);
  {
    const std::scoped_lock lock(mutex_);
    if (identity) {
      known_digests_.insert(digest);
      return *std::move(identity);
    }
    known_digests_.erase(digest);
    wrong_digests_[request.peer].insert(digest);
  }
  Record(request, std::nullopt, "an unknown, revoked or expired token");
  throw Refusal(kUnauthorized, ErrorCode::kNotAuthenticated,
                "the server does not know this token, or it is revoked or has expired. Ask an "
                "administrator for a new one.");
}

void Gate::Record(const Request& request, const std::optional<std::string>& user,
                  std::string_view reason) {
  // Without the query, into which a careless client may have put its token.
  const std::string asked =
      request.method + " " +
      request.target.substr(0, std::min(request.target.find('?'), kMaxRecordedTargetCharacters));
  {
    const std::scoped_lock lock(mutex_);
    ForgetPastMinute();
    std::set<std::string>& recorded = recorded_[user ? "user " + *user : request.peer];
    if (recorded.size() == kMaxRecordedRefusals ||
        !recorded.insert(asked + std::string(reason)).second)
      return;
  }
  registry_.RecordRefusal(user, {{"request", asked}, {"from", request.peer}, {"reason", reason}});
}

}  // namespace fluvial::server
