#include "catalog/registry/access.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace fluvial::catalog {
namespace {

constexpr auto kPrivilegeNames = std::to_array<const char*>(
    {"USE CATALOG", "CREATE SCHEMA", "USE SCHEMA", "CREATE TABLE", "SELECT", "MODIFY", "OWN"});
constexpr auto kSubjectKinds = std::to_array<const char*>({"catalog", "schema", "table"});
constexpr std::size_t kMaxPrincipalBytes = 128;

}  // namespace

std::string NameOf(Privilege privilege) {
  return kPrivilegeNames.at(std::to_underlying(privilege));
}

Privilege ParsePrivilege(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '_', ' ');
  for (std::size_t i = 0; i < kPrivilegeNames.size(); ++i) {
    if (EqualsIgnoringCase(spaced, kPrivilegeNames[i])) return static_cast<Privilege>(i);
  }
  Fail(
      ErrorCode::kInvalidArgument,
      "there is no privilege {}. Choose from USE CATALOG, CREATE SCHEMA, USE SCHEMA, CREATE TABLE, "
      "SELECT and MODIFY.",
      Quoted(text));
}

Subject Subject::Parse(std::string_view kind, std::string_view name) {
  if (EqualsIgnoringCase(kind, "catalog")) return {};
  if (EqualsIgnoringCase(kind, "schema")) return {Kind::kSchema, {NamePart(name)}};
  if (EqualsIgnoringCase(kind, "table")) return {Kind::kTable, Name::Parse(name)};
  Fail(ErrorCode::kInvalidArgument,
       "nothing can be granted on a {}. Choose from catalog, schema and table.", Quoted(kind));
}

const char* Subject::kind_name() const { return kSubjectKinds.at(std::to_underlying(kind)); }

std::string Subject::ToString() const {
  return kind == Kind::kTable ? name.ToString() : name.schema;
}

std::vector<Privilege> Subject::privileges() const {
  using enum Privilege;
  switch (kind) {
    case Kind::kCatalog:
      return {kUseCatalog, kCreateSchema, kUseSchema, kCreateTable, kSelect, kModify};
    case Kind::kSchema:
      return {kUseSchema, kCreateTable, kSelect, kModify};
    case Kind::kTable:
      break;
  }
  return {kSelect, kModify};
}

Securable Securable::OfSchema(const std::string& schema) {
  return {"schema:" + schema, {Subject::Kind::kSchema, {schema}}};
}

Securable Securable::OfTable(std::int64_t id, const Name& name) {
  return {std::format("table:{}", id), {Subject::Kind::kTable, name}};
}

Securable Securable::OfView(std::int64_t id, const Name& name) {
  return {std::format("view:{}", id), {Subject::Kind::kTable, name}};
}

std::vector<std::string> Securable::Lineage() const {
  std::vector<std::string> keys = {Securable().key};
  if (subject.kind == Subject::Kind::kTable) keys.push_back(OfSchema(subject.name.schema).key);
  if (subject.kind != Subject::Kind::kCatalog) keys.push_back(key);
  return keys;
}

std::string PrincipalName(std::string_view text) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 ||
           std::string_view("_-.@+' ").contains(static_cast<char>(c));
  };
  if (text.empty() || text.size() > kMaxPrincipalBytes || Trim(text) != text ||
      text.starts_with('.') || !IsValidUtf8(text) || !std::ranges::all_of(text, is_allowed)) {
    Fail(ErrorCode::kInvalidArgument,
         "{} cannot name a user or group. Give up to {} bytes of letters, digits, spaces and "
         "_ - . @ + '",
         Quoted(text), kMaxPrincipalBytes);
  }
  return FoldCase(text);
}

}  // namespace fluvial::catalog
