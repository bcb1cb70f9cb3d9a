#include "sql/run/execution.h"

#include <thread>

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "api/internals.h"
#include "base/calendar.h"
#include "base/control.h"
#include "base/text.h"
#include "base/uri.h"
#include "expr/literals.h"
#include "log/transaction.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"
#include "sql/parse/parse.h"
#include "sql/parse/reader.h"
#include "sql/query/query.h"
#include "sql/run/correlation.h"
#include "sql/run/file_input.h"

namespace fluvial::sql {
namespace {

Input InputOf(std::shared_ptr<const HeldRows> rows) {
  Input input{rows->schema};
  for (const BatchPtr& batch : rows->batches) input.estimated_rows += batch->num_rows();
  input.open = [rows = std::move(rows)](const ScanOptions&) {
    return SourceOfBatches(ToArrowSchema(rows->schema), rows->batches);
  };
  return input;
}

std::int64_t EstimatedRows(const Snapshot& snapshot) {
  return RowsOfBytes(Internals::StateOf(snapshot)->files.totals().bytes,
                     Internals::SchemaOf(snapshot));
}

}  // namespace

std::shared_ptr<const HeldRows> Hold(Stream rows) {
  const auto source = Internals::TakeSource(std::move(rows));
  auto held = std::make_shared<HeldRows>(FromArrowSchema(*source->schema()));
  const Conformer conformer(*source->schema(), held->schema);
  while (const BatchPtr batch = source->Next()) held->batches.push_back(conformer.Apply(*batch));
  return held;
}

void NoticeList::Add(std::string_view notice) {
  const std::scoped_lock lock(mutex_);
  if (!std::ranges::contains(notices_, notice)) notices_.emplace_back(notice);
}

std::vector<std::string> NoticeList::all() const {
  const std::scoped_lock lock(mutex_);
  return notices_;
}

void Execution::Resolve(const AsOf& as_of, std::optional<Version>& version,
                        std::optional<Timestamp>& time) const {
  if (const auto* number = std::get_if<Version>(&as_of)) version = *number;
  const auto* expression = std::get_if<expr::Expression>(&as_of);
  if (expression == nullptr) return;
  const auto bound = expr::BoundExpression::Bind(
      *expression, Type::Struct({}),
      {.now_micros = SystemEnvironment()->NowMillis() * kMicrosPerMilli});
  const bool is_time =
      bound.type().kind == TypeKind::kString || expr::IsDateOrTimestamp(bound.type());
  const ArrayPtr value = is_time ? bound
                                       .AssignedTo({"TIMESTAMP AS OF", {TypeKind::kTimestamp}},
                                                   expr::FieldMatching::kByPosition)
                                       .EvaluateAlone()
                                 : nullptr;
  if (!value || value->IsNull(0))
    Fail(ErrorCode::kInvalidArgument, "{} is not a time. Write one as '2025-03-01 12:30:00'.",
         expression->ToSql());
  time = Timestamp(std::chrono::milliseconds(
      FloorDivide(static_cast<const arrow::TimestampArray&>(*value).Value(0), kMicrosPerMilli)));
}

expr::Context::Column Execution::RunSubquery(std::string_view text) {
  if (const auto found = subqueries_.find(text); found != subqueries_.end()) return found->second;
  if (const DefinitionPtr& table = Internals::LogOf(*transaction_).definition())
    RefuseHiddenCorrelation(text, table->schema);
  std::unique_ptr<BatchSource> rows;
  try {
    rows = Read(ParseLoneQuery(text));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kQueryFailed && error.code() != ErrorCode::kInvalidExpression)
      throw;
    const bool may_be_correlated = std::string_view(error.what()).starts_with("Referenced");
    Fail(ErrorCode::kQueryFailed, "in a subquery{}: {}",
         may_be_correlated ? ", which cannot refer to the row outside it (IN and MERGE do that job)"
                           : "",
         error.what());
  }
  if (rows->schema()->num_fields() != 1) {
    Fail(ErrorCode::kInvalidExpression,
         "the subquery gives {} columns where one is needed. Select one, or use MERGE.",
         rows->schema()->num_fields());
  }
  expr::Context::Column column{FromArrowField(*rows->schema()->field(0)).type};
  while (const BatchPtr batch = rows->Next()) column.chunks.push_back(batch->column(0));
  return subqueries_.emplace(text, std::move(column)).first->second;
}

std::unique_ptr<BatchSource> Execution::Read(const Query& query) {
  const auto engine_of = [this](bool is_confined) {
    auto& engine = is_confined ? session_.confined_engine : session_.engine;
    if (!engine) engine = std::make_shared<Engine>(session_.options.resources, is_confined);
    return engine;
  };
  std::function<bool(const std::string&)> is_in_catalog;
  if (session_.options.catalog)
    is_in_catalog = [this](const std::string& name) { return lake_.Has(name); };
  return StartQuery(query, {.engine = engine_of,
                            .open = [this](const Relation& relation) { return Open(relation); },
                            .find_view = [this](const std::string& name) { return ViewOf(name); },
                            .names = session_.names.All(),
                            .is_in_catalog = std::move(is_in_catalog),
                            .pushes_filters = session_.pushes_filters,
                            .control = control_});
}

std::unique_ptr<BatchSource> Execution::Read(const Relation& relation) {
  const bool is_plain_name = relation.kind == Relation::Kind::kRows &&
                             relation.table.kind == TableName::Kind::kName &&
                             relation.as_of.index() == 0;
  if (is_plain_name && ViewOf(relation.table.text)) {
    const std::string& text = relation.table.text;
    std::vector<std::string> path = {text};
    if (IsOfCatalog(relation.table)) {
      const catalog::Name name = lake_.Qualified(text);
      path = {name.schema, name.table};
    }
    return Read(ParseLoneQuery("FROM " + PathToSql(path)));
  }
  const Input input = Open(relation);
  if (input.on_planned) input.on_planned(std::nullopt);
  return input.open({.control = control_});
}

std::unique_ptr<BatchSource> Execution::Read(const std::variant<Relation, Query>& either) {
  return std::visit([this](const auto& source) { return Read(source); }, either);
}

Control Execution::ControlForInputs() const {
  if (!control_.on_progress) return control_;
  return {control_.stop, [alive = std::weak_ptr(shared_control_),
                          thread = std::this_thread::get_id()](const Progress& progress) {
            if (std::this_thread::get_id() != thread) return;
            if (const auto control = alive.lock()) control->on_progress(progress);
          }};
}

Input Execution::Open(const Relation& relation) {
  Input input = OpenUnrecorded(relation);
  const bool is_table = input.takes_filter || relation.kind != Relation::Kind::kRows;
  const bool is_old_version = relation.kind != Relation::Kind::kChanges &&
                              !std::holds_alternative<std::monostate>(relation.as_of);
  if (!is_table || is_old_version) return input;
  if (Transaction* reader = TransactionReading(relation.table)) {
    // This records the read. The rows come from the same version's snapshot, since DuckDB asks for
    // them on its own threads while the transaction is busy writing.
    input.on_planned = [reader](const std::optional<std::string>& filter) {
      reader->Scan({.filter = filter});
    };
  }
  return input;
}

Input Execution::OpenUnrecorded(const Relation& relation) {
  switch (relation.kind) {
    case Relation::Kind::kRows:
      return OpenRows(relation);
    case Relation::Kind::kChanges:
      return OpenChanges(relation);
    case Relation::Kind::kHistory: {
      const Table table = TableOf(relation.table);
      auto& history = held_[RealLocation(table.location())];
      if (!history) history = Hold(table.History());
      return InputOf(history);
    }
    case Relation::Kind::kFiles: {
      const Snapshot snapshot = SnapshotOf(relation.table, relation.as_of);
      Input input = RestartedInput([snapshot] { return Internals::TakeSource(snapshot.Files()); });
      input.estimated_rows = Internals::StateOf(snapshot)->files.totals().files;
      return input;
    }
  }
  std::unreachable();
}

Input Execution::OpenRows(const Relation& relation) {
  const TableName& name = relation.table;
  const bool is_newest = std::holds_alternative<std::monostate>(relation.as_of);
  if (is_newest && IsOfCatalog(name)) {
    auto& held = held_[lake_.Qualified(name.text).ToString()];
    if (const BatchPtr rows = held ? nullptr : lake_.InformationOf(name.text))
      held = Hold(Internals::MakeStream(rows));
    if (held) return InputOf(held);
  } else if (is_newest && name.kind == TableName::Kind::kName) {
    if (const auto* rows =
            std::get_if<std::shared_ptr<const HeldRows>>(&session_.names.Require(name.text)))
      return InputOf(*rows);
  } else if (is_newest && name.kind != TableName::Kind::kDelta) {
    return OpenFiles(name, {.resources = session_.options.resources,
                            .control = ControlForInputs(),
                            .on_notice = std::bind_front(&NoticeList::Add, notices_)});
  }
  const Snapshot snapshot = SnapshotOf(name, relation.as_of);
  Input input{.schema = Internals::SchemaOf(snapshot),
              .estimated_rows = EstimatedRows(snapshot),
              .takes_filter = true,
              .open = [snapshot](const ScanOptions& options) {
                return Internals::TakeSource(snapshot.Scan(options));
              }};
  return input;
}

Input Execution::OpenChanges(const Relation& relation) {
  const Snapshot newest = SnapshotOf(relation.table);
  ChangesOptions range{.control = ControlForInputs()};
  Resolve(relation.as_of, range.from_version, range.from_timestamp);
  Resolve(relation.until, range.to_version, range.to_timestamp);
  if (!range.to_timestamp)
    range.to_version = std::min(range.to_version.value_or(newest.version()), newest.version());
  Input input = RestartedInput([table = TableOf(relation.table), range] {
    return Internals::TakeSource(table.Changes(range));
  });
  input.estimated_rows = EstimatedRows(newest);
  return input;
}

}  // namespace fluvial::sql
