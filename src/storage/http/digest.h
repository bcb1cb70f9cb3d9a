#pragma once

#include <optional>
#include <string>
#include <string_view>

// The digests are raw bytes.

namespace fluvial {

std::string Md5(std::string_view bytes);
std::string Sha1(std::string_view bytes);
std::string Sha256(std::string_view bytes);
std::string HmacSha256(std::string_view key, std::string_view bytes);

/// Fit for a secret.
std::string UnguessableBytes(std::size_t count);

std::string ToHex(std::string_view bytes);
std::string ToBase64(std::string_view bytes);
std::optional<std::string> FromBase64(std::string_view text);

}  // namespace fluvial
