#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include <parquet/schema.h>

#include "columnar/encode/encoded_chunk.h"
#include "columnar/encode/page_compressor.h"
#include "columnar/parquet_fields.h"

namespace fluvial {

/// Frames the pages of a nullable column that is not nested, and describes them for the footer.
class ChunkBuilder {
 public:
  explicit ChunkBuilder(PageCompressor& compressor) : compressor_(compressor) {
    compressor.Forget();
  }

  /// `body` is the levels and then the values.
  void AddPage(PageBytes body, std::size_t rows, PageEncoding encoding);

  /// After the pages that use it, or never.
  void SetDictionary(PageBytes plain, std::size_t count);

  /// Without statistics.
  EncodedChunk Finish(const parquet::ColumnDescriptor& column) &&;

 private:
  BufferPtr Framed(PageBytes body, int kind, ThriftValue details);

  PageCompressor& compressor_;
  BufferPtr dictionary_;
  std::vector<BufferPtr> pages_;
  std::vector<ThriftValue> locations_;
  std::map<PageEncoding, int> page_counts_;
  std::int64_t rows_ = 0;
  std::int64_t page_bytes_ = 0;
  std::int64_t uncompressed_bytes_ = 0;
};

}  // namespace fluvial
