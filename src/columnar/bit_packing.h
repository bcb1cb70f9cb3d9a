#pragma once

#include <cstddef>
#include <cstdint>

// Parquet packs numbers in groups of 8, which at `width` bits each take `width` bytes. Both
// directions run up to kPageSlackBytes past the packed bytes. `Number` is uint32_t or uint64_t.

namespace fluvial {

inline constexpr std::size_t kPackedGroup = 8;

/// Each number must fit the width.
template <typename Number>
void PackGroups(const Number* numbers, std::size_t groups, unsigned width, std::uint8_t* packed);

template <typename Number>
void UnpackGroups(const std::uint8_t* packed, std::size_t groups, unsigned width, Number* numbers);

}  // namespace fluvial
