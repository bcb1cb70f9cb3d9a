#include "storage/http/client.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace fluvial {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr int kRetriesOfFirstConnection = 2;
constexpr milliseconds kPatienceForFirstConnection{2000};
constexpr milliseconds kImpatienceAfterGivingUp{250};
constexpr int kMaxRetryAfterSeconds = 30;

}  // namespace

bool IsTransient(const HttpResponse& response) {
  const int status = response.status;
  return status == 408 || status == 429 || (status / 100 == 5 && status != 501 && status != 505);
}

HttpClient::HttpClient(const StorageSettings& settings, std::shared_ptr<Environment> environment)
    : environment_(std::move(environment)),
      transport_(settings),
      max_retries_(static_cast<int>(settings.Number(Setting::kMaxRetries, 0, 10'000).value_or(10))),
      retry_timeout_(settings.Duration(Setting::kRetryTimeout).value_or(milliseconds(60'000))),
      first_backoff_(settings.Duration(Setting::kFirstBackoff).value_or(milliseconds(50))),
      max_backoff_(settings.Duration(Setting::kMaxBackoff).value_or(milliseconds(3000))),
      backoff_base_(settings.Number(Setting::kBackoffBase, 1, 100).value_or(2)) {}

HttpResponse HttpClient::SendOnce(const HttpRequest& request) {
  HttpResponse response = Exchange(request, transport_);
  was_answered_ = true;
  return response;
}

HttpResponse HttpClient::Retrying(const std::function<HttpResponse()>& attempt,
                                  const std::function<bool(const HttpResponse&)>& is_transient) {
  const auto start = steady_clock::now();
  const int max_retries = start < impatient_until_.load() ? 0 : max_retries_;
  // From the first failure on, so that a long upload which breaks is still tried again.
  std::optional<steady_clock::time_point> deadline;
  bool may_have_arrived = false;
  for (int retry = 0;; ++retry) {
    const auto is_used_up = [&] {
      if (!deadline) deadline = steady_clock::now() + retry_timeout_;
      if (retry < max_retries && steady_clock::now() < *deadline) return false;
      impatient_until_ = steady_clock::now() + kImpatienceAfterGivingUp;
      return true;
    };
    std::string retry_after;
    try {
      HttpResponse response = attempt();
      response.is_repeat |= may_have_arrived;
      if (!is_transient(response)) {
        impatient_until_ = steady_clock::time_point();
        return response;
      }
      if (is_used_up()) return response;
      may_have_arrived = true;
      retry_after = response.Header("retry-after");
    } catch (TransportError& error) {
      may_have_arrived |= error.may_have_arrived;
      error.may_have_arrived = may_have_arrived;
      const bool is_nowhere = !was_answered_ && !may_have_arrived &&
                              (retry >= kRetriesOfFirstConnection ||
                               steady_clock::now() - start > kPatienceForFirstConnection);
      if (!error.may_pass || is_nowhere || is_used_up()) throw;
    } catch (const Error& error) {
      // Such as credentials that cannot be renewed between two tries.
      if (may_have_arrived) throw TransportError(error.code(), error.what(), true, false);
      throw;
    }
    environment_->Sleep(PauseBefore(retry, retry_after));
  }
}

milliseconds HttpClient::PauseBefore(int retry, std::string_view retry_after) const {
  const double grown =
      static_cast<double>(first_backoff_.count()) * std::pow(backoff_base_, std::min(retry, 100));
  const auto longest =
      static_cast<std::uint64_t>(std::min(grown, static_cast<double>(max_backoff_.count())));
  // Chance keeps clients that failed together from coming back together.
  const milliseconds own(longest - environment_->RandomBits() % (longest / 2 + 1));
  const std::chrono::seconds asked(
      std::clamp(ParseNumber<int>(retry_after).value_or(0), 0, kMaxRetryAfterSeconds));
  return std::max(own, std::min<milliseconds>(asked, retry_timeout_));
}

}  // namespace fluvial
