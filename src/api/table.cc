#include "fluvial/table.h"

#include <arrow/c/bridge.h>

#include "api/internals.h"
#include "base/calendar.h"
#include "base/control.h"
#include "base/text.h"
#include "base/uri.h"
#include "data/scan.h"
#include "log/checkpoint.h"
#include "log/history.h"
#include "log/transaction.h"
#include "ops/inspect.h"
#include "ops/write.h"
#include "protocol/arrow_types.h"

namespace fluvial {

struct Snapshot::Impl {
  TableContext context;
  StatePtr state;
};

struct Transaction::Impl {
  LogTransaction transaction;
  /// The last write's, so that its stop also holds back the commit.
  std::stop_token stop;
};

struct Table::Impl : TableLog {
  using TableLog::TableLog;
};

namespace {

Stream ScanState(const TableContext& context, const TableState& state, ScanSpec spec,
                 const ScanOptions& options) {
  std::vector<FileRef> files = SelectFiles(state, SelectorOf(spec), context.resources.threads);
  return Internals::MakeStream(
      StreamFiles(context, std::move(spec), std::move(files), options.limit, options.control));
}

template <typename Impl>
Impl& RequireOpen(const std::unique_ptr<Impl>& impl) {
  if (!impl) Fail(ErrorCode::kInvalidArgument, "this transaction has ended. Begin another.");
  return *impl;
}

}  // namespace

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

Snapshot::Snapshot(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

Version Snapshot::version() const { return impl_->state->version; }

const std::vector<std::string>& Snapshot::partition_columns() const {
  return impl_->state->definition->metadata.partition_columns;
}

const std::map<std::string, std::string>& Snapshot::properties() const {
  return impl_->state->definition->metadata.properties;
}

const std::vector<std::string>& Snapshot::notices() const { return impl_->state->notices; }

void Snapshot::GetSchema(ArrowSchema* out) const {
  AtBoundary([&] { Check(arrow::ExportSchema(*ToArrowSchema(Internals::SchemaOf(*this)), out)); });
}

std::optional<std::int64_t> Snapshot::app_version(std::string_view app_id) const {
  const auto found = impl_->state->app_transactions.find(app_id);
  if (found == impl_->state->app_transactions.end()) return std::nullopt;
  return found->second.version;
}

Stream Snapshot::Scan(const ScanOptions& options) const {
  return AtBoundary([&] {
    return ScanState(impl_->context, *impl_->state, BindScan(impl_->state->definition, options),
                     options);
  });
}

Stream Snapshot::Files() const {
  return AtBoundary([&] { return Internals::MakeStream(ListFiles(impl_->state)); });
}

Stream Snapshot::Describe() const {
  return AtBoundary(
      [&] { return Internals::MakeStream(DescribeTable(impl_->context, *impl_->state)); });
}

Transaction::Transaction(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Transaction::Transaction(Transaction&&) noexcept = default;
Transaction& Transaction::operator=(Transaction&&) noexcept = default;
Transaction::~Transaction() = default;

Stream Transaction::Scan(const ScanOptions& options) {
  return AtBoundary([&] {
    LogTransaction& transaction = RequireOpen(impl_).transaction;
    const StatePtr state = transaction.view();
    if (!state->definition) {
      transaction.RecordRead({});  // That there is no table is also something read.
      FailNoTable(transaction.context());
    }
    ScanSpec spec = BindScan(state->definition, options);
    transaction.RecordRead(SelectorOf(spec));
    return ScanState(transaction.context(), *state, std::move(spec), options);
  });
}

void Transaction::Write(Stream rows, const WriteOptions& options) {
  AtBoundary([&] {
    StageWrite(RequireOpen(impl_).transaction, *Internals::TakeSource(std::move(rows)), options);
    impl_->stop = options.control.stop;
  });
}

CommitResult Transaction::Commit() && {
  const std::unique_ptr<Impl> impl = std::move(impl_);
  return AtBoundary([&] { return std::move(RequireOpen(impl).transaction).Commit({impl->stop}); });
}

Table::Table(std::string_view location, const TableOptions& options)
    : Table(AtBoundary([&] {
        const std::string absolute = LocationOf(location);
        const auto environment = SystemEnvironment();
        return Internals::MakeTable(TableContext::AtPath(absolute, StoreFor(absolute, environment),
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
  return AtBoundary([&] { return Internals::MakeSnapshot(impl_->context(), impl_->At(version)); });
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

CommitResult Table::Write(Stream rows, const WriteOptions& options,
                          const TransactionOptions& transaction) const {
  Transaction work = Begin(transaction);
  work.Write(std::move(rows), options);
  try {
    return std::move(work).Commit();
  } catch (const Error& error) {
    // The table came into being meanwhile, which is just the case that this mode is for.
    if (error.code() != ErrorCode::kProtocolChanged || options.mode != WriteMode::kIgnore) throw;
    return {.version = Latest().version()};
  }
}

Version Table::Checkpoint() const {
  return AtBoundary([&] {
    const StatePtr state = impl_->Latest();
    WriteCheckpoint(impl_->context(), *state);
    return state->version;
  });
}

const Schema& Internals::SchemaOf(const Snapshot& snapshot) {
  return snapshot.impl_->state->definition->schema;
}

Table Internals::MakeTable(TableContext context) {
  return Table(std::make_shared<Table::Impl>(std::move(context)));
}

Snapshot Internals::MakeSnapshot(const TableContext& context,
                                 std::shared_ptr<const TableState> state) {
  return Snapshot(std::make_shared<const Snapshot::Impl>(context, std::move(state)));
}

Transaction Internals::MakeTransaction(std::shared_ptr<TableLog> log,
                                       const TransactionOptions& options) {
  return Transaction(std::make_unique<Transaction::Impl>(LogTransaction(std::move(log), options)));
}

}  // namespace fluvial
