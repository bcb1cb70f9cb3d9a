#pragma once

#include <memory>

#include "catalog/lake.h"
#include "catalog/logs/catalog_log.h"
#include "log/table_manager.h"

namespace fluvial::catalog {

/// A table that was opened through a catalog.
class NamedTable final : public TableManager {
 public:
  /// If `is_new`, its first commit enters it under that name.
  static TableContext Open(std::shared_ptr<Lake> lake, Name name, const std::string& location,
                           bool is_new);
  static NamedTable& Of(const TableContext& context) {
    return dynamic_cast<NamedTable&>(*context.manager);
  }

  NamedTable(std::shared_ptr<Lake> lake, Name name, std::shared_ptr<CatalogLog> log)
      : lake_(std::move(lake)), name_(std::move(name)), log_(std::move(log)) {}

  /// As it is now, as far as this knows.
  Name name() const;
  CatalogLog& log() const { return *log_; }

  /// `newest` is what the log's last listing led to.
  void RequireNotDropped(const TableState& newest) const;

  /// Takes in the log of a table whose conversion has got as far as its commit.
  void FinishEntering(const Control& control);
  /// Brings the catalog's facts about an external table up to this version.
  void Record(const TableState& state);

  CommitResult Commit(PendingCommit& commit, const Control& control) override;
  bool HasName(std::string_view text) override { return Name::Parse(text) == name(); }
  DefinitionPtr DefinitionOf(std::string_view text) override;
  void KeepLogFrom(const LogListing::Checkpoint& checkpoint) override;
  std::vector<Problem> ProblemsOfLog(const Control& control) override;
  std::vector<Problem> ProblemsOfKeys(const Control& control) override;
  RebuildLogResult RebuildLog(const RebuildLogOptions& options) override;

 private:
  CommitResult CommitByPath(PendingCommit& commit, const Control& control);
  void Adopt(const TableRecord& known, const Control& control);

  std::shared_ptr<Lake> lake_;
  Name name_;
  std::shared_ptr<CatalogLog> log_;
};

}  // namespace fluvial::catalog
