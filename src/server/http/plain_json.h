#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fluvial::server {

/// Throws kInvalidArgument, calling it `what`, unless the text is a JSON object that every parser
/// reads alike and soon: no name twice in an object, and within limits of depth and breadth.
/// Returns the names of its members.
std::vector<std::string> RequirePlainObject(std::string_view text, std::string_view what);

}  // namespace fluvial::server
