#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "api/catalog_internals.h"
#include "sql/run/session_state.h"

namespace fluvial::sql {

/// The catalog as one statement sees it: at one lake version, with its transaction's changes. Names
/// are as they were typed. All of it throws if the session has no catalog.
class LakeView {
 public:
  explicit LakeView(SessionState& session) : session_(session) {}

  const Catalog& catalog() const;
  const std::shared_ptr<catalog::Service>& lake() const { return Internals::LakeOf(catalog()); }
  catalog::Directory& directory() const { return lake()->directory(); }

  /// In the current schema, unless it has one.
  catalog::Name Qualified(std::string_view name) const;

  const std::optional<catalog::Entry>& Find(std::string_view name);
  /// Throws kTableNotFound instead.
  const catalog::Entry& Require(std::string_view name);
  /// Whether a query can read it.
  bool Has(std::string_view name);

  /// Absent if it is a table. Throws kTableNotFound.
  std::optional<View> ViewOf(std::string_view name);
  /// Null unless it is a table of information_schema.
  BatchPtr InformationOf(std::string_view name);

  Table TableOf(std::string_view name);
  /// Absent for an external table, whose newest version is the one to read.
  std::optional<Snapshot> SnapshotOf(std::string_view name);

  /// The transaction's part in a managed table. Null outside one that may write, or for another
  /// name.
  Transaction* PartOf(std::string_view name);

  /// Outside a transaction, the newest at the time of the first call.
  LakeVersion version();

 private:
  Transaction* TouchedPartOf(std::string_view name);

  SessionState& session_;
  std::optional<LakeVersion> version_;
  std::map<catalog::Name, std::optional<catalog::Entry>> found_;
};

/// Names in its query that have no schema are in `record.schema`.
View ViewOfRecord(const catalog::ViewRecord& record, const catalog::Service& lake);

}  // namespace fluvial::sql
