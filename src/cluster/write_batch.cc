#include "cluster/write_batch.h"

#include <cstring>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "protocol/arrow_types.h"
#include "protocol/schema_json.h"
#include "protocol/schema_rules.h"

namespace fluvial::cluster {
namespace {

void ForgetDeclaredTypes(Type& type) {
  type.declared_json.clear();
  for (Field& child : type.children) ForgetDeclaredTypes(child.type);
}

class HostLayout {
 public:
  explicit HostLayout(std::span<const std::int64_t> numbers) : rest_(numbers) {}

  std::int64_t Next() {
    if (rest_.empty() || rest_.front() < 0) FailMisfit();
    return std::exchange(rest_, rest_.subspan(1)).front();
  }

  std::shared_ptr<arrow::ArrayData> CopyArray(const ArrowTypePtr& type) {
    const std::int64_t length = Next();
    const std::int64_t nulls = Next();
    arrow::BufferVector buffers = {nulls > 0 && type->id() != arrow::Type::NA ? CopyBuffer()
                                                                              : nullptr};
    while (buffers.size() < type->layout().buffers.size()) buffers.push_back(CopyBuffer());
    arrow::ArrayDataVector children;
    for (const auto& field : type->fields()) children.push_back(CopyArray(field->type()));
    return arrow::ArrayData::Make(type, length, std::move(buffers), std::move(children), nulls);
  }

  void RequireEnd() const {
    if (!rest_.empty()) FailMisfit();
  }

 private:
  [[noreturn]] static void FailMisfit() {
    Fail(ErrorCode::kBug, "a batch's buffers do not fit its schema. Please report this.");
  }

  BufferPtr CopyBuffer() {
    const auto* from = reinterpret_cast<const void*>(Next());  // NOLINT(performance-no-int-to-ptr)
    BufferPtr copy = Unwrap(arrow::AllocateBuffer(Next()));
    if (copy->size() > 0) std::memcpy(copy->mutable_data(), from, copy->size());
    return copy;
  }

  std::span<const std::int64_t> rest_;
};

}  // namespace

ArrowSchemaPtr HostBatchSchema(std::string_view schema_json) {
  Schema schema = ParseSchema(schema_json);
  ForgetDeclaredTypes(schema);
  return ToArrowSchema(AsNullable({.type = std::move(schema)}).type);
}

BatchPtr CopyHostBatch(const ArrowSchemaPtr& schema, std::span<const std::int64_t> layout) {
  HostLayout host(layout);
  const std::int64_t rows = host.Next();
  arrow::ArrayDataVector columns;
  for (const auto& field : schema->fields()) columns.push_back(host.CopyArray(field->type()));
  host.RequireEnd();
  BatchPtr batch = arrow::RecordBatch::Make(schema, rows, std::move(columns));
  Check(batch->Validate());
  return batch;
}

}  // namespace fluvial::cluster
