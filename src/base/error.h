#pragma once

#include <format>
#include <string_view>

#include "fluvial/error.h"

namespace fluvial {

[[noreturn]] void ThrowFormatted(ErrorCode code, std::string_view format, std::format_args args);

/// Throws an Error. The message names the cause, then the remedy.
template <typename... Args>
[[noreturn]] void Fail(ErrorCode code, std::format_string<const Args&...> format,
                       const Args&... args) {
  ThrowFormatted(code, format.get(), std::make_format_args(args...));
}

/// Throws the Error for an `errno` value: "cannot {action} {path}: {reason}. {remedy}".
[[noreturn]] void FailWithErrno(int error_number, std::string_view action, std::string_view path);

}  // namespace fluvial
