#include "columnar/encode/encoded_chunk.h"

#include "columnar/parquet_fields.h"

namespace fluvial {

void EncodedChunk::Move(std::int64_t bytes) {
  for (const int field : {column_field::kDataOffset, column_field::kDictionaryOffset}) {
    if (ThriftValue* offset = metadata.Find(field)) offset->number() += bytes;
  }
  for (ThriftValue& page : offset_index.At(offset_index_field::kLocations).items())
    page.At(page_location_field::kOffset).number() += bytes;
}

}  // namespace fluvial
