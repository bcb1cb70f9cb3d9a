#pragma once

#include <cstdint>
#include <string_view>

// For tables in memory. The values may differ between releases, so they are never stored.

namespace fluvial {

std::uint64_t HashBytes(std::string_view bytes);

/// Every bit of the result depends on every bit given, and no two numbers share one.
inline std::uint64_t Scrambled(std::uint64_t bits) {
  constexpr std::uint64_t kOddConstant = 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 32)) * kOddConstant;
  bits = (bits ^ (bits >> 29)) * kOddConstant;
  return bits ^ (bits >> 32);
}

}  // namespace fluvial
