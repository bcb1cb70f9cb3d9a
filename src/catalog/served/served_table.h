#pragma once

#include <mutex>

#include "catalog/served/served_lake.h"

namespace fluvial::catalog {

/// A table of a ServedLake. The server lists its log, with the commits that the catalog holds laid
/// over storage, and does all that changes it.
class ServedTable final : public CatalogTable, public Committer, public TableKeeper {
 public:
  ServedTable(std::shared_ptr<ServedLake> lake, Name name, const Target& target);

  void MarkNamed() { is_new_ = false; }

  Name name() const override;
  bool is_new() const override { return is_new_; }
  /// The server answers nothing about a dropped table.
  void RequireNotDropped(const TableState& /*newest*/) const override {}
  void FinishEntering(const Control& control) override;

  CommitResult Commit(PendingCommit& commit, const Control& control) override;
  DefinitionPtr DefinitionOf(std::string_view text) override;
  void KeepLogFrom(const LogListing::Checkpoint& checkpoint) override;
  std::vector<Problem> ProblemsOfLog(const Control& control) override;
  std::vector<Problem> ProblemsOfKeys(const Control& control) override;
  RebuildLogResult RebuildLog(const RebuildLogOptions& options) override;

  LogListing List(Version first) override;
  std::optional<FileInfo> Claim(Version version, std::string_view bytes) override;
  bool Manages(Version version) override;

  std::string UserName() override { return lake_->directory().user(); }
  void WriteCheckpoint(Version version) override;
  void WriteLogCompaction(Version first, Version last) override;
  std::int64_t CleanLog(std::optional<std::int64_t> retention_millis) override;
  void WriteManifests() override;
  VacuumResult VacuumTable(const VacuumOptions& options,
                           const TransactionOptions& transaction) override;

 private:
  Json Work(const char* route, const Json& body = Json::object()) const;
  [[noreturn]] static void FailAsServersPart();

  std::shared_ptr<ServedLake> lake_;
  std::string route_;
  std::atomic<bool> is_new_;
  std::atomic<bool> is_of_catalog_ = false;
  mutable std::mutex mutex_;
  Name name_;
};

}  // namespace fluvial::catalog
