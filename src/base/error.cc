#include "base/error.h"

#include <cerrno>
#include <system_error>
#include <utility>

namespace fluvial {
namespace {

std::pair<ErrorCode, std::string_view> CodeAndRemedy(int error_number) {
  switch (error_number) {
    case ENOENT:
    case ENOTDIR:
      return {ErrorCode::kFileNotFound, "Check the path."};
    case EACCES:
    case EPERM:
    case EROFS:
      return {ErrorCode::kPermissionDenied, "Check its permissions."};
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return {ErrorCode::kStorageFull, "Free some space and try again."};
    case EMFILE:
    case ENFILE:
      return {ErrorCode::kStorageFailure, "Raise the limit on open files (ulimit -n)."};
    case ENAMETOOLONG:
      return {ErrorCode::kLimitExceeded, "Use a shorter path."};
    case EISDIR:
      return {ErrorCode::kInvalidArgument, "Name a file."};
    case ENOMEM:
      return {ErrorCode::kOutOfMemory, "Free some memory and try again."};
    default:
      return {ErrorCode::kStorageFailure, "Check the device and try again."};
  }
}

}  // namespace

void ThrowFormatted(ErrorCode code, std::string_view format, std::format_args args) {
  throw Error(code, std::vformat(format, args));
}

void FailWithErrno(int error_number, std::string_view action, std::string_view path) {
  const auto [code, remedy] = CodeAndRemedy(error_number);
  Fail(code, "cannot {} {}: {}. {}", action, path, std::generic_category().message(error_number),
       remedy);
}

}  // namespace fluvial
