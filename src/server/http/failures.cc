#include "server/http/failures.h"

#include "protocol/json.h"

namespace fluvial::server {
namespace {

int StatusOfCode(const Error& error) {
  using enum ErrorCode;
  switch (error.code()) {
    case kTableNotFound:
    case kVersionNotFound:
    case kSchemaNotFound:
    case kFileNotFound:
    case kTableReplaced:
      return kNotFound;
    case kTableExists:
    case kSchemaExists:
    case kStillInUse:
      return kConflict;
    default:
      if (error.is_conflict()) return kConflict;
      return error.code() < kConcurrentAppend ? kBadRequest : kServerError;
  }
}

const char* UnityCodeOf(int status) {
  switch (status) {
    case kUnauthorized:
      return "UNAUTHENTICATED";
    case kForbidden:
      return "PERMISSION_DENIED";
    case kNotFound:
      return "NOT_FOUND";
    case kConflict:
      return "ABORTED";
    case kTooLarge:
    case kTooManyRequests:
      return "RESOURCE_EXHAUSTED";
    default:
      return status < kServerError ? "INVALID_ARGUMENT" : "INTERNAL";
  }
}

Refusal RefusalFor(const std::exception& failure) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&failure)) return *refusal;
  if (const auto* error = dynamic_cast<const Error*>(&failure)) {
    // A client would take that code for its own user's wish.
    if (error->code() == ErrorCode::kCancelled) {
      return {kUnavailable, ErrorCode::kStoreUnreachable,
              "the server was shut down during this work. Run it again once it is back."};
    }
    const int status = StatusOfCode(*error);
    return {status, error->code(),
            std::string(status == kServerError ? "on the server: " : "") + error->what()};
  }
  if (dynamic_cast<const Json::exception*>(&failure) != nullptr) {
    return {kBadRequest, ErrorCode::kInvalidArgument,
            std::format("the request lacks a field, or has one of another type ({}). Compare it "
                        "with /openapi.json.",
                        failure.what())};
  }
  const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
  return {kServerError, lacks_memory ? ErrorCode::kOutOfMemory : ErrorCode::kBug,
          std::format("on the server: {}. Tell its administrator.", failure.what())};
}

}  // namespace

Response ResponseTo(const std::exception& failure) {
  const Refusal refusal = RefusalFor(failure);
  Response response{.status = refusal.status(),
                    .body = ToText({{"error_code", UnityCodeOf(refusal.status())},
                                    {"message", refusal.what()},
                                    {"code", refusal.code()}})};
  if (refusal.status() == kUnauthorized) response.headers = {{"WWW-Authenticate", "Bearer"}};
  if (refusal.status() == kTooManyRequests) response.headers = {{"Retry-After", "60"}};
  return response;
}

}  // namespace fluvial::server
