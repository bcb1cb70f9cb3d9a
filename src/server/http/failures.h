#pragma once

#include <exception>

#include "base/error.h"
#include "server/http/listener.h"

namespace fluvial::server {

inline constexpr int kBadRequest = 400;
inline constexpr int kUnauthorized = 401;
inline constexpr int kForbidden = 403;
inline constexpr int kNotFound = 404;
inline constexpr int kWrongMethod = 405;
inline constexpr int kConflict = 409;
inline constexpr int kTooLarge = 413;
inline constexpr int kTooManyRequests = 429;
inline constexpr int kServerError = 500;
inline constexpr int kUnavailable = 503;

/// The server's own no, as opposed to one from its storage with the same code.
class Refusal : public Error {
 public:
  Refusal(int status, ErrorCode code, const std::string& message)
      : Error(code, message), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

/// For what the user may not do, which goes into the audit trail.
template <typename... Args>
[[noreturn]] void Forbid(std::format_string<const Args&...> format, const Args&... args) {
  throw Refusal(kForbidden, ErrorCode::kPermissionDenied, std::format(format, args...));
}

/// In the form of Unity Catalog's errors, with Fluvial's code besides.
Response ResponseTo(const std::exception& failure);

}  // namespace fluvial::server
