#include "sql/query/scan_function.h"

#include <arrow/record_batch.h>

#include "base/control.h"

namespace fluvial::sql {
namespace {

struct BoundScan {
  std::shared_ptr<Scan> scan;
  int threads;
};

/// One reading of a scan, from which DuckDB's threads take turns to get rows. Where their order
/// matters it uses only one.
class ScanCursor {
 public:
  ScanCursor(std::shared_ptr<Scan> scan, std::vector<int> columns)
      : scan_(std::move(scan)), columns_(std::move(columns)) {}

  void Fill(duck::Chunk* out) {
    const BatchPtr rows = TakeRows();
    if (!rows) return;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const ArrayPtr values = rows->column(positions_[i]);
      scan_->columns[columns_[i]].Send(values, duck::Api().data_chunk_get_vector(out, i));
    }
    duck::Api().data_chunk_set_size(out, rows->num_rows());
  }

 private:
  void Open() {
    std::vector<std::string> names;
    for (const int column : columns_) names.push_back(scan_->input.schema.children[column].name);
    const std::scoped_lock lock(scan_->mutex);
    source_ = scan_->input.open(
        {.columns = names, .filter = scan_->filter, .control = {.stop = scan_->stop}});
    for (const std::string& name : names)
      positions_.push_back(source_->schema()->GetFieldIndex(name));
  }

  BatchPtr TakeRows() {
    const std::scoped_lock lock(mutex_);
    if (!source_) Open();
    while (!batch_ || taken_ == batch_->num_rows()) {
      CheckStop({.stop = scan_->stop});
      batch_ = source_->Next();
      taken_ = 0;
      if (!batch_) return nullptr;
    }
    BatchPtr rows = batch_->Slice(taken_, duck::kChunkRows);
    taken_ += rows->num_rows();
    return rows;
  }

  std::shared_ptr<Scan> scan_;
  std::vector<int> columns_;
  std::mutex mutex_;
  std::unique_ptr<BatchSource> source_;
  /// Of the columns, in the source's batches.
  std::vector<int> positions_;
  BatchPtr batch_;
  std::int64_t taken_ = 0;
};

void BindScanFunction(duck::BindInfo* info) {
  const duck::Calls& api = duck::Api();
  auto& registry = *static_cast<ScanRegistry*>(api.bind_get_extra_info(info));
  const duck::Owned<duck::Value, &duck::Calls::destroy_value> number(
      api.bind_get_parameter(info, 0));
  const std::shared_ptr<Scan> scan = registry.Find(api.get_int64(number.get()));
  if (!scan)
    return api.bind_set_error(
        info, "this function is for Fluvial's own use. Name a table as delta.`PATH`");
  for (std::size_t i = 0; i < scan->columns.size(); ++i) {
    api.bind_add_result_column(info, scan->input.schema.children[i].name.c_str(),
                               scan->columns[i].logical_type());
  }
  api.bind_set_cardinality(info, scan->input.estimated_rows, false);
  api.bind_set_bind_data(info, new BoundScan{scan, registry.threads()}, duck::Delete<BoundScan>);
}

void InitScanFunction(duck::InitInfo* info) {
  const duck::Calls& api = duck::Api();
  const auto& bound = *static_cast<const BoundScan*>(api.init_get_bind_data(info));
  std::vector<int> columns;
  for (duck::Index i = 0; i < api.init_get_column_count(info); ++i) {
    const duck::Index column = api.init_get_column_index(info, i);
    if (column >= bound.scan->columns.size())
      return api.init_set_error(info, "a table has no rowid. Use row_number()");
    columns.push_back(static_cast<int>(column));
  }
  api.init_set_max_threads(info, bound.threads);
  api.init_set_init_data(info, new ScanCursor(bound.scan, std::move(columns)),
                         duck::Delete<ScanCursor>);
}

void RunScanFunction(duck::FunctionInfo* info, duck::Chunk* out) {
  const duck::Calls& api = duck::Api();
  try {
    static_cast<ScanCursor*>(api.function_get_init_data(info))->Fill(out);
  } catch (...) {
    Scan& scan = *static_cast<const BoundScan*>(api.function_get_bind_data(info))->scan;
    const std::scoped_lock lock(scan.mutex);
    if (!scan.failure) scan.failure = std::current_exception();
    api.function_set_error(info, "a scan failed");
  }
}

}  // namespace

void ScanRegistry::Install(duck::Connection* connection, int threads) {
  threads_ = threads;
  const duck::Calls& api = duck::Api();
  const duck::Owned<duck::TableFunction, &duck::Calls::destroy_table_function> function(
      api.create_table_function());
  const duck::OwnedType number(api.create_logical_type(duck::TypeId::kBigint));
  api.table_function_set_name(function.get(), kScanFunction);
  api.table_function_add_parameter(function.get(), number.get());
  api.table_function_set_extra_info(function.get(), this, nullptr);
  api.table_function_set_bind(function.get(), BindScanFunction);
  api.table_function_set_init(function.get(), InitScanFunction);
  api.table_function_set_function(function.get(), RunScanFunction);
  api.table_function_supports_projection_pushdown(function.get(), true);
  duck::Require(api.register_table_function(connection, function.get()),
                "define the scan function");
}

std::int64_t ScanRegistry::Add(const std::shared_ptr<Scan>& scan) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(scans_, [](const auto& entry) { return entry.second.expired(); });
  scans_.emplace(++last_number_, scan);
  return last_number_;
}

std::shared_ptr<Scan> ScanRegistry::Find(std::int64_t number) {
  const std::scoped_lock lock(mutex_);
  const auto found = scans_.find(number);
  return found == scans_.end() ? nullptr : found->second.lock();
}

}  // namespace fluvial::sql
