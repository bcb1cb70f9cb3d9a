#include <deque>

#include "api/catalog_internals.h"
#include "base/text.h"
#include "ops/commit.h"

namespace fluvial {

struct LakeTransaction::Impl {
  /// Null if it has not been touched, and was no table.
  Transaction* Find(const catalog::Name& name) {
    if (const auto found = parts.find(name); found != parts.end()) return &found->second;
    const auto entry = Internals::LakeOf(catalog)->directory().Find(name, version);
    if (!entry) return nullptr;
    const Table table = TableOfEntry(catalog, *entry);
    if (!entry->version) FailExternal(*entry, table);
    TransactionOptions based = options;
    based.base = std::make_shared<const Snapshot>(table.AtVersion(entry->version.value()));
    return &Add(name, table.Begin(based));
  }

  Transaction& Create(const catalog::Name& name, const std::optional<std::string>& location) {
    const Table table = catalog.Target(name.ToString(), location);
    Transaction part = table.Begin(options);
    const LogTransaction& log = Internals::LogOf(part);
    if (log.definition() || !catalog::CatalogTable::Of(log.context()).is_new())
      FailTooLate(name, "was created");
    return Add(name, std::move(part));
  }

  Transaction& Add(const catalog::Name& name, Transaction transaction) {
    Transaction& part = parts.emplace(name, std::move(transaction)).first->second;
    LogTransaction& log = Internals::LogOf(part);
    log.FindSiblingsBy([this, manager = log.context().manager](std::string_view sibling) {
      const auto found = parts.find(catalog::Name::Parse(sibling));
      const DefinitionPtr table =
          found != parts.end() ? Internals::LogOf(found->second).definition() : nullptr;
      return table ? table : manager->DefinitionOf(sibling);
    });
    return part;
  }

  [[noreturn]] static void FailExternal(const catalog::Entry& entry, const Table& table) {
    if (Internals::StateOf(table.Latest())->is_managed()) {
      catalog::CatalogTable::Of(Internals::LogOf(table).context()).FinishEntering({});
      FailTooLate(entry.name, "became managed");
    }
    Fail(
        ErrorCode::kUnsupportedFeature,
        "{0} is an external table, which cannot take part in a transaction. First make it managed: "
        "ALTER TABLE {1} SET TBLPROPERTIES ('delta.feature.catalogManaged' = 'supported')",
        Quoted(entry.name.ToString()), entry.name.ToString());
  }

  [[noreturn]] static void FailTooLate(const catalog::Name& name, std::string_view what) {
    Fail(ErrorCode::kProtocolChanged,
         "{} {} after this transaction began. Nothing was written; begin again.",
         Quoted(name.ToString()), what);
  }

  LakeCommit Commit(const Control& control) {
    std::vector<LogTransaction*> logs;
    for (auto& [name, part] : parts) {
      LogTransaction& log = Internals::LogOf(part);
      if (log.has_changes() || (log.definition() && log.has_reads())) logs.push_back(&log);
    }
    if (std::ranges::none_of(logs, &LogTransaction::has_changes)) return {version};
    std::deque<PendingCommit> commits;
    std::vector<catalog::Participant> participants;
    for (LogTransaction* log : logs) {
      BeforeCommit(*log, control);
      participants.push_back({&commits.emplace_back(*log)});
    }
    LakeCommit result{Internals::LakeOf(catalog)->Commit(participants, control)};
    for (catalog::Participant& each : participants) {
      if (!each.result) continue;
      AfterCommit(each.commit->transaction(), *each.result);
      result.tables[each.table().name().ToString()] = *each.result;
    }
    return result;
  }

  Catalog catalog;
  LakeVersion version;
  TransactionOptions options;
  std::map<catalog::Name, Transaction> parts;
  std::string schema = catalog::kDefaultSchema;
};

LakeTransaction::LakeTransaction(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
LakeTransaction::LakeTransaction(LakeTransaction&&) noexcept = default;
LakeTransaction& LakeTransaction::operator=(LakeTransaction&&) noexcept = default;
LakeTransaction::~LakeTransaction() = default;

Transaction& LakeTransaction::On(std::string_view name) {
  return *AtBoundary([&] {
    return &Internals::PartOf(*this, catalog::Name::Parse(name, RequireOpen(impl_).schema),
                              std::nullopt);
  });
}

LakeCommit LakeTransaction::Commit(const Control& control) && {
  const std::unique_ptr<Impl> impl = std::move(impl_);
  return AtBoundary([&] { return RequireOpen(impl).Commit(control); });
}

LakeTransaction Internals::MakeLakeTransaction(const Catalog& catalog, std::int64_t version,
                                               const TransactionOptions& options) {
  if (options.base || options.app_version || !options.more_app_versions.empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "a base or an application's version belongs to one table, not to a transaction across "
         "several. Leave it out.");
  }
  return LakeTransaction(std::make_unique<LakeTransaction::Impl>(catalog, version, options));
}

Transaction& Internals::PartOf(LakeTransaction& transaction, const catalog::Name& name,
                               const std::optional<std::string>& location) {
  LakeTransaction::Impl& impl = RequireOpen(transaction.impl_);
  Transaction* part = impl.Find(name);
  if (part == nullptr) return impl.Create(name, location);
  if (const std::string& own = LogOf(*part).context().location;
      location && LakeOf(impl.catalog)->LocationFrom(*location) != own)
    Fail(ErrorCode::kTableExists, "there is already a table {}, at {}. Choose another name.",
         Quoted(name.ToString()), own);
  return *part;
}

void Internals::UseSchema(LakeTransaction& transaction, const std::string& schema) {
  RequireOpen(transaction.impl_).schema = schema;
}

Transaction* Internals::TouchedPartOf(LakeTransaction& transaction, const catalog::Name& name) {
  auto& parts = RequireOpen(transaction.impl_).parts;
  const auto found = parts.find(name);
  return found != parts.end() && LogOf(found->second).definition() ? &found->second : nullptr;
}

bool LakeTransaction::has_changes() const {
  return std::ranges::any_of(RequireOpen(impl_).parts, [](auto& part) {
    return Internals::LogOf(part.second).has_changes();
  });
}

}  // namespace fluvial
