#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// The two passes over all bytes of a Parquet page, which are most of the time that a scan takes.
// They are our own for speed alone: on x86-64, with pages of numbers and text, about twice that of
// conda-forge's Snappy 1.2 and five times that of zlib 1.3. Tests hold them against both.

namespace fluvial {

/// Short copies are quicker at a fixed length, and so run this far past the end of a buffer.
inline constexpr std::size_t kPageSlackBytes = 64;

/// False unless `packed` is sound Snappy for exactly `out`, which the slack must follow.
bool DecompressSnappy(std::span<const std::uint8_t> packed, std::span<std::uint8_t> out);

/// Whether `packed` is sound Snappy for just its own last `size` bytes.
bool IsOneSnappyLiteral(std::span<const std::uint8_t> packed, std::size_t size);

/// What must come before at least one byte to make that so.
std::vector<std::uint8_t> SnappyLiteralStart(std::size_t size);

/// The CRC-32 of gzip.
std::uint32_t PageChecksum(std::span<const std::uint8_t> bytes);

}  // namespace fluvial
