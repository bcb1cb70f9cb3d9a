#pragma once

#include <string_view>

#include "fluvial/error.h"

namespace fluvial {

/// The message without its remedy, the last of several sentences, and without a full stop: for a
/// caller that knows a better remedy. It lives as long as the error.
inline std::string_view CauseOf(const Error& error) {
  std::string_view message = error.what();
  if (!message.ends_with('.')) return message;
  message.remove_suffix(1);
  return message.substr(0, message.rfind(". "));
}

}  // namespace fluvial
