#include "ops/maintain/zorder.h"

#include <numeric>
#include <random>

#include "base/batches.h"
#include "base/control.h"
#include "data/file_rows.h"
#include "data/row_buckets.h"
#include "expr/values.h"
#include "ops/define/column_names.h"

namespace fluvial {
namespace {

constexpr std::int64_t kSampleRows = 32 << 10;
constexpr int kMaxRankBits = 16;
constexpr std::int64_t kMaxSortBuckets = 1024;
/// Rows are sorted as one batch, whose strings cannot exceed 2 GiB.
constexpr std::int64_t kMaxSortedBytes = 1 << 30;
constexpr std::int64_t kSortedBatchRows = 64 << 10;
constexpr std::int64_t kSortBytesPerRow = 32;

/// Tells where in the order of a column a value lies.
class ColumnRanks {
 public:
  ColumnRanks(expr::BoundExpression column, const arrow::RecordBatch& sample)
      : column_(std::move(column)), sample_(column_.Evaluate(sample)) {
    const expr::Reader reader(*sample_);
    expr::WithRepresentation(column_.type(), [&]<typename T>() {
      auto& sorted = sorted_.emplace<std::vector<T>>();
      for (std::int64_t row = 0; row < sample_->length(); ++row) {
        if (!reader.is_null(row)) sorted.push_back(reader.Get<T>(row));
      }
      std::ranges::sort(sorted, expr::kSortsBefore);
    });
  }

  /// Numbers of `bits` bits, which the sample's values spread evenly over. Nulls come first.
  std::vector<std::uint32_t> Of(const arrow::RecordBatch& rows, int bits) const {
    const ArrayPtr values = column_.Evaluate(rows);
    const expr::Reader reader(*values);
    std::vector<std::uint32_t> ranks(rows.num_rows());
    std::visit(
        [&]<typename T>(const std::vector<T>& sorted) {
          const std::int64_t nulls = sample_->length() - std::ssize(sorted);
          for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
            if (reader.is_null(row)) continue;
            const std::int64_t below =
                nulls + (std::ranges::lower_bound(sorted, reader.Get<T>(row), expr::kSortsBefore) -
                         sorted.begin());
            ranks[row] = (std::min(below, sample_->length() - 1) << bits) / sample_->length();
          }
        },
        sorted_);
    return ranks;
  }

 private:
  expr::BoundExpression column_;
  ArrayPtr sample_;  // It owns the bytes of strings.
  std::variant<std::vector<std::int64_t>, std::vector<double>, std::vector<Int128>,
               std::vector<std::string_view>>
      sorted_;
};

class ZOrderCurve {
 public:
  ZOrderCurve(const std::vector<expr::BoundExpression>& columns, const arrow::RecordBatch& sample)
      : bits_(std::min(kMaxRankBits, 64 / static_cast<int>(columns.size()))) {
    for (const expr::BoundExpression& column : columns) columns_.emplace_back(column, sample);
    sample_points_ = PointsOf(sample);
    std::ranges::sort(sample_points_);
  }

  std::vector<std::uint64_t> PointsOf(const arrow::RecordBatch& rows) const {
    std::vector<std::uint64_t> points(rows.num_rows());
    const int stride = static_cast<int>(columns_.size());
    for (int shift = stride; const ColumnRanks& column : columns_) {
      --shift;
      for (std::size_t row = 0; const std::uint64_t rank : column.Of(rows, bits_)) {
        for (int bit = 0; bit < bits_; ++bit)
          points[row] |= ((rank >> bit) & 1) << (bit * stride + shift);
        ++row;
      }
    }
    return points;
  }

  /// Which of `count` stretches with about equally many rows the point lies in.
  std::uint16_t StretchOf(std::uint64_t point, std::size_t count) const {
    return (std::ranges::lower_bound(sample_points_, point) - sample_points_.begin()) * count /
           (sample_points_.size() + 1);
  }

 private:
  int bits_;
  std::vector<ColumnRanks> columns_;
  std::vector<std::uint64_t> sample_points_;
};

/// About kSampleRows rows at random, and at least one if there is any.
BatchPtr SampleOf(BatchSource& rows, std::int64_t row_count) {
  std::minstd_rand
      random;  // NOLINT(bugprone-random-generator-seed): equal tables are laid out alike.
  std::uniform_int_distribution<std::int64_t> gap(
      1, std::max<std::int64_t>(2 * row_count / kSampleRows - 1, 1));
  std::vector<BatchPtr> pieces;
  for (std::int64_t next = 0; const BatchPtr batch = rows.Next(); next -= batch->num_rows()) {
    std::vector<std::int32_t> chosen;
    for (; next < batch->num_rows(); next += gap(random))
      chosen.push_back(static_cast<std::int32_t>(next));
    if (!chosen.empty()) pieces.push_back(TakeRows(batch, chosen));
  }
  return pieces.empty() ? nullptr : Concatenated(pieces);
}

using PointAndRow = std::pair<std::uint64_t, std::int32_t>;

/// In steps that are short enough for a report between them.
void SortReporting(std::span<PointAndRow> order, const Control& control) {
  ReportProgress(control, {.activity = "sorting"});
  if (std::ssize(order) <= kSortedBatchRows) {
    std::ranges::sort(order);
    return;
  }
  const auto half = std::ssize(order) / 2;
  std::ranges::nth_element(order, order.begin() + half);
  SortReporting(order.first(half), control);
  SortReporting(order.subspan(half), control);
}

/// Rows that are sorted together in memory.
class SortedRun {
 public:
  SortedRun(const ZOrderCurve& curve, std::int64_t memory_bytes, const Control& control)
      : curve_(curve), control_(control), memory_bytes_(memory_bytes) {}

  void Add(BatchPtr rows) {
    bytes_ += BytesOf(*rows) + rows->num_rows() * kSortBytesPerRow;
    row_count_ += rows->num_rows();
    batches_.push_back(std::move(rows));
  }
  bool is_full() const { return bytes_ > memory_bytes_; }
  double bytes_per_row() const {
    return static_cast<double>(bytes_) / static_cast<double>(row_count_);
  }

  std::vector<BatchPtr> TakeUnsorted() {
    bytes_ = row_count_ = 0;
    return std::exchange(batches_, {});
  }

  void WriteTo(DataWriter& writer) {
    if (batches_.empty()) return;
    const BatchPtr rows = Concatenated(TakeUnsorted());
    std::vector<PointAndRow> order;
    order.reserve(rows->num_rows());
    for (std::int32_t row = 0; row < rows->num_rows();) {
      ReportProgress(control_, {.activity = "sorting"});
      for (const std::uint64_t point : curve_.PointsOf(*rows->Slice(row, kSortedBatchRows)))
        order.emplace_back(point, row++);
    }
    SortReporting(order, control_);
    for (const auto some : order | std::views::values | std::views::chunk(kSortedBatchRows))
      writer.Add(TakeRows(rows, some | std::ranges::to<std::vector>()));
  }

 private:
  const ZOrderCurve& curve_;
  const Control& control_;
  std::int64_t memory_bytes_;
  std::vector<BatchPtr> batches_;
  std::int64_t bytes_ = 0;
  std::int64_t row_count_ = 0;
};

}  // namespace

void WriteInZOrder(const TableContext& context, const ScanSpec& spec,
                   const std::vector<FileRef>& files, const std::vector<ColumnPath>& columns,
                   const Control& control, DataWriter& writer) {
  std::vector<expr::BoundExpression> keys;
  std::set<int> key_columns;
  for (const ColumnPath& path : columns) {
    keys.push_back(ValueAtPath(spec.table->schema, path));
    key_columns.insert(path[0]);
  }
  std::int64_t row_count = 0;
  for (const FileRef& file : files) {
    ReportProgress(control, {.activity = "counting rows"});
    row_count += RowCountOf(context, file.action());
  }
  const TableContext reading = WithMemoryShare(context, 0.3);
  const BatchPtr sample =
      SampleOf(*StreamFiles(reading, {spec.table, {key_columns.begin(), key_columns.end()}}, files,
                            std::nullopt, control),
               row_count);
  if (!sample) return;

  const ZOrderCurve curve(keys, *sample);
  const std::int64_t memory_bytes =
      std::min(context.resources.memory_budget_bytes / 3, kMaxSortedBytes);
  SortedRun run(curve, memory_bytes, control);
  const auto rows = StreamFiles(reading, spec, files, std::nullopt, control);
  while (BatchPtr batch = run.is_full() ? nullptr : rows->Next()) run.Add(std::move(batch));
  if (run.is_full()) {
    const auto total_bytes =
        static_cast<std::int64_t>(run.bytes_per_row() * static_cast<double>(row_count));
    const auto count =
        static_cast<std::size_t>(std::min(3 * total_bytes / memory_bytes + 1, kMaxSortBuckets));
    RowBuckets buckets(rows->schema(), count, context.resources);
    const auto deal = [&](const BatchPtr& batch) {
      ReportProgress(control, {.activity = "sorting"});
      std::vector<std::uint16_t> stretches;
      for (const std::uint64_t point : curve.PointsOf(*batch))
        stretches.push_back(curve.StretchOf(point, count));
      buckets.Add(batch, stretches);
    };
    std::ranges::for_each(run.TakeUnsorted(), deal);
    while (const BatchPtr batch = rows->Next()) deal(batch);
    buckets.Finish();
    for (std::size_t bucket = 0; bucket < count; ++bucket) {
      for (const RowBuckets::Piece& piece : buckets.pieces(bucket)) {
        // A bucket that is too large, as with many equal keys, is sorted in parts.
        if (run.is_full()) run.WriteTo(writer);
        ReportProgress(control, {.activity = "sorting"});
        run.Add(buckets.Read(piece));
      }
      run.WriteTo(writer);
    }
  }
  run.WriteTo(writer);
}

}  // namespace fluvial
