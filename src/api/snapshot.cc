#include <arrow/c/bridge.h>

#include "api/internals.h"
#include "base/calendar.h"
#include "data/scan.h"
#include "fluvial/table.h"
#include "ops/inspect.h"
#include "protocol/arrow_types.h"

namespace fluvial {

struct Snapshot::Impl {
  TableContext context;
  StatePtr state;
};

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
    const expr::Context expressions{impl_->context.environment->NowMillis() * kMicrosPerMilli};
    return Internals::MakeStream(ScanState(impl_->context, *impl_->state,
                                           BindScan(impl_->state->definition, options, expressions),
                                           options));
  });
}

Stream Snapshot::Files() const {
  return AtBoundary([&] { return Internals::MakeStream(ListFiles(impl_->state)); });
}

Stream Snapshot::Describe() const {
  return AtBoundary(
      [&] { return Internals::MakeStream(DescribeTable(impl_->context, *impl_->state)); });
}

const Schema& Internals::SchemaOf(const Snapshot& snapshot) {
  return snapshot.impl_->state->definition->schema;
}

const StatePtr& Internals::StateOf(const Snapshot& snapshot) { return snapshot.impl_->state; }

const TableContext& Internals::ContextOf(const Snapshot& snapshot) {
  return snapshot.impl_->context;
}

Snapshot Internals::MakeSnapshot(const TableContext& context,
                                 std::shared_ptr<const TableState> state) {
  return Snapshot(std::make_shared<const Snapshot::Impl>(context, std::move(state)));
}

}  // namespace fluvial
