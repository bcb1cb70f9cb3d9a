#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/batch_source.h"
#include "columnar/row_group_encoder.h"
#include "data/row_intake.h"
#include "log/new_files.h"

namespace fluvial {

struct WriteSpec {
  DefinitionPtr table;
  std::optional<std::int64_t> target_file_bytes;
  Control control;
  /// Or kChangeData.
  FileActionKind kind = FileActionKind::kAdd;

  /// The size given, or else the table's. Throws kInvalidArgument.
  std::int64_t TargetFileBytes() const;
};

struct WrittenRows {
  std::vector<FileAction> files;
  std::int64_t row_count = 0;
};

/// The one write path: stores rows in durable data files with statistics, on all threads and within
/// the memory budget. Each partition keeps its order. Commits nothing. One thread at a time.
class DataWriter {
 public:
  /// The files go in `created`. Without an `intake` the rows have passed one before, and have the
  /// table's schema. Both outlive the writer. Throws if the context's Parquet options cannot be
  /// honoured.
  DataWriter(TableContext context, WriteSpec spec, NewFiles& created,
             const RowIntake* intake = nullptr);
  DataWriter(const DataWriter&) = delete;
  DataWriter& operator=(const DataWriter&) = delete;
  ~DataWriter();

  void Add(const BatchPtr& rows);
  void AddAll(BatchSource& rows);
  WrittenRows Finish();

 private:
  class Pipeline;

  const TableContext context_;
  const WriteSpec spec_;
  const std::int64_t target_file_bytes_;
  const EncoderSettings settings_;
  NewFiles& created_;
  const RowIntake* intake_;
  /// Made for the first row, since a table can have a schema in which no row can be stored.
  std::unique_ptr<Pipeline> pipeline_;
};

/// `context` with a part of its memory budget, for work that runs beside other work.
TableContext WithMemoryShare(TableContext context, double share);

}  // namespace fluvial
