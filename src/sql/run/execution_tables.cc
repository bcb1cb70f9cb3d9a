#include "base/control.h"
#include "base/text.h"
#include "base/uri.h"
#include "log/transaction.h"
#include "sql/run/execution.h"

// Which table a statement means, which version of it, and in which transaction it is changed.

namespace fluvial::sql {

Execution::~Execution() {
  // The session's transaction outlives the statement.
  if (transaction_ != nullptr && !own_transaction_) changed_expressions_->run_subquery = nullptr;
}

bool Execution::IsOfCatalog(const TableName& name) const {
  return name.kind == TableName::Kind::kName && session_.options.catalog &&
         session_.names.Find(name.text) == nullptr;
}

bool Execution::IsTable(const TableName& name) {
  if (IsOfCatalog(name))
    return lake_.Qualified(name.text).schema != catalog::kInformationSchema &&
           !lake_.ViewOf(name.text);
  return name.kind == TableName::Kind::kName
             ? std::holds_alternative<Table>(session_.names.Require(name.text))
             : name.kind == TableName::Kind::kDelta;
}

std::optional<View> Execution::ViewOf(const std::string& name) {
  if (IsOfCatalog({.text = name})) return lake_.ViewOf(name);
  const auto* view = std::get_if<View>(&session_.names.Require(name));
  return view != nullptr ? std::optional(*view) : std::nullopt;
}

void Execution::RequireNoTransaction() const {
  if (!session_.transaction) return;
  Fail(ErrorCode::kUnsupportedFeature,
       "this statement cannot run inside a transaction, since it could not be rolled back with it. "
       "Run it before BEGIN or after COMMIT.");
}

Table Execution::TableOf(const TableName& name) {
  return IsOfCatalog(name) ? lake_.TableOf(name.text) : session_.names.TableOf(name);
}

Table Execution::TargetOf(const TableName& name, const std::optional<std::string>& location) {
  if (!location && !IsOfCatalog(name)) return TableOf(name);
  if (session_.names.Find(name.text) != nullptr) {
    Fail(ErrorCode::kInvalidArgument,
         "{} is a temporary name, so it takes no LOCATION. Add the table's schema to it.",
         Quoted(name.text));
  }
  return lake_.catalog().Target(lake_.Qualified(name.text).ToString(), location);
}

Snapshot Execution::SnapshotOf(const TableName& name, const AsOf& as_of) {
  std::optional<Version> version;
  std::optional<Timestamp> time;
  Resolve(as_of, version, time);
  const Snapshot snapshot = version ? TableOf(name).AtVersion(*version)
                            : time  ? TableOf(name).AtTimestamp(*time)
                                    : NewestOf(name);
  for (const std::string& notice : snapshot.notices()) notices_->Add(notice);
  return snapshot;
}

Snapshot Execution::NewestOf(const TableName& name) {
  const bool is_named = IsOfCatalog(name);
  if (is_named && lake_.PartOf(name.text) != nullptr) return lake_.SnapshotOf(name.text).value();
  const Table table = TableOf(name);
  const std::string location = RealLocation(table.location());
  if (const auto found = newest_.find(location); found != newest_.end()) return found->second;
  // It did not exist when the transaction began.
  if (location == changed_location_) FailNoTable(Internals::LogOf(*transaction_).context());
  const std::optional<Snapshot> tied = is_named ? lake_.SnapshotOf(name.text) : std::nullopt;
  return newest_.emplace(location, tied ? *tied : table.Latest()).first->second;
}

Transaction* Execution::TransactionReading(const TableName& name) {
  if (Transaction* part = IsOfCatalog(name) ? lake_.PartOf(name.text) : nullptr) return part;
  return RealLocation(TableOf(name).location()) == changed_location_ ? transaction_ : nullptr;
}

Transaction& Execution::Begin(const TableName& name) {
  if (session_.transaction) {
    if (IsOfCatalog(name) && lake_.PartOf(name.text) == nullptr) lake_.TableOf(name.text);
    return BeginInTransaction(name, std::nullopt);
  }
  const Table table = TableOf(name);
  own_transaction_ = Internals::BeginOneCall(table, transaction_options());
  // The other tables that it reads are as of the lake version, so this one must be too.
  const std::optional<Version> tied =
      IsOfCatalog(name) ? lake_.Require(name.text).version : std::nullopt;
  if (tied && !transaction_options().base &&
      Internals::LogOf(*own_transaction_).read_state()->version != tied) {
    TransactionOptions based = transaction_options();
    based.base = std::make_shared<const Snapshot>(table.AtVersion(*tied));
    own_transaction_ = Internals::BeginOneCall(table, based);
  }
  return Changing(*own_transaction_);
}

Transaction& Execution::BeginCreating(const TableName& name,
                                      const std::optional<std::string>& location) {
  if (session_.transaction) return BeginInTransaction(name, location);
  const Table target = TargetOf(name, location);
  if (!IsOfCatalog(name) || lake_.Find(name.text)) return Begin(name);
  return Changing(own_transaction_.emplace(Internals::BeginOneCall(target, transaction_options())));
}

Transaction& Execution::BeginInTransaction(const TableName& name,
                                           const std::optional<std::string>& location) {
  LakeTransaction* changes = session_.changes();
  if (changes == nullptr) {
    Fail(ErrorCode::kUnsupportedFeature,
         "this transaction reads an earlier lake version, so it can change nothing. End it first.");
  }
  if (!IsOfCatalog(name)) {
    Fail(ErrorCode::kUnsupportedFeature,
         "a transaction can change only managed tables, by their names in the catalog, and {} is "
         "none. Change it before BEGIN or after COMMIT.",
         Quoted(name.text));
  }
  return Changing(Internals::PartOf(*changes, lake_.Qualified(name.text), location));
}

Transaction& Execution::Changing(Transaction& transaction) {
  LogTransaction& log = Internals::LogOf(transaction);
  transaction_ = &transaction;
  changed_expressions_ = &log.expressions();
  changed_expressions_->run_subquery = [this](std::string_view text) { return RunSubquery(text); };
  changed_location_ = RealLocation(log.context().location);
  metrics_before_ = log.metrics();
  if (log.view()->definition)
    newest_.emplace(changed_location_, Internals::MakeSnapshot(log.context(), log.view()));
  return transaction;
}

CommitResult Execution::Commit() {
  if (own_transaction_) {
    ReportProgress(control_, {.activity = "committing"});
    return std::move(*own_transaction_).Commit();
  }
  CommitResult result{.metrics = Internals::LogOf(*transaction_).metrics()};
  for (const auto& [name, value] : metrics_before_) result.metrics[name] -= value;
  return result;
}

}  // namespace fluvial::sql
