#include "cluster/write_task.h"

#include <arrow/record_batch.h>

#include "cluster/wire.h"
#include "cluster/write_batch.h"
#include "cluster/write_output.h"
#include "ops/write_plan.h"

namespace fluvial::cluster {
namespace {

RowIntake::Spec IntakeOfTask(const TaskPlan& plan) {
  RowIntake::Spec spec{.table = plan.table,
                       .expressions = {plan.now_micros},
                       .computed_columns = plan.computed_columns};
  if (plan.replace_where)
    spec.rules.push_back(
        ReplaceWhereRule(*plan.replace_where, plan.table->schema, spec.expressions));
  return spec;
}

TableContext WithCompression(TableContext context, const std::optional<std::string>& compression) {
  context.parquet.compression = compression;
  return context;
}

}  // namespace

Json TaskPlan::ToWire() const {
  Json wire = {{"table", DefinitionToWire(*table)},
               {"rows", rows_schema_json},
               {"computedColumns", std::to_underlying(computed_columns)},
               {"nowMicros", now_micros}};
  SetIfPresent(wire, "replaceWhere", replace_where);
  SetIfPresent(wire, "compression", compression);
  SetIfPresent(wire, "maxFileRows", max_file_rows);
  return wire;
}

TaskPlan TaskPlan::FromWire(const Json& wire) {
  return {.table = DefinitionFromWire(wire.at("table")),
          .rows_schema_json = wire.at("rows").get<std::string>(),
          .computed_columns = static_cast<ComputedColumns>(wire.at("computedColumns").get<int>()),
          .now_micros = wire.at("nowMicros").get<std::int64_t>(),
          .replace_where = OptionalMember<std::string>(wire, "replaceWhere"),
          .compression = OptionalMember<std::string>(wire, "compression"),
          .max_file_rows = OptionalMember<std::int64_t>(wire, "maxFileRows")};
}

WriteTask::WriteTask(TableContext context, TaskPlan plan, int index, int count, Control control)
    : context_(WithCompression(std::move(context), plan.compression)),
      plan_(std::move(plan)),
      control_(std::move(control)),
      rows_schema_(HostBatchSchema(plan_.rows_schema_json)),
      intake_(IntakeOfTask(plan_), *rows_schema_),
      numbers_(index, count),
      created_(context_.store) {
  if (index < 0 || index >= count)
    Fail(ErrorCode::kBug, "there is no task {} among {}. Please report this.", index, count);
  StartFiles();
}

void WriteTask::StartFiles() {
  writer_.emplace(context_, WriteSpec{.table = plan_.table, .control = control_}, created_,
                  &intake_);
  room_rows_ = plan_.max_file_rows.value_or(INT64_MAX);
}

void WriteTask::EndFiles() {
  WrittenRows more = writer_.value().Finish();
  written_.files.append_range(more.files | std::views::as_rvalue);
  written_.row_count += more.row_count;
}

void WriteTask::Add(std::span<const std::int64_t> layout) {
  BatchPtr rest = intake_.Number(CopyHostBatch(rows_schema_, layout), numbers_);
  while (rest->num_rows() > room_rows_) {
    writer_.value().Add(rest->Slice(0, room_rows_));
    rest = rest->Slice(room_rows_);
    EndFiles();
    StartFiles();
  }
  room_rows_ -= rest->num_rows();
  writer_.value().Add(rest);
}

Json WriteTask::Finish() {
  EndFiles();
  return OutputToWire(written_, numbers_);
}

void WriteTask::HandOver() {
  created_.Release([](const std::string& /*location*/) { return true; });
}

}  // namespace fluvial::cluster
