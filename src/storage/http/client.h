#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "base/environment.h"
#include "storage/http/message.h"
#include "storage/http/transport.h"
#include "storage/settings.h"

namespace fluvial {

/// Whether the status says "not now": 408, 429, and 5xx but for 501 and 505.
bool IsTransient(const HttpResponse& response);

/// Sends requests with the user's time-outs, certificates and proxy. It follows no redirect.
/// Threads may share it, and a forked child may go on using it.
class HttpClient {
 public:
  /// Throws kInvalidArgument for settings that cannot be used.
  HttpClient(const StorageSettings& settings, std::shared_ptr<Environment> environment);

  /// Throws TransportError.
  HttpResponse SendOnce(const HttpRequest& request);

  /// Calls `attempt`, which is SendOnce or several of them, again after a growing pause while it
  /// throws a TransportError that may pass or `is_transient` holds. Once the retries are used up
  /// it returns or throws what the last did, with `is_repeat` and `may_have_arrived` for all tries.
  /// A server that has never answered gets few, so that a wrong address fails within seconds. One
  /// that has just used them up gets none, so that tidying after that failure does not wait again.
  HttpResponse Retrying(const std::function<HttpResponse()>& attempt,
                        const std::function<bool(const HttpResponse&)>& is_transient = IsTransient);

  HttpResponse Send(const HttpRequest& request) {
    return Retrying([&] { return SendOnce(request); });
  }

  Environment& environment() const { return *environment_; }

 private:
  std::chrono::milliseconds PauseBefore(int retry, std::string_view retry_after) const;

  std::shared_ptr<Environment> environment_;
  TransportOptions transport_;
  int max_retries_;
  std::chrono::milliseconds retry_timeout_;
  std::chrono::milliseconds first_backoff_;
  std::chrono::milliseconds max_backoff_;
  double backoff_base_;
  std::atomic<bool> was_answered_ = false;
  std::atomic<std::chrono::steady_clock::time_point> impatient_until_;
};

}  // namespace fluvial
