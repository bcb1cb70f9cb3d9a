#include <algorithm>

#include "base/text.h"
#include "catalog/registry/registry.h"

// Privileges and owners.

namespace fluvial::catalog {
namespace {

std::optional<std::string> UnlessEmpty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

bool InsertGrant(Connection& connection, const Securable& on, const std::string& principal,
                 Privilege privilege) {
  return connection
      .First("INSERT INTO fluvial_grants VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING 1",
             {on.key, principal, NameOf(privilege)})
      .has_value();
}

bool DeleteGrant(Connection& connection, const Securable& on, const std::string& principal,
                 Privilege privilege) {
  return connection
      .First(
          "DELETE FROM fluvial_grants WHERE securable = $1 AND principal = $2 AND privilege = $3 "
          "RETURNING 1",
          {on.key, principal, NameOf(privilege)})
      .has_value();
}

void RequireGrantable(const Subject& subject, Privilege privilege) {
  const std::vector<Privilege> possible = subject.privileges();
  if (std::ranges::contains(possible, privilege)) return;
  Fail(ErrorCode::kInvalidArgument, "{} cannot be granted on a {}. Choose from: {}.",
       NameOf(privilege), subject.kind_name(),
       Join(possible | std::views::transform(NameOf) | std::ranges::to<std::vector>()));
}

}  // namespace

Securable Registry::Resolve(Connection& connection, const Subject& subject) const {
  if (subject.kind == Subject::Kind::kCatalog) return {};
  if (subject.kind == Subject::Kind::kSchema)
    return Securable::OfSchema(RequireSchema(connection, subject.name.schema).name);
  if (const auto entry = Find(connection, subject.name, kNow)) return entry->securable();
  Fail(ErrorCode::kTableNotFound, "there is no table or view {}. SHOW TABLES lists them.",
       Quoted(subject.ToString()));
}

Securable Registry::Resolve(const Subject& subject) {
  return With(Access::kRead, [&](Connection& connection) { return Resolve(connection, subject); });
}

void Registry::EndGrants(Connection& connection, const Securable& on) {
  connection.Run("DELETE FROM fluvial_grants WHERE securable = $1", {on.key});
}

void Registry::OwnAlone(Connection& connection, const Securable& created) const {
  EndGrants(connection, created);
  if (user_) InsertGrant(connection, created, *user_, Privilege::kOwn);
}

void Registry::ChangeGrants(const GrantChange& change) {
  for (const Privilege privilege : change.added) RequireGrantable(change.subject, privilege);
  for (const Privilege privilege : change.removed) RequireGrantable(change.subject, privilege);
  Advance([&](Step& step) {
    const Securable on = Resolve(step.connection, change.subject);
    RequirePrincipal(step.connection, change.principal, std::nullopt);
    const auto apply = [&](const char* operation, std::span<const Privilege> privileges,
                           const auto& run) {
      std::vector<std::string> changed;
      for (const Privilege privilege : privileges) {
        if (run(step.connection, on, change.principal, privilege))
          changed.push_back(NameOf(privilege));
      }
      if (changed.empty()) return false;
      Audit(step, operation, UnlessEmpty(on.subject.name.schema),
            UnlessEmpty(on.subject.name.table), {},
            {{"principal", change.principal}, {"privileges", Join(changed)}});
      return true;
    };
    const bool has_revoked = apply("REVOKE", change.removed, DeleteGrant);
    return apply("GRANT", change.added, InsertGrant) || has_revoked;
  });
}

void Registry::SetOwner(const Subject& subject, const std::string& principal) {
  if (subject.kind == Subject::Kind::kCatalog) {
    Fail(ErrorCode::kInvalidArgument, "the catalog belongs to the group {}. Add users to that.",
         kAdministrators);
  }
  Advance([&](Step& step) {
    const Securable on = Resolve(step.connection, subject);
    RequirePrincipal(step.connection, principal, std::nullopt);
    step.connection.Run("DELETE FROM fluvial_grants WHERE securable = $1 AND privilege = $2",
                        {on.key, NameOf(Privilege::kOwn)});
    InsertGrant(step.connection, on, principal, Privilege::kOwn);
    Audit(step, "SET OWNER", subject.name.schema, UnlessEmpty(subject.name.table), {},
          {{"principal", principal}});
    return true;
  });
}

std::multimap<std::string, Privilege> Registry::GrantsTo(const std::string& user,
                                                         const std::optional<Securable>& on) {
  std::string sql =
      "SELECT securable, privilege FROM fluvial_grants WHERE (principal IN ($1, $2) OR principal "
      "IN (SELECT group_name FROM fluvial_members WHERE user_name = $1))";
  Row arguments = {user, kAllUsers};
  if (on) {
    std::vector<std::string> keys = on->Lineage();
    keys.resize(3);
    arguments.append_range(keys);
    sql += " AND securable IN ($3, $4, $5)";
  }
  return With(Access::kOneQuery, [&](Connection& connection) {
    std::multimap<std::string, Privilege> held;
    connection.ForEach(sql, arguments, [&](const Row& row) {
      held.emplace(row[0].text(), ParsePrivilege(row[1].text()));
    });
    return held;
  });
}

void Registry::RecordRefusal(const std::optional<std::string>& user, const Json& parameters) {
  Json info = {{"operation", "REFUSED"}, {"operationParameters", parameters}};
  SetIfPresent(info, "userName", user);
  database_->Transact(Access::kWriteUnsynced, [&](Connection& connection) {
    connection.Run(
        "INSERT INTO fluvial_history VALUES (NULL, NULL, NULL, NULL, $1, NULL, NULL, $2)",
        {environment_->NowMillis(), ToText(info)});
  });
}

}  // namespace fluvial::catalog
