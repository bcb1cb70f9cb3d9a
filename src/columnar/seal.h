#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "columnar/arrow_input.h"

namespace fluvial {

/// Parquet has checksums for the contents of pages alone, though one changed bit in a bound or a
/// header gives wrong rows too. A seal covers those. It lies just before the footer, where other
/// readers never look; docs/protocol.md has its layout.
class Seal {
 public:
  struct Chunk {
    /// Of the headers of its pages, one after the other.
    std::uint32_t headers = 0;
    /// Of its column index, if it has one, and then its offset index.
    std::uint32_t indexes = 0;
  };

  /// Null if the file has none. Throws kCorruptData if the footer is not the one that was sealed.
  /// It leaves the file's end fetched, for Arrow to read the footer from.
  static std::unique_ptr<const Seal> Read(ArrowInput& input);

  /// Chunks come in the footer's order.
  void Add(Chunk chunk) { chunks_.push_back(chunk); }
  const Chunk& At(int row_group, int leaf, int leaf_count) const;

  /// What goes before this footer.
  std::string BytesBefore(std::string_view footer) const;

 private:
  std::vector<Chunk> chunks_;
};

std::uint32_t SealChecksum(std::string_view bytes);

}  // namespace fluvial
