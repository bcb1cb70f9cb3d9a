#include "server/access/rights.h"

#include <algorithm>

#include "base/text.h"
#include "server/http/failures.h"

namespace fluvial::server {

using SubjectKind = catalog::Subject::Kind;

void Rights::LoadAll() {
  if (!is_administrator() && !std::exchange(has_loaded_all_, true))
    held_ = registry_.GrantsTo(user(), std::nullopt);
}

void Rights::Load(const Securable& on) {
  const std::vector<std::string> keys = on.Lineage();
  if (has_loaded_all_ ||
      std::ranges::all_of(keys, [&](const std::string& key) { return loaded_keys_.contains(key); }))
    return;
  held_.merge(registry_.GrantsTo(user(), on));
  loaded_keys_.insert_range(keys);
}

bool Rights::Holds(const std::string& key, Privilege privilege) const {
  const auto [first, last] = held_.equal_range(key);
  return std::any_of(first, last, [&](const auto& grant) {
    return grant.second == privilege || grant.second == Privilege::kOwn;
  });
}

bool Rights::HasDirectly(Privilege privilege, const Securable& on) {
  Load(on);
  return Holds(on.key, privilege);
}

std::optional<std::pair<Privilege, Securable>> Rights::Lacking(Privilege privilege,
                                                               const Securable& on) {
  if (is_administrator()) return std::nullopt;
  Load(on);
  std::vector<std::pair<Privilege, Securable>> needs = {{Privilege::kUseCatalog, {}}};
  if (on.subject.kind != SubjectKind::kCatalog)
    needs.emplace_back(Privilege::kUseSchema, Securable::OfSchema(on.subject.name.schema));
  // A writer reads the log, which shows values.
  if (privilege == Privilege::kModify) needs.emplace_back(Privilege::kSelect, on);
  needs.emplace_back(privilege, on);
  for (const auto& need : needs) {
    if (std::ranges::none_of(need.second.Lineage(),
                             [&](const std::string& key) { return Holds(key, need.first); }))
      return need;
  }
  return std::nullopt;
}

void Rights::Require(Privilege privilege, const Securable& on, std::string_view to_do) {
  const auto lacking = Lacking(privilege, on);
  if (!lacking) return;
  const catalog::Subject& subject = lacking->second.subject;
  const std::string what =
      subject.kind == SubjectKind::kCatalog
          ? "the catalog"
          : std::format("the {} {}",
                        lacking->second.key.starts_with("view") ? "view" : subject.kind_name(),
                        Quoted(subject.ToString()));
  if (lacking->first == Privilege::kOwn) {
    Forbid("only the owner of {} may {}, and {} is not that. Ask the owner or an administrator.",
           what, to_do, Quoted(user()));
  }
  Forbid("{} lacks {} on {}. Ask its owner or an administrator to GRANT that.", Quoted(user()),
         NameOf(lacking->first), what);
}

void Rights::RequireAdministrator(std::string_view to_do) const {
  if (is_administrator()) return;
  Forbid("only an administrator may {}, and {} is not in the group {}. Ask one.", to_do,
         Quoted(user()), catalog::kAdministrators);
}

bool Rights::MaySee(const Json& row) {
  LoadAll();
  return is_administrator() ||
         (row.contains("securable") && Has(Privilege::kSelect, SecurableOfRow(row)));
}

Securable SecurableOfRow(const Json& row) {
  if (row.contains("table_name")) {
    return {row.at("securable"),
            {SubjectKind::kTable, {row.at("table_schema"), row.at("table_name")}}};
  }
  return row.contains("table_schema") ? Securable::OfSchema(row.at("table_schema")) : Securable();
}

}  // namespace fluvial::server
