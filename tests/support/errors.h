#pragma once

#include <string>

#include <gmock/gmock.h>

#include "fluvial/error.h"

namespace fluvial {

/// Matches a callable that throws an Error with this code and every one of `parts` in its message.
template <typename... Parts>
auto Fails(ErrorCode code, const Parts&... parts) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::code, code),
                     testing::Property(&Error::what, testing::HasSubstr(std::string(parts)))...));
}

}  // namespace fluvial
