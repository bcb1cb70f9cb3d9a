#include "catalog/service.h"

#include "base/text.h"
#include "catalog/lake.h"
#include "catalog/served/served_lake.h"

namespace fluvial::catalog {

std::shared_ptr<Service> Service::Open(std::string_view uri, const TableOptions& options) {
  if (IsServerUrl(uri)) return ServedLake::Connect(uri, options);
  return Lake::Open(uri, Lake::StorageWith(options));
}

Entry Service::RequireTable(const Name& name, std::optional<LakeVersion> at) const {
  std::optional<Entry> entry = directory().Find(name, at);
  if (!entry) FailNoSuchTable(name, at);
  RequireIsTable(*entry);
  return *std::move(entry);
}

void Service::FailNoSuchTable(const Name& name, std::optional<LakeVersion> at) const {
  if (name.schema == kInformationSchema)
    Fail(ErrorCode::kTableNotFound, "{} is no Delta table. Read it with a query (fluvial sql).",
         Quoted(name.ToString()));
  Fail(ErrorCode::kTableNotFound,
       "the catalog {} has no table {}{}. SHOW TABLES lists those that it has.",
       directory().shown(), Quoted(name.ToString()),
       at ? std::format(" at lake version {}", *at) : "");
}

void RequireIsTable(const Entry& entry) {
  if (entry.view) {
    Fail(ErrorCode::kTableNotFound,
         "{} is a view, and this needs a table. Read it with a query (fluvial sql).",
         Quoted(entry.name.ToString()));
  }
  if (entry.table.value().care == Care::kPurged) {
    Fail(ErrorCode::kTableNotFound,
         "{} has since been dropped, and its files are gone. Read a newer lake version.",
         Quoted(entry.name.ToString()));
  }
}

}  // namespace fluvial::catalog
