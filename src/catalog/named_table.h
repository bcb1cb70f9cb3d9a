#pragma once

#include <memory>

#include "catalog/lake.h"
#include "catalog/logs/catalog_log.h"

namespace fluvial::catalog {

/// A table of a Lake.
class NamedTable final : public CatalogTable {
 public:
  /// If `is_new`, its first commit enters it under that name.
  static TableContext Open(std::shared_ptr<Lake> lake, Name name, const std::string& location,
                           bool is_new);
  static NamedTable& Of(const TableContext& context) {
    return dynamic_cast<NamedTable&>(*context.manager);
  }

  NamedTable(std::shared_ptr<Lake> lake, Name name, std::shared_ptr<CatalogLog> log)
      : lake_(std::move(lake)), name_(std::move(name)), log_(std::move(log)) {}

  Name name() const override;
  bool is_new() const override { return log_->is_new(); }
  CatalogLog& log() const { return *log_; }

  void RequireNotDropped(const TableState& newest) const override;
  void FinishEntering(const Control& control) override;

  /// Whether the catalog decides on this commit, and not storage.
  bool IsRatified(const PendingCommit& commit, const Control& control);
  /// Brings the catalog's facts about an external table up to this version.
  void Record(const TableState& state);

  CommitResult Commit(PendingCommit& commit, const Control& control) override;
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
