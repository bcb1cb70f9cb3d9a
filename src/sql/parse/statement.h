#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "expr/expression.h"
#include "fluvial/sql.h"

// Statements as they were written. Where the API has options for one, it holds those.

namespace fluvial::sql {

struct TableName {
  enum class Kind { kName, kDelta, kCsv, kJson, kParquet };

  Kind kind = Kind::kName;
  /// A name, or for the other kinds a path.
  std::string text;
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
  };

  std::shared_ptr<const SqlStatement> statement;
  std::size_t begin = 0;
  std::size_t end = 0;
  /// In the order of the text.
  std::vector<Edit> edits;
};

struct CreateTable {
  TableName table;
  CreateOptions options;
  bool must_exist = false;
  std::optional<Query> query;
  std::optional<Relation> clone_of;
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
};

struct CreateView {
  std::string name;
  View view;
  bool replace = false;
};

struct DropView {
  std::string name;
  bool if_exists = false;
};

struct Set {
  std::string key;
  std::string value;
};

using Statement =
    std::variant<Query, CreateTable, Insert, Truncate, Delete, Update, Merge, Alter, DropFeature,
                 Optimize, Purge, Vacuum, Restore, Convert, GenerateManifests, DescribeColumns,
                 DescribeHistory, DescribeDetail, ShowProperties, CreateView, DropView, Set>;

}  // namespace fluvial::sql
