#include "base/text.h"
#include "catalog/registry/registry.h"
#include "storage/http/digest.h"

// Users, groups and tokens.

namespace fluvial::catalog {
namespace {

constexpr std::size_t kTokenBytes = 32;
constexpr std::size_t kTokenIdDigits = 12;
constexpr std::int64_t kMaxTokenSeconds = std::int64_t{36'500} * 86'400;

/// Its start lets a scanner for leaked secrets know it.
std::string NewTokenSecret() { return "flv_" + ToHex(UnguessableBytes(kTokenBytes)); }

std::optional<bool> IsGroup(Connection& connection, const std::string& name) {
  const auto row =
      connection.First("SELECT is_group FROM fluvial_principals WHERE name = $1", {name});
  return row ? std::optional(row->front().number() != 0) : std::nullopt;
}

/// Whether it is there, as that kind.
bool HasPrincipal(Connection& connection, const Principal& principal) {
  const std::optional<bool> is_group = IsGroup(connection, principal.name);
  if (!is_group || is_group == principal.is_group) return is_group.has_value();
  Fail(ErrorCode::kInvalidArgument, "{} is a {}, not a {}. Give another name.",
       Quoted(principal.name), principal.is_group ? "user" : "group", principal.kind_name());
}

}  // namespace

void Registry::RequirePrincipal(Connection& connection, const std::string& name,
                                std::optional<bool> is_group) {
  if (is_group ? HasPrincipal(connection, {name, *is_group})
               : IsGroup(connection, name).has_value())
    return;
  Fail(ErrorCode::kInvalidArgument, "there is no {} {}. SHOW USERS and SHOW GROUPS list them.",
       is_group ? Principal{name, *is_group}.kind_name() : "user or group", Quoted(name));
}

bool Registry::CreatePrincipal(const Principal& principal) {
  const auto create = [&](Step& step) {
    if (HasPrincipal(step.connection, principal)) return false;
    step.connection.Run("INSERT INTO fluvial_principals VALUES ($1, $2)",
                        {principal.name, principal.is_group});
    Audit(step, principal.is_group ? "CREATE GROUP" : "CREATE USER", {}, {}, {},
          {{"name", principal.name}});
    return true;
  };
  return Advance(create).has_value();
}

bool Registry::DropPrincipal(const Principal& principal) {
  const auto drop = [&](Step& step) {
    if (!HasPrincipal(step.connection, principal)) return false;
    if (principal.name == kAdministrators || principal.name == kAllUsers) {
      Fail(ErrorCode::kStillInUse, "the group {} cannot be dropped. Revoke what it holds instead.",
           Quoted(principal.name));
    }
    for (const char* rows :
         {"principals WHERE name = $1", "members WHERE user_name = $1 OR group_name = $1",
          "tokens WHERE user_name = $1", "grants WHERE principal = $1"})
      step.connection.Run(std::string("DELETE FROM fluvial_") + rows, {principal.name});
    Audit(step, principal.is_group ? "DROP GROUP" : "DROP USER", {}, {}, {},
          {{"name", principal.name}});
    return true;
  };
  return Advance(drop).has_value();
}

void Registry::SetMember(const std::string& group, const std::string& user, bool is_member) {
  if (group == kAllUsers) {
    Fail(ErrorCode::kInvalidArgument, "every user is in the group '{}'. Create another group.",
         group);
  }
  Advance([&](Step& step) {
    RequirePrincipal(step.connection, group, /*is_group=*/true);
    RequirePrincipal(step.connection, user, /*is_group=*/false);
    if (!step.connection.First(
            is_member
                ? "INSERT INTO fluvial_members VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1"
                : "DELETE FROM fluvial_members WHERE user_name = $1 AND group_name = $2 RETURNING "
                  "1",
            {user, group}))
      return false;
    Audit(step, is_member ? "ADD MEMBER" : "DROP MEMBER", {}, {}, {},
          {{"group", group}, {"user", user}});
    return true;
  });
}

NewToken Registry::InsertToken(Step& step, const TokenRequest& request, std::string secret) const {
  const std::string digest = ToHex(Sha256(secret));
  NewToken token{digest.substr(0, kTokenIdDigits), std::move(secret)};
  step.connection.Run("INSERT INTO fluvial_tokens VALUES ($1, $2, $3, $4, $5, $6)",
                      {digest, token.id, request.user, step.millis,
                       request.lifetime_seconds.transform(
                           [&](std::int64_t seconds) { return step.millis + seconds * 1000; }),
                       request.comment ? Cell(ToText(*request.comment)) : Cell()});
  Audit(step, "CREATE TOKEN", {}, {}, {}, {{"user", request.user}, {"id", token.id}});
  return token;
}

NewToken Registry::CreateToken(const TokenRequest& request) {
  if (const std::int64_t seconds = request.lifetime_seconds.value_or(1);
      seconds < 1 || seconds > kMaxTokenSeconds)
    Fail(ErrorCode::kInvalidArgument,
         "a token lasts from a second to 100 years. Give such a time.");
  NewToken token;
  Advance([&](Step& step) {
    RequirePrincipal(step.connection, request.user, /*is_group=*/false);
    token = InsertToken(step, request, NewTokenSecret());
    return true;
  });
  return token;
}

void Registry::DropToken(const std::string& id) {
  const bool is_id =
      id.size() == kTokenIdDigits && id.find_first_not_of("0123456789abcdef") == std::string::npos;
  Advance([&](Step& step) {
    const auto row = is_id
                         ? step.connection.First(
                               "DELETE FROM fluvial_tokens WHERE id = $1 RETURNING user_name", {id})
                         : std::nullopt;
    // Not the text, which may be a token itself.
    if (!row) Fail(ErrorCode::kInvalidArgument, "no token has that id. SHOW TOKENS lists them.");
    Audit(step, "DROP TOKEN", {}, {}, {}, {{"user", row->front().text()}, {"id", id}});
    return true;
  });
}

std::optional<Identity> Registry::Authenticate(std::string_view secret) {
  const auto row = With(Access::kOneQuery, [&](Connection& connection) {
    return connection.First(
        "SELECT t.user_name, m.group_name FROM fluvial_tokens t LEFT JOIN fluvial_members m ON "
        "m.user_name = t.user_name AND m.group_name = $2 WHERE t.digest = $1 AND "
        "(t.expires IS NULL OR t.expires > $3)",
        {ToHex(Sha256(secret)), kAdministrators, environment_->NowMillis()});
  });
  return row ? std::optional(Identity{row->at(0).text(), !row->at(1).is_null()}) : std::nullopt;
}

std::optional<NewToken> Registry::Inaugurate(const std::string& user) {
  NewToken token;
  const auto inaugurate = [&](Step& step) {
    Connection& connection = step.connection;
    if (connection.First("SELECT 1 FROM fluvial_members WHERE group_name = $1", {kAdministrators}))
      return false;
    // Whoever has tokens under that name must not be raised with it.
    std::string name = user;
    for (int count = 2; IsGroup(connection, name); ++count)
      name = std::format("{}-{}", user, count);
    connection.Run("INSERT INTO fluvial_principals VALUES ($1, 0)", {name});
    connection.Run("INSERT INTO fluvial_members VALUES ($1, $2)", {name, kAdministrators});
    Audit(step, "CREATE USER", {}, {}, {}, {{"name", name}, {"group", kAdministrators}});
    token = InsertToken(step, {name, "first start"}, NewTokenSecret());
    return true;
  };
  return Advance(inaugurate) ? std::optional(token) : std::nullopt;
}

}  // namespace fluvial::catalog
