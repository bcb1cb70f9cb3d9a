#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "catalog/registry/registry.h"
#include "log/table_context.h"

namespace fluvial::catalog {

/// The log of a table in a catalog: what storage has, under the commits that the catalog holds. So
/// the readers of a managed table do not depend on its files of commits at all.
class CatalogLog final : public Committer, public std::enable_shared_from_this<CatalogLog> {
 public:
  /// `by_path` is the table without its catalog. If `is_new`, a dropped table that lay there has
  /// nothing to do with it.
  CatalogLog(std::shared_ptr<Registry> registry, TableContext by_path, bool is_new)
      : registry_(std::move(registry)), by_path_(std::move(by_path)), is_new_(is_new) {}

  Registry& registry() const { return *registry_; }
  const TableContext& by_path() const { return by_path_; }
  const std::string& location() const { return by_path_.location; }

  /// For reading through this. It has no manager.
  TableContext Context();

  LogListing List(Version first) override;
  /// Only for a version that follows one which is not managed.
  std::optional<FileInfo> Claim(Version version, std::string_view bytes) override;
  bool Manages(Version version) override;
  void Publish(Version version) override { Publish(version, {}); }
  /// `bytes`, unless empty, are those of that commit.
  void Publish(Version version, std::string_view bytes);

  /// As the last listing found it. Absent if there was none, or the catalog has no such table.
  std::optional<TableRecord> record() const;
  std::optional<TableRecord> Reload();
  HeldListing ListHeld(Version first = 0, Version last = INT64_MAX);

  /// For a reader that has listed nothing, and is about to read this file of `_delta_log`.
  void LookUp(const std::string& name);

  /// Absent unless the catalog holds this file of `_delta_log`.
  std::optional<std::string> ReadHeld(std::string_view name);
  std::optional<FileInfo> StatHeld(std::string_view name);

  /// The table has been entered, so from now on a drop is its own.
  void MarkNamed() { is_new_ = false; }
  bool is_new() const { return is_new_; }

 private:
  void See(std::optional<TableRecord>& record);
  std::optional<Version> HeldVersionOf(std::string_view name) const;

  std::shared_ptr<Registry> registry_;
  TableContext by_path_;
  std::atomic<bool> is_new_;

  mutable std::mutex mutex_;
  std::optional<TableRecord> record_;
  /// The held files that are not commits.
  std::map<std::string, Version, std::less<>> checkpoint_files_;
};

/// `by_path`, for reading what storage has of a table even if a catalog manages it.
TableContext PublishedPart(TableContext by_path);

}  // namespace fluvial::catalog
