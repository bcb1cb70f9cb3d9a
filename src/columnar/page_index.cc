#include "columnar/page_index.h"

#include <algorithm>

#include <parquet/metadata.h>
#include <parquet/page_index.h>
#include <parquet/schema.h>

#include "columnar/arrow_input.h"
#include "columnar/chunk_statistics.h"
#include "columnar/seal.h"

namespace fluvial {
namespace {

constexpr std::int64_t kMaxPageIndexBytes = 4 << 20;

BufferPtr BytesOfIndex(ArrowInput& input, const std::optional<parquet::IndexLocation>& place,
                       std::int64_t max_bytes = kMaxPageIndexBytes) {
  if (!place || place->offset <= 0 || place->length <= 0 || place->length > max_bytes ||
      place->length > input.size() - place->offset)
    return nullptr;
  return Unwrap(input.ReadAt(place->offset, place->length));
}

std::uint32_t ChecksumOfIndexes(const BufferPtr& bounds, const BufferPtr& offsets) {
  return SealChecksum((bounds ? bounds->ToString() : "") + (offsets ? offsets->ToString() : ""));
}

/// Some writers put placeholders where they have no bounds, or call such pages all null.
bool AgreesWithChunk(const std::vector<PageStatistics>& pages, const ColumnStatistics& chunk) {
  bool has_min = false;
  bool has_max = false;
  std::int64_t nulls = 0;
  for (const PageStatistics& page : pages) {
    const ColumnStatistics& own = page.statistics;
    if (page.row_count <= 0 || own.null_count < 0 || own.null_count > page.row_count) return false;
    nulls += own.null_count.value();
    if (own.null_count == page.row_count) continue;
    if (IsNull(own.min) || IsNull(own.max) || own.max < own.min) return false;
    has_min |= own.min <= chunk.min;
    has_max |= own.max >= chunk.max;
  }
  return has_min && has_max && nulls == chunk.null_count;
}

std::vector<PageStatistics> PagesOfIndexes(const parquet::ColumnIndex& bounds,
                                           const parquet::OffsetIndex& offsets, std::int64_t rows,
                                           const parquet::ColumnDescriptor& column,
                                           const Type& type) {
  const std::vector<parquet::PageLocation>& places = offsets.page_locations();
  if (places.empty() || places[0].first_row_index != 0 || !bounds.has_null_counts() ||
      bounds.null_pages().size() != places.size() || bounds.null_counts().size() != places.size())
    return {};
  std::vector<PageStatistics> pages(places.size());
  for (std::size_t i = places.size(); i-- > 0;) {
    const std::int64_t first_row = places[i].first_row_index;
    if (first_row < 0) return {};
    pages[i] = {first_row, std::exchange(rows, first_row) - first_row};
    if (!bounds.null_pages()[i])
      pages[i].statistics = StatisticsOfBounds(bounds.encoded_min_values().at(i),
                                               bounds.encoded_max_values().at(i), column, type);
    pages[i].statistics.null_count = bounds.null_counts()[i];
  }
  return pages;
}

}  // namespace

std::vector<PageStatistics> ReadPageIndex(ArrowInput& input, const parquet::FileMetaData& file,
                                          int row_group, int leaf, const Type& type,
                                          const Seal* seal) {
  const ColumnStatistics whole = ChunkStatistics(file, row_group, leaf, type);
  const parquet::ColumnDescriptor& column = *file.schema()->Column(leaf);
  if (IsNull(whole.min) || IsNull(whole.max) || column.max_repetition_level() > 0) return {};
  try {
    const auto group = file.RowGroup(row_group);
    const auto chunk = group->ColumnChunk(leaf);
    const BufferPtr bounds = BytesOfIndex(input, chunk->GetColumnIndexLocation());
    const BufferPtr offsets = BytesOfIndex(input, chunk->GetOffsetIndexLocation());
    if (!bounds || !offsets) return {};
    if (seal != nullptr &&
        seal->At(row_group, leaf, file.num_columns()).indexes != ChecksumOfIndexes(bounds, offsets))
      return {};
    const parquet::ReaderProperties properties;
    std::vector<PageStatistics> pages = PagesOfIndexes(
        *parquet::ColumnIndex::Make(column, bounds->data(), bounds->size(), properties),
        *parquet::OffsetIndex::Make(offsets->data(), offsets->size(), properties),
        group->num_rows(), column, type);
    if (AgreesWithChunk(pages, whole)) return pages;
  } catch (const parquet::ParquetException&) {  // NOLINT(bugprone-empty-catch): rows need no index.
  }
  return {};
}

void RequireSealedIndexes(ArrowInput& input, const parquet::FileMetaData& file, const Seal& seal) {
  // They lie together, from the first chunk's on, and a read of each might be a request.
  const auto first = file.RowGroup(0)->ColumnChunk(0);
  if (const auto start = first->GetColumnIndexLocation().or_else(
          [&] { return first->GetOffsetIndexLocation(); })) {
    const ByteRange all{std::clamp<std::int64_t>(start->offset, 0, input.size()), input.size()};
    input.Fetch({&all, 1}, 1);
  }
  for (int group = 0; group < file.num_row_groups(); ++group) {
    const auto chunks = file.RowGroup(group);
    for (int leaf = 0; leaf < file.num_columns(); ++leaf) {
      const auto chunk = chunks->ColumnChunk(leaf);
      if (seal.At(group, leaf, file.num_columns()).indexes !=
          ChecksumOfIndexes(BytesOfIndex(input, chunk->GetColumnIndexLocation(), INT32_MAX),
                            BytesOfIndex(input, chunk->GetOffsetIndexLocation(), INT32_MAX)))
        Fail(ErrorCode::kCorruptData, "a page index does not match its checksum");
    }
  }
}

}  // namespace fluvial
