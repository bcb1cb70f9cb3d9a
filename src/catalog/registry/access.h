#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/registry/name.h"

// Who may do what. A catalog only records it; its server enforces it.

namespace fluvial::catalog {

/// The two groups that every catalog has. All users are in the second.
inline constexpr const char* kAdministrators = "admins";
inline constexpr const char* kAllUsers = "users";

/// Stored by their names, which are Unity Catalog's but for the last.
enum class Privilege {
  kUseCatalog,
  kCreateSchema,
  kUseSchema,
  kCreateTable,
  kSelect,
  kModify,
  kOwn,
};

std::string NameOf(Privilege privilege);
/// With a space or an underscore between its words. Throws kInvalidArgument.
Privilege ParsePrivilege(std::string_view text);

/// What a statement grants something on.
struct Subject {
  enum class Kind { kCatalog, kSchema, kTable };

  Kind kind = Kind::kCatalog;
  /// As much of it as the kind has. A table's may be a view's.
  Name name;

  /// `kind` is "catalog", "schema" or "table". Throws kInvalidArgument.
  static Subject Parse(std::string_view kind, std::string_view name);
  const char* kind_name() const;
  std::string ToString() const;
  /// All that can be granted on it.
  std::vector<Privilege> privileges() const;
};

/// A subject, and the key under which its grants are stored, which outlasts a rename.
struct Securable {
  std::string key = "catalog";
  Subject subject;

  static Securable OfSchema(const std::string& schema);
  static Securable OfTable(std::int64_t id, const Name& name);
  static Securable OfView(std::int64_t id, const Name& name);

  /// Its key and those of what it lies in, the catalog's first.
  std::vector<std::string> Lineage() const;
};

struct Principal {
  std::string name;
  bool is_group = false;

  const char* kind_name() const { return is_group ? "group" : "user"; }
};

struct GrantChange {
  Subject subject;
  std::string principal;
  std::vector<Privilege> added;
  std::vector<Privilege> removed;
};

struct TokenRequest {
  std::string user;
  std::optional<std::string> comment;
  std::optional<std::int64_t> lifetime_seconds;
};

struct NewToken {
  std::string id;
  /// Stored nowhere.
  std::string secret;
};

struct Identity {
  std::string user;
  bool is_administrator = false;
};

/// Of a user or group, in lower case. Throws kInvalidArgument.
std::string PrincipalName(std::string_view text);

}  // namespace fluvial::catalog
