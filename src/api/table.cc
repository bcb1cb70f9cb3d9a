#include "fluvial/table.h"

#include "api/base_snapshot.h"
#include "api/internals.h"
#include "base/calendar.h"
#include "base/control.h"
#include "base/text.h"
#include "base/uri.h"
#include "log/checkpoint.h"
#include "log/history.h"
#include "log/log_cleanup.h"
#include "log/table_manager.h"
#include "ops/changes/feed.h"
#include "ops/maintain/convert.h"
#include "ops/maintain/drop_feature.h"
#include "ops/maintain/manifests.h"
#include "ops/maintain/optimize.h"
#include "ops/maintain/repair.h"
#include "ops/maintain/restore.h"
#include "ops/maintain/vacuum.h"
#include "ops/maintain/verify.h"

namespace fluvial {
namespace {

CommitResult CommitCreation(const Table& table, Transaction work, bool ignores_existing) {
  try {
    return std::move(work).Commit();
  } catch (const Error& error) {
    // The table came into being meanwhile, which is just the case that ignoring is for.
    if (error.code() != ErrorCode::kProtocolChanged || !ignores_existing) throw;
    return {.version = table.Latest().version()};
  }
}

/// Runs an operation that is a transaction of its own.
CommitResult InTransaction(const std::shared_ptr<TableLog>& log, const TransactionOptions& options,
                           const std::function<CommitResult(LogTransaction)>& operation) {
  const StatePtr base = BaseOf(*log, options);
  return OnBase(*log, base, [&] { return operation(LogTransaction(log, options, base)); });
}

}  // namespace

struct Table::Impl : TableLog {
  using TableLog::TableLog;
};

Timestamp ParseTimestamp(std::string_view text) {
  const auto parsed = ParseDateTime(Trim(text));
  if (!parsed) {
    Fail(ErrorCode::kInvalidArgument,
         "{} is not a time. Write it as 2025-03-01, '2025-03-01 12:30:00' (UTC) or "
         "2025-03-01T12:30:00+02:00.",
         Quoted(text));
  }
  return Timestamp(std::chrono::milliseconds(FloorDivide(parsed->utc_micros(), kMicrosPerMilli)));
}

Table::Table(std::string_view location, const TableOptions& options)
    : Table(AtBoundary([&] {
        const std::string absolute = LocationOf(location);
        const auto environment = SystemEnvironment();
        return Internals::MakeTable(
            TableContext::AtPath(absolute, StoreFor(absolute, environment, options.storage_options),
                                 environment, Resolve(options.resources)));
      })) {}

Table::Table(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

const std::string& Table::location() const { return impl_->context().location; }

bool Table::Exists() const {
  return AtBoundary([&] { return impl_->Exists(); });
}

Snapshot Table::Latest() const {
  return AtBoundary([&] { return Internals::MakeSnapshot(impl_->context(), impl_->Latest()); });
}

Snapshot Table::AtVersion(Version version) const {
  return AtBoundary([&] {
    // Most often it is the version that was just committed.
    const StatePtr known = impl_->remembered();
    const bool is_known = known && known->version == version && version != kNoVersion &&
                          TableLog::Continues(impl_->context().committer->List(version), *known);
    return Internals::MakeSnapshot(impl_->context(), is_known ? known : impl_->At(version));
  });
}

Snapshot Table::AtTimestamp(Timestamp time) const {
  return AtVersion(
      AtBoundary([&] { return VersionAtTime(*impl_, time.time_since_epoch().count()); }));
}

Stream Table::History(const HistoryOptions& options) const {
  return AtBoundary([&] { return Internals::MakeStream(ReadHistory(*impl_, options.limit)); });
}

Transaction Table::Begin(const TransactionOptions& options) const {
  return AtBoundary([&] { return Internals::MakeTransaction(impl_, options); });
}

CommitResult Table::Create(const CreateOptions& options,
                           const TransactionOptions& transaction) const {
  Transaction work = Begin(transaction);
  work.Create(options);
  return CommitCreation(*this, std::move(work), options.if_exists == IfExists::kIgnore);
}

CommitResult Table::Create(Stream rows, const CreateOptions& options,
                           const TransactionOptions& transaction) const {
  Transaction work = Begin(transaction);
  work.Create(std::move(rows), options);
  return CommitCreation(*this, std::move(work), options.if_exists == IfExists::kIgnore);
}

CommitResult Table::Write(Stream rows, const WriteOptions& options,
                          const TransactionOptions& transaction) const {
  Transaction work = Internals::BeginOneCall(*this, transaction);
  work.Write(std::move(rows), options);
  return CommitCreation(*this, std::move(work), options.mode == WriteMode::kIgnore);
}

CommitResult Table::Delete(const DeleteOptions& options,
                           const TransactionOptions& transaction) const {
  Transaction work = Internals::BeginOneCall(*this, transaction);
  work.Delete(options);
  return std::move(work).Commit();
}

CommitResult Table::Update(const UpdateOptions& options,
                           const TransactionOptions& transaction) const {
  Transaction work = Internals::BeginOneCall(*this, transaction);
  work.Update(options);
  return std::move(work).Commit();
}

CommitResult Table::Merge(Stream source, const MergeOptions& options,
                          const TransactionOptions& transaction) const {
  Transaction work = Internals::BeginOneCall(*this, transaction);
  work.Merge(std::move(source), options);
  return std::move(work).Commit();
}

CommitResult Table::Alter(const Alteration& alteration, const Control& control,
                          const TransactionOptions& transaction) const {
  Transaction work = Begin(transaction);
  work.Alter(alteration, control);
  return std::move(work).Commit();
}

CommitResult Table::Optimize(const OptimizeOptions& options,
                             const TransactionOptions& transaction) const {
  return InTransaction(impl_, transaction, [&](LogTransaction work) {
    return OptimizeTable(std::move(work), options);
  });
}

CommitResult Table::Purge(const PurgeOptions& options,
                          const TransactionOptions& transaction) const {
  return InTransaction(impl_, transaction,
                       [&](LogTransaction work) { return PurgeTable(std::move(work), options); });
}

CommitResult Table::Restore(const RestoreOptions& options,
                            const TransactionOptions& transaction) const {
  return InTransaction(impl_, transaction,
                       [&](LogTransaction work) { return RestoreTable(std::move(work), options); });
}

CommitResult Table::Convert(const ConvertOptions& options,
                            const TransactionOptions& transaction) const {
  return InTransaction(impl_, transaction, [&](LogTransaction work) {
    return ConvertToTable(std::move(work), options);
  });
}

CommitResult Table::CloneFrom(const Snapshot& source, const CloneOptions& options,
                              const TransactionOptions& transaction) const {
  return InTransaction(impl_, transaction, [&](LogTransaction work) {
    return CloneTable(std::move(work), Internals::ContextOf(source), *Internals::StateOf(source),
                      options);
  });
}

CommitResult Table::DropFeature(const DropFeatureOptions& options,
                                const TransactionOptions& transaction) const {
  const StatePtr base = BaseOf(*impl_, transaction);
  return OnBase(*impl_, base, [&] { return DropTableFeature(impl_, options, transaction, base); });
}

Stream Table::Changes(const ChangesOptions& options) const {
  return AtBoundary([&] { return Internals::MakeStream(ReadChangeFeed(*impl_, options)); });
}

VacuumResult Table::Vacuum(const VacuumOptions& options,
                           const TransactionOptions& transaction) const {
  return AtBoundary(
      [&] { return VacuumTable(impl_, options, transaction, BaseOf(*impl_, transaction)); });
}

RepairResult Table::Repair(const RepairOptions& options,
                           const TransactionOptions& transaction) const {
  return AtBoundary(
      [&] { return RepairTable(impl_, options, transaction, BaseOf(*impl_, transaction)); });
}

std::int64_t Table::CleanLog() const {
  return AtBoundary([&] { return fluvial::CleanLog(*impl_, *impl_->Latest()); });
}

void Table::GenerateManifests() const {
  AtBoundary([&] { WriteManifests(*impl_); });
}

VerifyResult Table::Verify(const VerifyOptions& options) const {
  return AtBoundary([&] { return VerifyTable(*impl_, options); });
}

RebuildLogResult Table::RebuildLog(const RebuildLogOptions& options) const {
  return AtBoundary([&] {
    if (const auto& manager = impl_->context().manager) return manager->RebuildLog(options);
    Fail(ErrorCode::kUnsupportedFeature,
         "{} is opened by its path, and only a catalog has a copy of a log. Name a managed table, "
         "and its catalog (--catalog).",
         location());
  });
}

Version Table::Checkpoint() const {
  return AtBoundary([&] {
    const StatePtr state = impl_->Latest();
    WriteCheckpoint(impl_->context(), *state);
    return state->version;
  });
}

TableLog& Internals::LogOf(const Table& table) { return *table.impl_; }

Transaction Internals::BeginOneCall(const Table& table, const TransactionOptions& options) {
  return AtBoundary([&] { return MakeTransaction(table.impl_, options, /*is_one_call=*/true); });
}

Table Internals::MakeTable(TableContext context) {
  return Table(std::make_shared<Table::Impl>(std::move(context)));
}

}  // namespace fluvial
