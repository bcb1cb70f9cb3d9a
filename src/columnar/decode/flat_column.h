#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include "columnar/decode/flat_values.h"
#include "columnar/decode/number_runs.h"

namespace fluvial {

/// Decodes one chunk of a column that is not nested, as Arrow would but much faster. It knows only
/// the usual types and encodings. For all else, damage included, it throws kCorruptData, and Arrow
/// has the last word.
class FlatColumn {
 public:
  /// A null pointer if the footer already shows that the chunk is not for this class.
  static std::unique_ptr<FlatColumn> Open(ArrowInput& input,
                                          const parquet::arrow::SchemaField& field,
                                          const parquet::RowGroupMetaData& group,
                                          std::int64_t read_bytes, std::deque<ListedPage> listed);

  FlatColumn(ChunkPages pages, std::unique_ptr<FlatValues> values, ArrowTypePtr type,
             bool has_levels, std::int64_t rows);

  /// At least one row, and at most those that remain. Strings are never large, or views.
  ArrayPtr Read(std::int64_t rows);

  /// No more than remain.
  void Skip(std::int64_t rows);

 private:
  void StartPage();
  /// Reads levels into the batch's validity from `first` on, and counts the rows with a value.
  std::size_t ReadLevels(std::size_t first, std::size_t count, std::size_t rows);
  void ReadValues(std::size_t count);

  ChunkPages pages_;
  std::unique_ptr<FlatValues> values_;
  const ArrowTypePtr type_;
  const bool has_levels_;
  /// In pages that have not been started.
  std::int64_t later_rows_;
  bool may_have_dictionary_ = true;
  /// Its count and values are those that remain.
  ChunkPages::Page page_;
  /// The page's numbers or the lengths of its strings, if they were deltas.
  PageBuffer plain_;
  /// Those lengths that remain.
  PageBytes lengths_;
  NumberRuns levels_;
  NumberRuns indices_;
  /// Null until the batch has a null.
  BufferPtr validity_;
};

}  // namespace fluvial
