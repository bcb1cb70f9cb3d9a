#include "base/text.h"
#include "sql/parse/reader.h"

// Statements about users, groups, tokens and grants.

namespace fluvial::sql {
namespace {

using SubjectKind = catalog::Subject::Kind;

std::string ParsePrincipal(Reader& reader) {
  constexpr std::string_view kWanted = "the name of a user or group";
  return catalog::PrincipalName(reader.Peek().kind == expr::TokenKind::kString
                                    ? reader.String(kWanted)
                                    : reader.Name(kWanted));
}

Statement ParsePrincipalChange(Reader& reader, bool creates, bool is_group) {
  const bool may_do_nothing = reader.Accept(creates ? "IF NOT EXISTS" : "IF EXISTS");
  ChangePrincipal change{{ParsePrincipal(reader), is_group}, creates, may_do_nothing};
  reader.Refuse({"PASSWORD", "WITH", "IDENTIFIED"},
                "Leave it out, and use CREATE TOKEN FOR the user, or ALTER GROUP ... ADD USER");
  return change;
}

Statement ParseAlterGroup(Reader& reader) {
  AlterGroup alter{.group = ParsePrincipal(reader)};
  reader.Refuse({"ADD GROUP"}, "Add its users: groups do not nest");
  alter.adds = reader.Accept("ADD USER");
  if (!alter.adds && !reader.Accept("DROP USER") && !reader.Accept("REMOVE USER"))
    reader.FailExpected("ADD USER or DROP USER");
  alter.users = reader.List([&] { return ParsePrincipal(reader); });
  return alter;
}

std::int64_t ParseLifetimeSeconds(Reader& reader) {
  constexpr std::pair<const char*, std::int64_t> kUnits[] = {
      {"SECOND", 1}, {"MINUTE", 60}, {"HOUR", 3600}, {"DAY", 86'400}};
  const std::int64_t count = std::min<std::int64_t>(reader.Integer("a number"), INT64_MAX / 86'400);
  for (const auto& [unit, seconds] : kUnits) {
    if (reader.Accept(unit) || reader.Accept(std::string(unit) + "S")) return count * seconds;
  }
  reader.FailExpected("SECONDS, MINUTES, HOURS or DAYS");
}

Statement ParseCreateToken(Reader& reader) {
  reader.Expect("FOR");
  catalog::TokenRequest request{ParsePrincipal(reader)};
  while (true) {
    if (!request.comment && reader.Accept("COMMENT")) {
      request.comment = reader.String("a comment");
    } else if (!request.lifetime_seconds && reader.Accept("EXPIRES IN")) {
      request.lifetime_seconds = ParseLifetimeSeconds(reader);
    } else {
      return CreateToken{request};
    }
  }
}

SubjectName ParseSubject(Reader& reader) {
  if (reader.Accept("CATALOG")) {
    // There is one, whatever its server calls it.
    if (reader.Peek().is_name() && !IsOneOf(reader.Peek(), {"TO", "FROM"})) reader.Name();
    return {};
  }
  if (reader.Accept("SCHEMA") || reader.Accept("DATABASE"))
    return {SubjectKind::kSchema, reader.Name("the name of a schema")};
  reader.Refuse({"ALL TABLES"}, "Grant it ON SCHEMA, which holds for all its tables");
  if (!reader.Accept("TABLE")) reader.Accept("VIEW");
  return {SubjectKind::kTable, reader.CatalogName("CATALOG, SCHEMA, or the name of a table")};
}

catalog::Privilege ParsePrivilegeWords(Reader& reader) {
  reader.Refuse({"INSERT", "UPDATE", "DELETE"}, "Use MODIFY");
  reader.Refuse({"USAGE"}, "Use USE CATALOG and USE SCHEMA");
  reader.Refuse({"OWN"}, "Use ALTER ... OWNER TO");
  std::vector<std::string> words;
  while (reader.Peek().kind == expr::TokenKind::kWord && !reader.At("ON") && words.size() < 2)
    words.push_back(reader.tokens().Next().text);
  if (words.empty()) reader.FailExpected("a privilege, such as SELECT");
  return catalog::ParsePrivilege(Join(words, " "));
}

Statement ParseGrant(Reader& reader, bool revokes) {
  Grant grant{.revokes = revokes};
  if (!reader.Accept("ALL PRIVILEGES") && !reader.Accept("ALL"))
    grant.privileges = reader.List([&] { return ParsePrivilegeWords(reader); });
  reader.Expect("ON");
  grant.on = ParseSubject(reader);
  reader.Expect(revokes ? "FROM" : "TO");
  grant.principal = ParsePrincipal(reader);
  reader.Refuse({"WITH GRANT OPTION"}, "Make a group the owner, with ALTER ... OWNER TO");
  return grant;
}

Statement ParseShowGrants(Reader& reader) {
  ShowAccess show;
  if (!reader.AtEnd() && !reader.At("ON")) {
    if (!reader.Accept("TO")) reader.Accept("FOR");
    show.principal = ParsePrincipal(reader);
  }
  if (reader.Accept("ON")) show.on = ParseSubject(reader);
  return show;
}

}  // namespace

std::optional<Statement> ParseAccess(Reader& reader) {
  if (reader.Accept("CREATE USER")) return ParsePrincipalChange(reader, true, false);
  if (reader.Accept("CREATE GROUP")) return ParsePrincipalChange(reader, true, true);
  if (reader.Accept("DROP USER")) return ParsePrincipalChange(reader, false, false);
  if (reader.Accept("DROP GROUP")) return ParsePrincipalChange(reader, false, true);
  if (reader.Accept("ALTER GROUP")) return ParseAlterGroup(reader);
  if (reader.Accept("CREATE TOKEN")) return ParseCreateToken(reader);
  if (reader.Accept("DROP TOKEN") || reader.Accept("REVOKE TOKEN"))
    return DropToken{reader.String("the id of a token")};
  if (reader.Accept("GRANT")) return ParseGrant(reader, /*revokes=*/false);
  if (reader.Accept("REVOKE")) return ParseGrant(reader, /*revokes=*/true);
  if (reader.Accept("SHOW USERS")) return ShowAccess{ShowAccess::Kind::kUsers};
  if (reader.Accept("SHOW GROUPS")) return ShowAccess{ShowAccess::Kind::kGroups};
  if (reader.Accept("SHOW TOKENS")) return ShowAccess{ShowAccess::Kind::kTokens};
  if (reader.Accept("SHOW GRANTS") || reader.Accept("SHOW GRANT")) return ParseShowGrants(reader);
  return std::nullopt;
}

std::optional<Statement> ParseOwner(Reader& reader, const SubjectName& of) {
  if (!reader.Accept("OWNER TO") && !reader.Accept("SET OWNER TO")) return std::nullopt;
  return SetOwner{of, ParsePrincipal(reader)};
}

}  // namespace fluvial::sql
