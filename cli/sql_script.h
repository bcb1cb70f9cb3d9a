#pragma once

#include <string>

namespace fluvial::cli {

/// All of a file, or for "-" of standard input, as UTF-8. UTF-16 is known by its byte order mark.
/// Throws Error.
std::string ReadScript(const std::string& path);

}  // namespace fluvial::cli
