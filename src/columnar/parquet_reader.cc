#include "columnar/parquet_reader.h"

#include <algorithm>
#include <ranges>

#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>
#include <parquet/size_statistics.h>

#include "base/uri.h"
#include "columnar/arrow_input.h"
#include "columnar/chunk_statistics.h"
#include "columnar/decode/group_batches.h"
#include "columnar/legacy_calendar.h"
#include "columnar/parquet_projection.h"
#include "columnar/read_plan.h"
#include "protocol/arrow_types.h"

namespace fluvial {
namespace {

constexpr std::int64_t kMaxBatchRows = 64 << 10;
constexpr std::int64_t kMaxBatchBytes = 16 << 20;
/// A small batch stays in the cache, but one of few rows has too much overhead for each column.
constexpr std::int64_t kTargetBatchBytes = 2 << 20;
constexpr std::int64_t kLeastEfficientRows = 8 << 10;
/// Larger row groups are read a piece at a time, so that memory does not depend on their writer.
constexpr std::int64_t kMaxUnbufferedGroupBytes = 128 << 20;
constexpr std::int64_t kReadBufferBytes = 1 << 20;
constexpr std::int64_t kLeastLocalReadBytes = 32 << 10;
constexpr std::int64_t kMaxRemoteReadBufferBytes = 16 << 20;
/// Row groups of a remote file are fetched together up to this size.
constexpr std::int64_t kFetchBytes = 32 << 20;
constexpr int kMaxRequestsOfFile = 8;

template <typename T>
T Decoded(arrow::Result<T> result) {
  return Unwrap(std::move(result), ErrorCode::kCorruptData, "it is not sound Parquet");
}

/// A dictionary can make strings far smaller in the file than in memory.
std::int64_t DecodedBytes(const parquet::RowGroupMetaData& group) {
  std::int64_t strings = 0;
  for (int i = 0; i < group.num_columns(); ++i) {
    if (group.schema()->Column(i)->physical_type() != parquet::Type::BYTE_ARRAY) continue;
    if (const auto sizes = group.ColumnChunk(i)->size_statistics())
      strings += std::clamp<std::int64_t>(sizes->unencoded_byte_array_data_bytes.value_or(0), 0,
                                          std::int64_t{1} << 40);
  }
  return std::max(group.total_byte_size(), strings);
}

std::int64_t BatchRows(const parquet::RowGroupMetaData& group) {
  const std::int64_t row_bytes = std::max<std::int64_t>(DecodedBytes(group) / group.num_rows(), 1);
  return std::min(std::max(kTargetBatchBytes / row_bytes, kLeastEfficientRows),
                  std::max<std::int64_t>(kMaxBatchBytes / row_bytes, 1));
}

void AppendAbsent(const Type& wanted, std::span<const Reshape> plans, ColumnPath& path,
                  std::vector<ColumnPath>& absent) {
  for (int i = 0; i < std::ssize(wanted.children); ++i) {
    const Type& type = wanted.children[i].type;
    const bool is_stored = !plans.empty() && plans[i].source;
    path.push_back(i);
    if (type.kind == TypeKind::kStruct) {
      AppendAbsent(type, is_stored ? plans[i].children : std::span<const Reshape>(), path, absent);
    } else if (!is_stored) {
      absent.push_back(path);
    }
    path.pop_back();
  }
}

std::int64_t MiddleOffset(const parquet::RowGroupMetaData& group) {
  if (group.num_columns() == 0) return 0;
  const auto chunk = group.ColumnChunk(group.num_columns() / 2);
  return chunk->data_page_offset();
}

/// Where the chunks of these leaves lie. What a damaged footer says is left for Arrow to refuse.
std::vector<ByteRange> ChunkRanges(const parquet::RowGroupMetaData& group,
                                   std::span<const int> leaves, std::int64_t file_size) {
  std::vector<ByteRange> ranges;
  for (const int leaf : leaves) {
    if (const auto range = RangeOfChunk(*group.ColumnChunk(leaf), file_size))
      ranges.push_back(*range);
  }
  return ranges;
}

std::int64_t BytesOfRanges(std::span<const ByteRange> ranges) {
  return std::ranges::fold_left(ranges | std::views::transform(&ByteRange::size), std::int64_t{0},
                                std::plus());
}

bool IsRebased(const Type& type, const parquet::FileMetaData& file) {
  return (type.kind == TypeKind::kDate || type.is_timestamp()) && LegacyCalendar(file).is_used();
}

std::int64_t RemoteReadBufferBytes(const parquet::FileMetaData& file) {
  return std::clamp(kMaxUnbufferedGroupBytes / std::max(file.num_columns(), 1), kReadBufferBytes,
                    kMaxRemoteReadBufferBytes);
}

}  // namespace

void ParquetReader::RethrowNamingTheFile() const {
  constexpr std::string_view kRemedy =
      "Restore the file from a backup, or read a version that does not need it.";
  try {
    try {
      throw;
    } catch (const parquet::ParquetStatusException& error) {
      FailWithStatus(error.status(), ErrorCode::kCorruptData, "it is not sound Parquet");
    } catch (const parquet::ParquetException& error) {
      Fail(ErrorCode::kCorruptData, "it is not sound Parquet: {}", error.what());
    }
  } catch (const Error& error) {
    input_->RethrowStoreFailure();
    const ErrorCode code = error.code();
    if (code == ErrorCode::kUnsupportedFeature)
      Fail(code, "cannot read {}: {}", location_, error.what());
    if (code != ErrorCode::kCorruptData && code != ErrorCode::kInvalidValue &&
        code != ErrorCode::kInvalidSchema)
      throw;
    std::string_view cause = error.what();
    if (cause.ends_with('.')) cause.remove_suffix(1);
    Fail(ErrorCode::kCorruptData, "cannot read {}: {}. {}", location_, cause, kRemedy);
  }
}

ParquetReader::ParquetReader(Store& store, const std::string& location,
                             std::optional<std::int64_t> expected_size)
    : ParquetReader(store.Open(location, expected_size), location) {}

ParquetReader::ParquetReader(std::shared_ptr<ReadableFile> source, std::string location)
    : location_(std::move(location)), input_(std::make_shared<ArrowInput>(std::move(source))) {
  NamingTheFile([&] {
    parquet::ReaderProperties file_properties;
    file_properties.set_page_checksum_verification(true);
    seal_ = Seal::Read(*input_);
    auto file = parquet::ParquetFileReader::Open(input_, file_properties);
    input_->DropFetched();
    const auto metadata = file->metadata();
    std::int64_t rows = 0;
    std::int64_t batch_rows = kMaxBatchRows;
    for (int i = 0; i < metadata->num_row_groups(); ++i) {
      const auto group = metadata->RowGroup(i);
      if (group->num_rows() < 0) Fail(ErrorCode::kCorruptData, "a row group has a negative size");
      if (group->num_rows() == 0) continue;
      row_groups_.push_back({i, rows, group->num_rows(), MiddleOffset(*group)});
      rows += group->num_rows();
      batch_rows = std::min(batch_rows, BatchRows(*group));
      if (group->total_byte_size() > kMaxUnbufferedGroupBytes)
        file_properties.enable_buffered_stream();
    }
    if (file_properties.is_buffered_stream_enabled()) {
      file_properties.set_buffer_size(IsRemote(location_) ? RemoteReadBufferBytes(*metadata)
                                                          : kReadBufferBytes);
      file = parquet::ParquetFileReader::Open(input_, file_properties, metadata);
    }
    parquet::ArrowReaderProperties properties;
    properties.set_pre_buffer(false);  // It would start Arrow's own threads.
    properties.set_batch_size(batch_rows);
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    properties.set_arrow_extensions_enabled(false);
    reader_ = Decoded(parquet::arrow::FileReader::Make(arrow::default_memory_pool(),
                                                       std::move(file), properties));
  });
}

ParquetReader::~ParquetReader() = default;

std::int64_t ParquetReader::row_count() const {
  return row_groups_.empty() ? 0 : row_groups_.back().first_row + row_groups_.back().row_count;
}

std::optional<Type> ParquetReader::StoredTypeAt(std::span<const std::string> names) const {
  Schema path;
  for (const std::string& name : names | std::views::reverse)
    path = Type::Struct({{name, std::move(path)}});
  return NamingTheFile([&]() -> std::optional<Type> {
    const auto* field =
        FindField(reader_->manifest(), path, ColumnPath(names.size()), ColumnMapping::kNone);
    if (field == nullptr) return std::nullopt;
    return StoredType(reader_->manifest(), *field);
  });
}

Schema ParquetReader::StoredSchema() const {
  Schema schema = Type::Struct({});
  for (const auto& field : reader_->manifest().schema_fields)
    schema.children.push_back({field.field->name(), StoredType(reader_->manifest(), field)});
  return schema;
}

bool ParquetReader::HasNanoseconds() const {
  return std::ranges::any_of(reader_->manifest().column_index_to_field, [](const auto& leaf) {
    const auto* type = dynamic_cast<const arrow::TimestampType*>(leaf.second->field->type().get());
    return type != nullptr && type->unit() == arrow::TimeUnit::NANO;
  });
}

bool ParquetReader::HasFieldsBeyond(const Schema& wanted, ColumnMapping mapping) const {
  return NamingTheFile([&] { return PlanRead(reader_->manifest(), wanted, mapping); })
      .leaves_some_out;
}

std::vector<ColumnPath> ParquetReader::AbsentFields(const Schema& wanted,
                                                    ColumnMapping mapping) const {
  const ReadPlan plan =
      NamingTheFile([&] { return PlanRead(reader_->manifest(), wanted, mapping); });
  std::vector<ColumnPath> absent;
  ColumnPath path;
  AppendAbsent(wanted, plan.columns, path, absent);
  return absent;
}

std::vector<ColumnStatistics> ParquetReader::Statistics(std::span<const RowGroup> groups,
                                                        const Schema& schema,
                                                        const ColumnPath& column,
                                                        ColumnMapping mapping) const {
  return NamingTheFile([&] {
    std::vector<ColumnStatistics> statistics(groups.size());
    const auto* field = FindField(reader_->manifest(), schema, column, mapping);
    const auto metadata = reader_->parquet_reader()->metadata();
    const Type& type = FieldAt(schema, column).type;
    const bool rebased = IsRebased(type, *metadata);
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (field == nullptr) {
        statistics[i].null_count = groups[i].row_count;
      } else if (field->is_leaf() && !rebased) {
        statistics[i] = ChunkStatistics(*metadata, groups[i].index, field->column_index, type);
      }
    }
    return statistics;
  });
}

std::vector<PageStatistics> ParquetReader::PageIndex(const RowGroup& group, const Schema& schema,
                                                     const ColumnPath& column,
                                                     ColumnMapping mapping) const {
  return NamingTheFile([&]() -> std::vector<PageStatistics> {
    const auto* field = FindField(reader_->manifest(), schema, column, mapping);
    const auto metadata = reader_->parquet_reader()->metadata();
    const Type& type = FieldAt(schema, column).type;
    if (IsRemote(location_) || field == nullptr || !field->is_leaf() || IsRebased(type, *metadata))
      return {};
    return ReadPageIndex(*input_, *metadata, group.index, field->column_index, type, seal_.get());
  });
}

void ParquetReader::RequireSoundIndexes() const {
  if (!seal_) return;
  NamingTheFile(
      [&] { RequireSealedIndexes(*input_, *reader_->parquet_reader()->metadata(), *seal_); });
  input_->DropFetched();
}

/// Fetches the leaves of the first of `groups`, and of as many more as is worth while. Returns the
/// number of groups that can now be decoded, or 0 if the pacer says to stop.
std::size_t ParquetReader::Fetch(std::span<const RowGroup> groups, std::span<const int> leaves,
                                 FetchPacer* pacer) {
  input_->DropFetched();
  const auto metadata = reader_->parquet_reader()->metadata();
  const std::int64_t max_bytes =
      std::min(kFetchBytes, pacer != nullptr ? pacer->max_fetch_bytes() : kFetchBytes);
  std::vector<ByteRange> ranges;
  std::int64_t bytes = 0;
  std::size_t count = 0;
  for (; count < groups.size(); ++count) {
    const auto more = JoinedRanges(NamingTheFile([&] {
      return ChunkRanges(*metadata->RowGroup(groups[count].index), leaves, input_->size());
    }));
    // The gap to the group before may be read too.
    const std::int64_t gap =
        ranges.empty() || more.empty() ? 0 : more.front().start - ranges.back().end;
    bytes += BytesOfRanges(more) + (gap > 0 && gap <= kMaxGapBytes ? gap : 0);
    if (count > 0 && bytes > max_bytes) break;
    if (bytes <= kMaxUnbufferedGroupBytes) ranges.append_range(more);
  }
  ranges = JoinedRanges(std::move(ranges));
  int requests = static_cast<int>(std::clamp<std::size_t>(ranges.size(), 1, kMaxRequestsOfFile));
  if (pacer != nullptr) requests = pacer->BeforeFetch(BytesOfRanges(ranges), requests);
  if (requests == 0) return 0;
  input_->Fetch(ranges, requests);
  return pacer == nullptr || pacer->AfterFetch() ? count : 0;
}

/// A local page is best read just before it is decoded, while a remote read may be a request.
ChunkAccess ParquetReader::Access() const {
  if (!IsRemote(location_)) return {.read_bytes = kLeastLocalReadBytes, .seal = seal_.get()};
  if (input_->has_fetched()) return {.read_bytes = kMaxUnbufferedGroupBytes, .seal = seal_.get()};
  return {RemoteReadBufferBytes(*reader_->parquet_reader()->metadata()), /*may_seek=*/false};
}

bool ParquetReader::ForEachGroup(std::span<const RowGroup> groups,
                                 std::initializer_list<ParquetProjection*> projections,
                                 const std::function<bool(const RowGroup&)>& visit,
                                 FetchPacer* pacer) {
  std::vector<int> leaves;
  for (const ParquetProjection* projection : projections) leaves.append_range(projection->leaves());
  std::size_t fetched = IsRemote(location_) ? 0 : groups.size();
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (i == fetched) fetched += Fetch(groups.subspan(i), leaves, pacer);
    if (i == fetched || !visit(groups[i])) return false;
    for (ParquetProjection* projection : projections) projection->EndGroup();
  }
  input_->DropFetched();
  return true;
}

bool ParquetReader::Read(std::span<const RowGroup> groups, const Schema& wanted,
                         ColumnMapping mapping, const BatchHandler& handle) {
  ParquetProjection columns(*this, wanted, mapping);
  const auto visit = [&](const RowGroup& group) {
    for (std::int64_t row = group.first_row; row < group.first_row + group.row_count;) {
      const BatchPtr batch = columns.Read(group, row);
      if (!handle(batch, row)) return false;
      row += batch->num_rows();
    }
    return true;
  };
  return ForEachGroup(groups, {&columns}, visit, nullptr);
}

}  // namespace fluvial
