#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Digests come as bytes.

namespace fluvial::expr {

std::string Md5(std::string_view bytes);
std::string Sha1(std::string_view bytes);

/// `bits` is 224, 256, 384 or 512.
std::string Sha2(std::string_view bytes, int bits);

/// Spark's variant, which mixes each of the last bytes by itself.
std::uint32_t Murmur3(std::string_view bytes, std::uint32_t seed);

std::uint64_t XxHash64(std::string_view bytes, std::uint64_t seed);

}  // namespace fluvial::expr
