#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "catalog/registry/access.h"
#include "expr/expression.h"
#include "fluvial/sql.h"

// Statements as they were written. Where the API has options for one, it holds those.

namespace fluvial::sql {

struct TableName {
  enum class Kind { kName, kDelta, kCsv, kJson, kParquet };

  Kind kind = Kind::kName;
  /// A name, with points between its parts, or for the other kinds a path.
  std::string text;

  /// What it goes by in a statement that gives it no other name.
  std::string alias() const {
    return kind == Kind::kName ? text.substr(text.rfind('.') + 1) : text;
  }
};

/// A version, or an expression for a time. Neither means the newest.
using AsOf = std::variant<std::monostate, Version, expr::Expression>;

/// Rows that Fluvial supplies to a query.
struct Relation {
  enum class Kind { kRows, kChanges, kHistory, kFiles };

  Kind kind = Kind::kRows;
  TableName table;
  AsOf as_of;
  /// For changes, which start at `as_of`.
  AsOf until;
};

/// Part of a statement, which is DuckDB's SQL once the edits are made.
struct Query {
  struct Edit {
    std::size_t begin;
    std::size_t end;
    std::optional<Relation> relation;
    /// Follows the scan of the relation, if there is one.
    std::string text;
    /// In place of a relation: a name with a schema, which only a catalog gives a meaning.
    std::optional<std::string> qualified_name;
  };

  std::shared_ptr<const SqlStatement> statement;
  std::size_t begin = 0;
  std::size_t end = 0;
  /// In the order of the text.
  std::vector<Edit> edits;
  /// The lone names that stand where tables do, in lower case. Some may be the query's own.
  std::set<std::string> bare_names;
};

struct CreateTable {
  TableName table;
  CreateOptions options;
  bool must_exist = false;
  std::optional<Query> query;
  std::optional<Relation> clone_of;
  std::optional<std::string> location;
};

/// CREATE TABLE with only a location.
struct Register {
  std::string name;
  std::string location;
  bool if_not_exists = false;
};

/// Absent means DEFAULT.
using Cell = std::optional<expr::Expression>;
using Values = std::vector<std::vector<Cell>>;

struct Insert {
  struct Partition {
    std::string column;
    /// Absent if the rows have it.
    std::optional<expr::Expression> value;
  };

  TableName table;
  bool overwrite = false;
  std::vector<Partition> partitions;
  std::optional<std::vector<std::string>> columns;
  bool by_name = false;
  std::optional<std::string> replace_where;
  std::variant<Values, Query> rows;
};

template <typename Options>
struct OnTable {
  TableName table;
  Options options;
};

using Delete = OnTable<DeleteOptions>;
using Update = OnTable<UpdateOptions>;
using Alter = OnTable<std::vector<Alteration>>;
using DropFeature = OnTable<DropFeatureOptions>;
using Optimize = OnTable<OptimizeOptions>;
using Purge = OnTable<PurgeOptions>;
using Vacuum = OnTable<VacuumOptions>;
using Convert = OnTable<ConvertOptions>;
using DescribeHistory = OnTable<HistoryOptions>;

struct Truncate {
  TableName table;
};

struct Merge {
  TableName table;
  MergeOptions options;
  std::variant<Relation, Query> source;
  /// New names for the source's columns, or none.
  std::vector<std::string> source_columns;
};

struct Restore {
  TableName table;
  AsOf as_of;
};

struct GenerateManifests {
  TableName table;
};

struct DescribeColumns {
  std::variant<Relation, Query> subject;
};

struct DescribeDetail {
  TableName table;
};

struct ShowProperties {
  TableName table;
  std::optional<std::string> key;
};

struct View {
  Query query;
  /// New names for the query's columns, or none.
  std::vector<std::string> columns;
  /// Of a view in a catalog: the one in which its bare names are looked for.
  std::optional<std::string> schema;
  /// The columns that it picks from the query's, by name. None means all.
  std::vector<std::string> selected;
  /// Whether its author must not get at its reader's files.
  bool is_untrusted = false;
};

struct CreateView {
  std::string name;
  View view;
  bool replace = false;
  bool is_temporary = false;
  bool if_not_exists = false;
  std::optional<std::string> comment;
};

struct DropView {
  std::string name;
  bool if_exists = false;
};

struct Set {
  std::string key;
  std::string value;
};

struct Begin {
  /// Of the lake.
  AsOf as_of;
};

struct End {
  bool commits = false;
};

struct Use {
  std::string schema;
};

struct Show {
  enum class Kind { kSchemas, kTables, kViews };

  Kind kind = Kind::kTables;
  std::optional<std::string> schema;
  std::optional<std::string> pattern;
};

struct CreateSchema {
  std::string name;
  std::optional<std::string> location;
  std::optional<std::string> comment;
  bool if_not_exists = false;
};

struct DropSchema {
  std::string name;
  bool if_exists = false;
  bool cascades = false;
};

struct SetLocation {
  /// Absent for the catalog's.
  std::optional<std::string> schema;
  std::string location;
};

struct DropTable {
  std::string name;
  bool if_exists = false;
  bool purges = false;
};

struct Rename {
  std::string from;
  std::string to;
  bool is_view = false;
};

struct Refresh {
  std::string name;
};

struct ChangePrincipal {
  catalog::Principal principal;
  bool creates = false;
  /// IF EXISTS, or IF NOT EXISTS.
  bool may_do_nothing = false;
};

struct AlterGroup {
  std::string group;
  std::vector<std::string> users;
  bool adds = false;
};

struct CreateToken {
  catalog::TokenRequest request;
};

struct DropToken {
  std::string id;
};

/// As it was typed.
struct SubjectName {
  catalog::Subject::Kind kind = catalog::Subject::Kind::kCatalog;
  std::string name;
};

struct Grant {
  /// None means all.
  std::vector<catalog::Privilege> privileges;
  SubjectName on;
  std::string principal;
  bool revokes = false;
};

struct SetOwner {
  SubjectName of;
  std::string principal;
};

struct ShowAccess {
  enum class Kind { kUsers, kGroups, kTokens, kGrants };

  Kind kind = Kind::kGrants;
  std::optional<std::string> principal;
  std::optional<SubjectName> on;
};

using Statement =
    std::variant<Query, CreateTable, Insert, Truncate, Delete, Update, Merge, Alter, DropFeature,
                 Optimize, Purge, Vacuum, Restore, Convert, GenerateManifests, DescribeColumns,
                 DescribeHistory, DescribeDetail, ShowProperties, CreateView, DropView, Set, Begin,
                 End, Use, Show, CreateSchema, DropSchema, SetLocation, DropTable, Rename, Refresh,
                 Register, ChangePrincipal, AlterGroup, CreateToken, DropToken, Grant, SetOwner,
                 ShowAccess>;

}  // namespace fluvial::sql
