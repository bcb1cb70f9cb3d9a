#include "columnar/encode/encoded_chunk.h"

#include <algorithm>
#include <set>

#include "columnar/parquet_fields.h"

namespace fluvial {
namespace {

std::vector<std::int64_t> FirstRowsOfPages(EncodedChunk& chunk) {
  std::vector<std::int64_t> rows;
  for (ThriftValue& page : chunk.offset_index.At(offset_index_field::kLocations).items())
    rows.push_back(page.At(page_location_field::kFirstRow).number());
  return rows;
}

bool HasDeltas(EncodedChunk& chunk) {
  return std::ranges::any_of(
      chunk.metadata.At(column_field::kEncodings).items(), [](const ThriftValue& encoding) {
        return encoding.number() == std::to_underlying(PageEncoding::kDeltas);
      });
}

}  // namespace

void EncodedChunk::Move(std::int64_t bytes) {
  for (const int field : {column_field::kDataOffset, column_field::kDictionaryOffset}) {
    if (ThriftValue* offset = metadata.Find(field)) offset->number() += bytes;
  }
  for (ThriftValue& page : offset_index.At(offset_index_field::kLocations).items())
    page.At(page_location_field::kOffset).number() += bytes;
}

void DropIndexesThatSplitDeltas(std::span<EncodedChunk> chunks) {
  std::set<std::vector<std::int64_t>> layouts_of_deltas;
  for (EncodedChunk& chunk : chunks) {
    if (HasDeltas(chunk)) layouts_of_deltas.insert(FirstRowsOfPages(chunk));
  }
  for (EncodedChunk& chunk : chunks) {
    const std::vector<std::int64_t> own = FirstRowsOfPages(chunk);
    for (const std::vector<std::int64_t>& layout : layouts_of_deltas) {
      if (!std::ranges::includes(layout, own)) chunk.column_index.reset();
    }
  }
}

}  // namespace fluvial
