#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/arrow.h"
#include "columnar/page_index.h"
#include "protocol/column_mapping.h"
#include "protocol/statistics.h"
#include "storage/store.h"

namespace parquet::arrow {
class FileReader;
}

namespace fluvial {

class ArrowInput;
class ParquetProjection;
class Seal;
struct ChunkAccess;

/// Shares memory, requests and cores among readers that run side by side. Its calls may wait.
class FetchPacer {
 public:
  virtual ~FetchPacer() = default;

  /// Up to how many bytes row groups may be fetched together. One is fetched whatever its size.
  virtual std::int64_t max_fetch_bytes() const = 0;

  /// The reader is to hold `bytes`, in place of those that it fetched before. Returns how many of
  /// the `requests` it may have in flight, or 0 if it is to stop.
  virtual int BeforeFetch(std::int64_t bytes, int requests) = 0;

  /// Returns whether to go on and decode.
  virtual bool AfterFetch() = 0;
};

/// One Parquet file, read as a table's columns. Errors name the file; damage is kCorruptData.
/// One thread at a time.
class ParquetReader {
 public:
  struct RowGroup {
    int index;
    std::int64_t first_row;
    std::int64_t row_count;
    /// A position among its bytes, by which a range of the file owns it.
    std::int64_t middle_offset;
  };

  /// Gets each batch with the position in the file of its first row. Returns whether to go on.
  using BatchHandler = std::function<bool(const BatchPtr& batch, std::int64_t first_row)>;

  ParquetReader(Store& store, const std::string& location,
                std::optional<std::int64_t> expected_size);
  /// Several readers may share the file.
  ParquetReader(std::shared_ptr<ReadableFile> source, std::string location);
  ParquetReader(const ParquetReader&) = delete;
  ParquetReader& operator=(const ParquetReader&) = delete;
  ~ParquetReader();

  const std::vector<RowGroup>& row_groups() const { return row_groups_; }
  std::int64_t row_count() const;

  /// The type stored under these struct field names, if the file has them.
  std::optional<Type> StoredTypeAt(std::span<const std::string> names) const;

  /// The file's own columns.
  Schema StoredSchema() const;

  /// Whether it has a time in nanoseconds, which Delta's other readers refuse.
  bool HasNanoseconds() const;

  /// Whether the file has a field, at any depth, that `wanted` lacks.
  bool HasFieldsBeyond(const Schema& wanted, ColumnMapping mapping) const;

  /// The fields of `wanted`, through structs, that the file lacks and that so are read as nulls.
  std::vector<ColumnPath> AbsentFields(const Schema& wanted, ColumnMapping mapping) const;

  /// What the footer says of a column in each of `groups`.
  std::vector<ColumnStatistics> Statistics(std::span<const RowGroup> groups, const Schema& schema,
                                           const ColumnPath& column, ColumnMapping mapping) const;

  /// What the page index says of a column in the group. Empty if that is unknown, as it is at a
  /// remote store, where the whole chunk is fetched anyway.
  std::vector<PageStatistics> PageIndex(const RowGroup& group, const Schema& schema,
                                        const ColumnPath& column, ColumnMapping mapping) const;

  /// Reads pass over a damaged page index. This throws for one, if the file has a seal.
  void RequireSoundIndexes() const;

  /// Lets `visit` read each group through the projections. Returns false if it or the pacer did.
  /// From a remote store, the columns of some groups at a time are fetched first, in few and
  /// concurrent requests.
  bool ForEachGroup(std::span<const RowGroup> groups,
                    std::initializer_list<ParquetProjection*> projections,
                    const std::function<bool(const RowGroup&)>& visit, FetchPacer* pacer);

  /// ForEachGroup, for all rows as batches of ToArrowSchema(wanted).
  bool Read(std::span<const RowGroup> groups, const Schema& wanted, ColumnMapping mapping,
            const BatchHandler& handle);

 private:
  friend class ParquetProjection;

  template <typename Function>
  auto NamingTheFile(const Function& function) const {
    try {
      return function();
    } catch (...) {
      RethrowNamingTheFile();
    }
  }
  [[noreturn]] void RethrowNamingTheFile() const;

  ChunkAccess Access() const;
  std::size_t Fetch(std::span<const RowGroup> groups, std::span<const int> leaves,
                    FetchPacer* pacer);

  std::string location_;
  std::shared_ptr<ArrowInput> input_;
  /// Null unless Fluvial wrote the file.
  std::unique_ptr<const Seal> seal_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::vector<RowGroup> row_groups_;
};

}  // namespace fluvial
