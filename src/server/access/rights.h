#pragma once

#include <map>
#include <set>

#include "catalog/registry/registry.h"

namespace fluvial::server {

using catalog::Privilege;
using catalog::Securable;

/// What a user may do, for one request. A grant holds for all that lies in its subject, an owner
/// has every privilege, and an administrator owns everything.
class Rights {
 public:
  Rights(catalog::Registry& registry, catalog::Identity identity)
      : registry_(registry), identity_(std::move(identity)) {}

  const std::string& user() const { return identity_.user; }
  bool is_administrator() const { return identity_.is_administrator; }

  /// Before many questions.
  void LoadAll();

  /// That, and the use of the catalog and of the schema that it lies in.
  bool Has(Privilege privilege, const Securable& on) { return !Lacking(privilege, on); }
  /// By a grant on it alone.
  bool HasDirectly(Privilege privilege, const Securable& on);

  // These throw a Refusal.
  void Require(Privilege privilege, const Securable& on, std::string_view to_do = "do this");
  void RequireAdministrator(std::string_view to_do) const;

  /// Whether a report's row about a table or view is for this user.
  bool MaySee(const Json& row);

 private:
  std::optional<std::pair<Privilege, Securable>> Lacking(Privilege privilege, const Securable& on);
  bool Holds(const std::string& key, Privilege privilege) const;
  void Load(const Securable& on);

  catalog::Registry& registry_;
  catalog::Identity identity_;
  std::multimap<std::string, Privilege> held_;
  std::set<std::string> loaded_keys_;
  bool has_loaded_all_ = false;
};

/// Of a report's row that has a "securable".
Securable SecurableOfRow(const Json& row);

}  // namespace fluvial::server
