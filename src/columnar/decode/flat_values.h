#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include <parquet/types.h>

#include "columnar/decode/chunk_pages.h"

namespace fluvial {

/// Gathers the values of one batch of a column that is not nested. Throws as RequireOfChunk does.
class FlatValues {
 public:
  /// A null pointer unless what is stored so is `type`, apart from its width.
  static std::unique_ptr<FlatValues> For(parquet::Type::type stored, const arrow::DataType& type);

  virtual ~FlatValues() = default;

  virtual void SetDictionary(PageBytes plain, std::size_t count) = 0;

  /// Of each number. 0 for strings.
  virtual std::size_t stored_bytes() const = 0;

  /// No more than `rows` values may then be added.
  virtual void Start(std::size_t rows) = 0;

  /// Drops them from the start of `plain`, which is a page's.
  virtual void AddPlain(PageBytes& plain, std::size_t count) = 0;
  /// Strings, which it drops from the start of `joined`.
  virtual void AddJoined(std::span<const std::uint32_t> lengths, PageBytes& joined) = 0;
  virtual void AddFromDictionary(std::span<const std::uint32_t> indices) = 0;

  /// Arrow's buffers, from `validity` on. If that is null every row must have had a value, and
  /// otherwise each row whose bit is set.
  virtual arrow::BufferVector Finish(const BufferPtr& validity, std::size_t rows) = 0;
};

}  // namespace fluvial
