#include "data/table_writer.h"

#include <algorithm>

#include <arrow/record_batch.h>

#include "base/batches.h"
#include "base/control.h"
#include "base/work_queue.h"
#include "data/data_files.h"
#include "data/partition_buffers.h"
#include "protocol/properties.h"

namespace fluvial {
namespace {

constexpr std::int64_t kDefaultTargetFileBytes = 128 << 20;
// Sizes in memory, before encoding.
constexpr std::int64_t kMaxRowGroupBytes = 64 << 20;
constexpr std::int64_t kMinRowGroupBytes = 16 << 10;
constexpr std::int64_t kChunksPerRowGroup = 8;
/// Bounds what a dictionary or run-end encoded chunk grows to.
constexpr std::int64_t kMaxChunkRows = 128 << 10;
/// Batches below this are joined: each has its price in every later step.
constexpr std::int64_t kSmallBatchRows = 2048;

/// The steps that need no order, and so run on any thread.
std::vector<PreparedRows> Prepare(std::vector<BatchPtr> batches, const RowIntake* intake,
                                  const TableDefinition& table, const DataFileFormat& format) {
  std::int64_t row_count = 0;
  for (BatchPtr& batch : batches) {
    if (intake != nullptr) batch = intake->Complete(*batch);
    row_count += batch->num_rows();
  }
  if (!table.partition_columns.empty() || row_count < kSmallBatchRows * std::ssize(batches))
    batches = {Concatenated(batches)};
  std::vector<PreparedRows> prepared;
  for (const BatchPtr& rows : batches) {
    PartitionedRows grouped = GroupByPartition(*rows, table);
    BatchPtr stored = format.ToStored(*rows);
    if (!grouped.order.empty()) stored = TakeRows(stored, grouped.order);
    prepared.push_back({stored, BytesOf(*stored), std::move(grouped.runs)});
  }
  return prepared;
}

/// Half of the budget is for the row groups being encoded, each as rows and as Parquet.
std::int64_t RowGroupBytes(const Resources& resources, std::int64_t target_file_bytes) {
  const std::int64_t affordable =
      resources.memory_budget_bytes / (3 * std::int64_t{resources.threads + 1});
  return std::clamp(std::min(affordable, target_file_bytes / 2), kMinRowGroupBytes,
                    kMaxRowGroupBytes);
}

/// The rows to gather for row groups of `group_rows`. Small ones are gathered several at a time, or
/// many partitions would each get a file for every few of them.
std::int64_t GatheredRows(std::int64_t group_rows) {
  constexpr std::int64_t kMaxGroups = 1024;
  return group_rows *
         std::clamp<std::int64_t>(PartitionBuffers::kRowGroupRows / group_rows, 1, kMaxGroups);
}

std::vector<std::vector<BatchPtr>> CutIntoGroups(std::span<const BatchPtr> batches,
                                                 std::int64_t group_rows) {
  std::vector<std::vector<BatchPtr>> groups;
  std::int64_t room = 0;
  for (BatchPtr rest : batches) {
    while (rest->num_rows() > 0) {
      if (room == 0) {
        groups.emplace_back();
        room = group_rows;
      }
      const std::int64_t count = std::min(room, rest->num_rows());
      groups.back().push_back(rest->Slice(0, count));
      rest = rest->Slice(count);
      room -= count;
    }
  }
  return groups;
}

}  // namespace

/// Moves rows through three stages: prepare, gather by partition, encode. The calling thread passes
/// the results from each to the next, in order, and waits whenever a stage is full.
class DataWriter::Pipeline {
 public:
  Pipeline(const TableContext& context, const WriteSpec& spec, const RowIntake* intake,
           std::int64_t target_file_bytes, const EncoderSettings& settings, NewFiles& created)
      : watch_{StoppingOnThrow(spec.control), {.activity = "writing"}},
        max_group_rows_(settings.options.max_row_group_rows),
        threads_(context.resources.threads),
        row_group_bytes_(RowGroupBytes(context.resources, target_file_bytes)),
        intake_(intake),
        table_(*spec.table),
        format_(*spec.table, settings),
        buffers_({row_group_bytes_,
                  std::max(context.resources.memory_budget_bytes * 3 / 8, 2 * row_group_bytes_),
                  threads_, DataFiles::kMaxOpenFiles, max_group_rows_.transform(GatheredRows)},
                 watch_, [this](PartitionBuffers::RowGroup group) { Encode(std::move(group)); }),
        files_(context, format_, spec.kind, target_file_bytes, created, watch_),
        preparing_(threads_),
        encoding_(threads_) {}

  void Add(const BatchPtr& batch) {
    watch_.Report();
    if (batch->num_rows() == 0) return;
    const std::int64_t chunk_bytes = row_group_bytes_ / kChunksPerRowGroup;
    const std::int64_t row_bytes = BytesOf(*batch) / batch->num_rows() + 1;
    const std::int64_t slice_rows =
        std::clamp<std::int64_t>(chunk_bytes / row_bytes, 1, kMaxChunkRows);
    for (std::int64_t first = 0; first < batch->num_rows(); first += slice_rows) {
      chunk_.push_back(batch->Slice(first, slice_rows));
      chunk_rows_ += chunk_.back()->num_rows();
      chunk_bytes_ +=
          chunk_.back()->num_rows() * row_bytes + batch->num_columns() * kArrayOverheadBytes;
      if (2 * chunk_bytes_ >= chunk_bytes || 2 * chunk_rows_ >= kMaxChunkRows) PrepareChunk();
    }
  }

  WrittenRows Finish() {
    if (!chunk_.empty()) PrepareChunk();
    while (!preparing_.empty()) GatherOldest();
    buffers_.Flush();
    while (!encoding_.empty()) StoreOldest();
    return {files_.Finish(), watch_.progress.rows};
  }

 private:
  static constexpr std::int64_t kArrayOverheadBytes = 256;

  struct Encoded {
    const NullableStringMap* partition;
    bool is_last;
    std::vector<DataRowGroup> groups;
  };

  void PrepareChunk() {
    preparing_.Push([this, batches = std::exchange(chunk_, {})]() mutable {
      return Prepare(std::move(batches), intake_, table_, format_);
    });
    chunk_rows_ = chunk_bytes_ = 0;
    while (std::cmp_greater(preparing_.size(), threads_) || preparing_.ready()) GatherOldest();
    while (encoding_.ready()) StoreOldest();
  }

  void GatherOldest() {
    for (PreparedRows& rows : preparing_.Pop(watch_)) {
      watch_.progress.rows += rows.stored->num_rows();
      buffers_.Add(std::move(rows));
    }
    watch_.Report();
  }

  void Encode(PartitionBuffers::RowGroup rows) {
    encoding_.Push([this, rows = std::move(rows)] {
      Encoded encoded{rows.partition, rows.is_last};
      for (const auto& group : CutIntoGroups(rows.load(), max_group_rows_.value_or(INT64_MAX)))
        encoded.groups.push_back(format_.Encode(group, watch_.control.stop));
      return encoded;
    });
    while (std::cmp_greater(encoding_.size(), threads_)) StoreOldest();
  }

  void StoreOldest() {
    Encoded encoded = encoding_.Pop(watch_);
    for (DataRowGroup& group : encoded.groups) {
      watch_.progress.bytes_done += group.encoded.size_bytes();
      const bool is_last = encoded.is_last && &group == &encoded.groups.back();
      files_.Append(encoded.partition, std::move(group), is_last);
      watch_.Report();
    }
  }

  Watch watch_;
  const std::optional<std::int64_t> max_group_rows_;
  const int threads_;
  const std::int64_t row_group_bytes_;
  const RowIntake* intake_;
  const TableDefinition& table_;
  const DataFileFormat format_;
  std::vector<BatchPtr> chunk_;
  std::int64_t chunk_rows_ = 0;
  std::int64_t chunk_bytes_ = 0;
  PartitionBuffers buffers_;
  DataFiles files_;
  // Last, so that their jobs end before what they use goes.
  WorkQueue<std::vector<PreparedRows>> preparing_;
  WorkQueue<Encoded> encoding_;
};

std::int64_t WriteSpec::TargetFileBytes() const {
  if (target_file_bytes && *target_file_bytes <= 0)
    Fail(ErrorCode::kInvalidArgument, "the target file size is {}. Give a size above 0.",
         *target_file_bytes);
  return target_file_bytes.value_or(
      BytesProperty(table->metadata.properties, property::kTargetFileSize)
          .value_or(kDefaultTargetFileBytes));
}

DataWriter::DataWriter(TableContext context, WriteSpec spec, NewFiles& created,
                       const RowIntake* intake)
    : context_(std::move(context)),
      spec_(std::move(spec)),
      target_file_bytes_(spec_.TargetFileBytes()),
      settings_(*spec_.table, context_.parquet),
      created_(created),
      intake_(intake) {}

DataWriter::~DataWriter() = default;

void DataWriter::Add(const BatchPtr& rows) {
  if (!pipeline_ && rows->num_rows() == 0) {
    ReportProgress(spec_.control, {.activity = "writing"});
    return;
  }
  if (!pipeline_)
    pipeline_ = std::make_unique<Pipeline>(context_, spec_, intake_, target_file_bytes_, settings_,
                                           created_);
  pipeline_->Add(rows);
}

void DataWriter::AddAll(BatchSource& rows) {
  while (const BatchPtr batch = rows.Next()) Add(batch);
}

WrittenRows DataWriter::Finish() {
  return pipeline_ ? std::exchange(pipeline_, nullptr)->Finish() : WrittenRows();
}

TableContext WithMemoryShare(TableContext context, double share) {
  std::int64_t& bytes = context.resources.memory_budget_bytes;
  bytes = static_cast<std::int64_t>(static_cast<double>(bytes) * share);
  return context;
}

}  // namespace fluvial
