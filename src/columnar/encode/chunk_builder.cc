#include "columnar/encode/chunk_builder.h"

#include <set>

namespace fluvial {
namespace {

ThriftValue EncodingValue(PageEncoding encoding) {
  return ThriftValue::I32(std::to_underlying(encoding));
}

ThriftValue PageCount(int kind, PageEncoding encoding, int count) {
  return ThriftValue::Struct()
      .With(page_count_field::kKind, ThriftValue::I32(kind))
      .With(page_count_field::kEncoding, EncodingValue(encoding))
      .With(page_count_field::kCount, ThriftValue::I32(count));
}

ThriftValue PageDetails(std::size_t count, PageEncoding encoding) {
  return ThriftValue::Struct()
      .With(page_v1_field::kCount, ThriftValue::I32(count))
      .With(page_v1_field::kEncoding, EncodingValue(encoding));
}

}  // namespace

void ChunkBuilder::AddPage(PageBytes body, std::size_t rows, PageEncoding encoding) {
  const BufferPtr& page = pages_.emplace_back(
      Framed(body, page_kind::kData,
             PageDetails(rows, encoding)
                 .With(page_v1_field::kLevelEncoding, EncodingValue(PageEncoding::kRuns))
                 .With(page_v1_field::kRepetitionEncoding, EncodingValue(PageEncoding::kRuns))));
  locations_.push_back(ThriftValue::Struct()
                           .With(page_location_field::kOffset, ThriftValue::I64(page_bytes_))
                           .With(page_location_field::kStoredSize, ThriftValue::I32(page->size()))
                           .With(page_location_field::kFirstRow, ThriftValue::I64(rows_)));
  page_bytes_ += page->size();
  rows_ += static_cast<std::int64_t>(rows);
  ++page_counts_[encoding];
}

void ChunkBuilder::SetDictionary(PageBytes plain, std::size_t count) {
  // How well indices compress says nothing of the values, nor of the pages that follow.
  compressor_.Forget();
  dictionary_ = Framed(plain, page_kind::kDictionary, PageDetails(count, PageEncoding::kPlain));
  compressor_.Forget();
}

BufferPtr ChunkBuilder::Framed(PageBytes body, int kind, ThriftValue details) {
  constexpr std::size_t kMaxHeaderBytes = 64;
  const auto [start, rest] = compressor_.Compress(body);
  const std::size_t stored_size = start.size() + rest.size();
  const BufferPtr buffer = Unwrap(arrow::AllocateBuffer(kMaxHeaderBytes + stored_size));
  std::uint8_t* const stored = buffer->mutable_data() + kMaxHeaderBytes;
  std::ranges::copy(rest, std::ranges::copy(start, stored).out);
  const auto checksum = static_cast<std::int32_t>(PageChecksum({stored, stored_size}));
  const std::string header =
      ThriftValue::Struct()
          .With(page_field::kKind, ThriftValue::I32(kind))
          .With(page_field::kSize, ThriftValue::I32(body.size()))
          .With(page_field::kStoredSize, ThriftValue::I32(stored_size))
          .With(page_field::kChecksum, ThriftValue::I32(checksum))
          .With(kind == page_kind::kData ? page_field::kData : page_field::kDictionary,
                std::move(details))
          .Serialize();
  std::ranges::copy(header, stored - header.size());
  uncompressed_bytes_ += std::ssize(header) + std::ssize(body);
  return arrow::SliceBuffer(buffer, kMaxHeaderBytes - header.size());
}

EncodedChunk ChunkBuilder::Finish(const parquet::ColumnDescriptor& column) && {
  std::set<PageEncoding> used = {PageEncoding::kRuns};
  std::vector<ThriftValue> page_counts;
  if (dictionary_) {
    used.insert(PageEncoding::kPlain);
    page_counts.push_back(PageCount(page_kind::kDictionary, PageEncoding::kPlain, 1));
  }
  for (const auto& [encoding, count] : page_counts_) {
    used.insert(encoding);
    page_counts.push_back(PageCount(page_kind::kData, encoding, count));
  }
  std::vector<ThriftValue> encodings;
  for (const PageEncoding encoding : used) encodings.push_back(EncodingValue(encoding));
  const std::int64_t dictionary_bytes = dictionary_ ? dictionary_->size() : 0;
  EncodedChunk chunk{
      .pages = std::move(pages_),
      .metadata =
          ThriftValue::Struct()
              .With(column_field::kType, ThriftValue::I32(column.physical_type()))
              .With(column_field::kEncodings, ThriftValue::List(std::move(encodings)))
              .With(column_field::kPath, ThriftValue::List({ThriftValue::Binary(column.name())}))
              .With(column_field::kCodec, ThriftValue::I32(compressor_.codec_number()))
              .With(column_field::kValueCount, ThriftValue::I64(rows_))
              .With(column_field::kSize, ThriftValue::I64(uncompressed_bytes_))
              .With(column_field::kStoredSize, ThriftValue::I64(dictionary_bytes + page_bytes_))
              .With(column_field::kDataOffset, ThriftValue::I64(0))
              .With(column_field::kPageCounts, ThriftValue::List(std::move(page_counts))),
      .offset_index = ThriftValue::Struct().With(offset_index_field::kLocations,
                                                 ThriftValue::List(std::move(locations_)))};
  if (dictionary_) {
    chunk.Move(dictionary_bytes);
    chunk.metadata.Set(column_field::kDictionaryOffset, ThriftValue::I64(0));
    chunk.pages.insert(chunk.pages.begin(), std::move(dictionary_));
  }
  return chunk;
}

}  // namespace fluvial
