#pragma once

#include <optional>
#include <string_view>

namespace fluvial::server {

/// A file of web/, which the build puts into the program.
std::optional<std::string_view> WebFile(std::string_view name);

}  // namespace fluvial::server
