#pragma once

#include <string>
#include <string_view>

namespace fluvial::formats {

/// Appends a variant as JSON. Throws kCorruptData if its bytes are malformed.
void AppendVariantAsJson(std::string_view metadata, std::string_view value, std::string& out);

}  // namespace fluvial::formats
