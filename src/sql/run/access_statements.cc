#include "base/text.h"
#include "catalog/information.h"
#include "sql/run/run.h"

namespace fluvial::sql {
namespace {

catalog::Subject SubjectNamed(const SubjectName& name, LakeView& lake) {
  if (name.kind == catalog::Subject::Kind::kCatalog) return {};
  if (name.kind == catalog::Subject::Kind::kTable) return {name.kind, lake.Qualified(name.name)};
  return {name.kind, {catalog::NamePart(name.name)}};
}

std::vector<Json> PrincipalsOfType(const char* type, LakeView& lake) {
  std::vector<Json> rows = lake.directory().Read(catalog::Report::kPrincipals, std::nullopt);
  std::erase_if(rows, [&](const Json& row) { return row.at("principal_type") != type; });
  return rows;
}

/// Those on what the subject lies in hold for it too.
Stream GrantsShown(const ShowAccess& show, LakeView& lake) {
  const std::vector<Json> grants = lake.directory().Read(catalog::Report::kGrants, std::nullopt);
  std::optional<catalog::Name> on;
  if (show.on) {
    const catalog::Subject subject = SubjectNamed(*show.on, lake);
    // Looking it up takes a privilege, which a user's grant on it need not be.
    const bool is_known = std::ranges::any_of(grants, [&](const Json& grant) {
      return catalog::Name{grant.value("table_schema", ""), grant.value("table_name", "")} ==
             subject.name;
    });
    if (!is_known && subject.kind == catalog::Subject::Kind::kTable) lake.Require(show.on->name);
    if (!is_known && subject.kind == catalog::Subject::Kind::kSchema)
      lake.directory().RequireSchema(subject.name.schema);
    on = subject.name;
  }
  std::vector<std::vector<Json>> rows;
  for (const Json& grant : grants) {
    const std::string schema = grant.value("table_schema", "");
    const std::string table = grant.value("table_name", "");
    const bool covers =
        !on || schema.empty() || (schema == on->schema && (table.empty() || table == on->table));
    if (!covers || (show.principal && grant.at("principal") != *show.principal)) continue;
    Json object;
    if (!schema.empty()) object = table.empty() ? schema : catalog::Name{schema, table}.ToString();
    rows.push_back({grant.at("principal"), grant.at("privilege"), grant.at("object_type"), object});
  }
  return RowsOfText({"principal", "privilege", "object_type", "object_name"}, rows);
}

}  // namespace

SqlResult Run(const ChangePrincipal& change, Execution& execution) {
  catalog::Directory& directory = execution.lake().directory();
  const catalog::Principal& principal = change.principal;
  if ((change.creates ? directory.CreatePrincipal(principal)
                      : directory.DropPrincipal(principal)) ||
      change.may_do_nothing)
    return {};
  Fail(ErrorCode::kInvalidArgument, "there is {} {} {}. Give another name, or add {}.",
       change.creates ? "already a" : "no", principal.kind_name(), Quoted(principal.name),
       change.creates ? "IF NOT EXISTS" : "IF EXISTS");
}

SqlResult Run(const AlterGroup& alter, Execution& execution) {
  LakeView& lake = execution.lake();
  // So that a misspelt name changes nothing.
  const std::vector<Json> known = PrincipalsOfType("USER", lake);
  std::vector<std::string> users = alter.users;
  std::ranges::stable_partition(users, [&](const std::string& user) {
    return std::ranges::none_of(known,
                                [&](const Json& row) { return row.at("principal") == user; });
  });
  for (const std::string& user : users) lake.directory().SetMember(alter.group, user, alter.adds);
  return {};
}

SqlResult Run(const CreateToken& create, Execution& execution) {
  const catalog::NewToken token = execution.lake().directory().CreateToken(create.request);
  return {.rows = RowsOfText({"token_id", "token"}, {{token.id, token.secret}}),
          .notices = {"the token is shown only this once."}};
}

SqlResult Run(const DropToken& drop, Execution& execution) {
  execution.lake().directory().DropToken(drop.id);
  return {};
}

SqlResult Run(const Grant& grant, Execution& execution) {
  catalog::GrantChange change{SubjectNamed(grant.on, execution.lake()), grant.principal};
  (grant.revokes ? change.removed : change.added) =
      grant.privileges.empty() ? change.subject.privileges() : grant.privileges;
  execution.lake().directory().ChangeGrants(change);
  return {};
}

SqlResult Run(const SetOwner& set, Execution& execution) {
  execution.lake().directory().SetOwner(SubjectNamed(set.of, execution.lake()), set.principal);
  return {};
}

SqlResult Run(const ShowAccess& show, Execution& execution) {
  LakeView& lake = execution.lake();
  const Type text{TypeKind::kString};
  switch (show.kind) {
    case ShowAccess::Kind::kUsers:
      return {RowsOfJson(PrincipalsOfType("USER", lake),
                         Type::Struct({{"principal", text}, {"groups", Type::Array(text)}}))};
    case ShowAccess::Kind::kGroups:
      return {RowsOfJson(PrincipalsOfType("GROUP", lake), Type::Struct({{"principal", text}}))};
    case ShowAccess::Kind::kTokens:
      return {Internals::MakeStream(ReadInformation(lake.directory(), "tokens", std::nullopt))};
    case ShowAccess::Kind::kGrants:
      break;
  }
  return {GrantsShown(show, lake)};
}

}  // namespace fluvial::sql
