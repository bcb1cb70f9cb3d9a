#include "data/file_rows.h"

#include <algorithm>

#include "base/uri.h"
#include "columnar/parquet_reader.h"
#include "protocol/deletion_vector.h"
#include "protocol/statistics.h"

namespace fluvial {
namespace {

std::optional<std::int64_t> LoggedRowCount(const FileAction& file) {
  return StatisticsParser({}).Parse(file.statistics.value_or("")).row_count;
}

}  // namespace

std::int64_t RowCountOf(const TableContext& context, const FileAction& file) {
  if (const auto logged = LoggedRowCount(file)) return *logged;
  return ParquetReader(*context.store, ResolveLogPath(context.location, file.path), file.size_bytes)
      .row_count();
}

std::optional<std::int64_t> LoggedLiveRows(const FileAction& file) {
  return LoggedRowCount(file).transform([&](std::int64_t rows) {
    return rows - (file.deletion_vector ? file.deletion_vector->cardinality : 0);
  });
}

void EnsureRowCount(const TableContext& context, FileAction& file) {
  if (LoggedRowCount(file)) return;
  file.statistics = RestatedStatistics(file.statistics.value_or(""), RowCountOf(context, file),
                                       file.deletion_vector.has_value());
}

RowSet DeletedRowsOf(const TableContext& context, const FileAction& file, std::int64_t row_count,
                     SharedOpens* opens) {
  if (!file.deletion_vector) return {};
  const DeletionVectorDescriptor& descriptor = *file.deletion_vector;
  std::string place = "in the log";
  try {
    const auto extent = LocateVector(descriptor, context.location);
    std::string bytes;
    if (extent) {
      place = extent->location;
      // The log does not give the size of a file of vectors.
      const std::shared_ptr<ReadableFile> vectors =
          opens != nullptr ? opens->Open(*context.store, place, std::nullopt)
                           : context.store->Open(place, std::nullopt);
      bytes.resize(std::min(extent->size, vectors->size()));
      bytes.resize(vectors->ReadAt(extent->offset, bytes));
    }
    RowSet deleted = extent ? DecodeVector(descriptor, bytes) : DecodeInlineVector(descriptor);
    if (!deleted.FitsIn(row_count))
      Fail(ErrorCode::kCorruptData, "it deletes a row that the file does not have");
    return deleted;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorruptData) throw;
    Fail(ErrorCode::kCorruptData,
         "the deletion vector {} of {} is damaged: {}. Restore it from a backup.", place,
         ResolveLogPath(context.location, file.path), error.what());
  }
}

}  // namespace fluvial
