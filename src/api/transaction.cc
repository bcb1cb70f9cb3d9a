#include "api/base_snapshot.h"
#include "api/internals.h"
#include "data/scan.h"
#include "fluvial/table.h"
#include "ops/commit.h"
#include "ops/define/alter.h"
#include "ops/define/clustering.h"
#include "ops/merge/merge.h"
#include "ops/rows/delete_update.h"
#include "ops/write.h"

namespace fluvial {
namespace {

template <typename Impl>
void Perform(const std::unique_ptr<Impl>& impl, const Control& control,
             const std::function<void(LogTransaction&)>& operation) {
  Impl& open = RequireOpen(impl);
  OnBase(*open.log, open.base, [&] { operation(open.transaction); });
  open.control = control;
}

/// An alteration that finds nothing to do stages nothing, yet depends on what it looked at.
void RecordReadsOf(const Alteration& alteration, LogTransaction& transaction) {
  transaction.RecordDefinitionRead();
  if (std::holds_alternative<alter::ClusterBy>(alteration))
    transaction.RecordDomainRead(kClusteringDomain);
  if (const auto* column = std::get_if<alter::ChangeColumn>(&alteration);
      column != nullptr && column->sync_identity)
    transaction.RecordRead({});
}

}  // namespace

struct Transaction::Impl {
  LogTransaction transaction;
  std::shared_ptr<TableLog> log;
  StatePtr base;
  /// The last operation's, which also watches the commit.
  Control control;
};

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
    ScanSpec spec = BindScan(state->definition, options, transaction.expressions());
    transaction.RecordRead(SelectorOf(spec));
    return Internals::MakeStream(
        ScanState(transaction.context(), *state, std::move(spec), options));
  });
}

void Transaction::Create(const CreateOptions& options) {
  Perform(impl_, options.control, [&](LogTransaction& log) { StageCreate(log, nullptr, options); });
}

void Transaction::Create(Stream rows, const CreateOptions& options) {
  Perform(impl_, options.control, [&](LogTransaction& log) {
    StageCreate(log, Internals::TakeSource(std::move(rows)).get(), options);
  });
}

void Transaction::Write(Stream rows, const WriteOptions& options) {
  Perform(impl_, options.control, [&](LogTransaction& log) {
    StageWrite(log, *Internals::TakeSource(std::move(rows)), options);
  });
}

void Transaction::Delete(const DeleteOptions& options) {
  Perform(impl_, options.control, [&](LogTransaction& log) { StageDelete(log, options); });
}

void Transaction::Update(const UpdateOptions& options) {
  Perform(impl_, options.control, [&](LogTransaction& log) { StageUpdate(log, options); });
}

void Transaction::Merge(Stream source, const MergeOptions& options) {
  Perform(impl_, options.control, [&](LogTransaction& log) {
    StageMerge(log, *Internals::TakeSource(std::move(source)), options);
  });
}

void Transaction::Alter(const Alteration& alteration, const Control& control) {
  Perform(impl_, control, [&](LogTransaction& log) {
    StageAlter(log, alteration, control);
    if (log.has_base()) RecordReadsOf(alteration, log);
  });
}

CommitResult Transaction::Commit() && {
  if (RequireOpen(impl_).transaction.has_siblings())
    Fail(ErrorCode::kInvalidArgument,
         "this is one table's part in a transaction. Commit the whole.");
  const std::unique_ptr<Impl> impl = std::move(impl_);
  Impl& open = RequireOpen(impl);
  return OnBase(*open.log, open.base,
                [&] { return CommitOperations(std::move(open.transaction), open.control); });
}

LogTransaction& Internals::LogOf(Transaction& transaction) {
  return RequireOpen(transaction.impl_).transaction;
}

Transaction Internals::MakeTransaction(std::shared_ptr<TableLog> log,
                                       const TransactionOptions& options, bool is_one_call) {
  StatePtr base = BaseOf(*log, options);
  LogTransaction transaction(log, options, base, is_one_call);
  return Transaction(
      std::make_unique<Transaction::Impl>(std::move(transaction), std::move(log), std::move(base)));
}

}  // namespace fluvial
