#include "server/access/reports.h"

namespace fluvial::server {
namespace {

/// The user, and its groups.
std::set<std::string> PrincipalsOf(catalog::Registry& registry, const std::string& user) {
  std::set<std::string> names = {user};
  for (const Json& row : registry.Read(catalog::Report::kPrincipals, std::nullopt)) {
    if (row.at("principal") == user)
      names.insert_range(row.at("groups").get<std::vector<std::string>>());
  }
  return names;
}

}  // namespace

std::vector<Json> VisibleRows(catalog::Registry& registry, Rights& rights, catalog::Report report,
                              std::optional<LakeVersion> at) {
  using enum catalog::Report;
  std::vector<Json> rows = registry.Read(report, at);
  if (rights.is_administrator()) return rows;
  rights.LoadAll();
  const std::set<std::string> own =
      report == kGrants ? PrincipalsOf(registry, rights.user()) : std::set<std::string>();
  const auto is_visible = [&](const Json& row) {
    switch (report) {
      case kSchemas:
        return rights.Has(Privilege::kUseSchema, Securable::OfSchema(row.at("schema_name")));
      case kPrincipals:
        // Owners must know to whom they can grant.
        return true;
      case kTokens:
        return row.at("user_name") == rights.user();
      case kGrants: {
        const Securable on = SecurableOfRow(row);
        const bool is_table = on.subject.kind == catalog::Subject::Kind::kTable;
        // Whoever can use something is told whom to ask for more.
        const bool names_owner =
            row.at("privilege") == NameOf(Privilege::kOwn) &&
            rights.Has(is_table ? Privilege::kSelect : Privilege::kUseSchema, on);
        return names_owner || own.contains(row.at("principal")) || rights.Has(Privilege::kOwn, on);
      }
      case kTables:
      case kDefinitions:
      case kHistory:
        break;
    }
    return rights.MaySee(row);
  };
  std::erase_if(rows, std::not_fn(is_visible));
  return rows;
}

}  // namespace fluvial::server
