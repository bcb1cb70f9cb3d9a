#include <fnmatch.h>

#include <ranges>

#include "base/text.h"
#include "catalog/information.h"
#include "sql/run/run.h"
#include "storage/served/server_client.h"

namespace fluvial::sql {
namespace {

/// As in Spark, `*` stands for any text and `|` parts choices. So does SQL's `%`.
bool MatchesShowPattern(const std::string& name, const std::optional<std::string>& pattern) {
  if (!pattern) return true;
  const std::string folded = FoldCase(*pattern);
  return std::ranges::any_of(folded | std::views::split('|'), [&](const auto& choice) {
    std::string glob;
    for (const char c : Trim(std::string_view(choice)))
      glob += c == '*' || c == '%' ? "*" : std::string{'\\', c};
    return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
  });
}

SqlResult ShowSchemas(const Show& show, LakeView& lake) {
  std::vector<std::vector<Json>> rows;
  for (const Json& schema : lake.directory().Read(catalog::Report::kSchemas, std::nullopt)) {
    if (MatchesShowPattern(schema.at("schema_name"), show.pattern))
      rows.push_back({schema.at("schema_name")});
  }
  return {RowsOfText({"schema_name"}, rows)};
}

std::vector<Json> NamesIn(const std::string& schema, LakeView& lake) {
  std::vector<Json> names;
  if (schema == catalog::kInformationSchema) {
    for (const std::string& name : catalog::InformationTableNames())
      names.push_back({{"table_name", name}, {"table_type", "VIEW"}});
    return names;
  }
  names = lake.directory().Read(catalog::Report::kTables, lake.version());
  std::erase_if(names, [&](const Json& name) { return name.at("table_schema") != schema; });
  if (names.empty()) lake.directory().RequireSchema(schema);
  return names;
}

}  // namespace

SqlResult Run(const Use& use, Execution& execution) {
  const std::string schema = catalog::NamePart(use.schema);
  catalog::Directory& directory = execution.lake().directory();
  if (schema != catalog::kInformationSchema) directory.RequireSchema(schema);
  execution.session().schema = schema;
  return {};
}

SqlResult Run(const Show& show, Execution& execution) {
  LakeView& lake = execution.lake();
  if (show.kind == Show::Kind::kSchemas) return ShowSchemas(show, lake);
  const std::string schema = catalog::NamePart(show.schema.value_or(execution.session().schema));
  std::vector<std::vector<Json>> rows;
  for (const Json& name : NamesIn(schema, lake)) {
    if ((show.kind == Show::Kind::kTables || name.at("table_type") == "VIEW") &&
        MatchesShowPattern(name.at("table_name"), show.pattern))
      rows.push_back({schema, name.at("table_name"), name.at("table_type")});
  }
  return {RowsOfText({"table_schema", "table_name", "table_type"}, rows)};
}

SqlResult Run(const CreateSchema& create, Execution& execution) {
  catalog::SchemaRecord schema{.name = catalog::NewSchemaName(create.name),
                               .comment = create.comment};
  if (create.location) schema.location = execution.lake().lake()->LocationFrom(*create.location);
  const bool is_new = execution.lake().directory().CreateSchema(schema);
  if (!is_new && !create.if_not_exists) {
    Fail(ErrorCode::kSchemaExists,
         "there is already a schema {}. Choose another name, or add IF NOT EXISTS.",
         Quoted(create.name));
  }
  return {};
}

SqlResult Run(const DropSchema& drop, Execution& execution) {
  LakeView& lake = execution.lake();
  catalog::Drop request{.schema = catalog::NamePart(drop.name), .drops_views = drop.cascades};
  SqlResult result;
  try {
    for (const Json& name : NamesIn(request.schema.value(), lake)) {
      if (!drop.cascades || name.at("table_type") == "VIEW") continue;
      request.tables.push_back(
          lake.Require(*request.schema + "." + name.at("table_name").get<std::string>())
              .table.value());
    }
    lake.lake()->DropAll(request, execution.control());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kSchemaNotFound || !drop.if_exists) throw;
  }
  if (!request.tables.empty())
    result.notices.emplace_back("the files of the schema's tables stay where they are.");
  return result;
}

SqlResult Run(const SetLocation& set, Execution& execution) {
  execution.lake().directory().SetLocation(set.schema.transform(catalog::NamePart),
                                           execution.lake().lake()->LocationFrom(set.location));
  return {};
}

SqlResult Run(const DropTable& drop, Execution& execution) {
  LakeView& lake = execution.lake();
  if (execution.session().names.Find(drop.name) != nullptr)
    Fail(ErrorCode::kInvalidArgument,
         "{} is a temporary view. Use DROP VIEW, or add the table's schema.", Quoted(drop.name));
  if (drop.if_exists && !lake.Find(drop.name)) return {};
  const catalog::Entry& entry = lake.Require(drop.name);
  if (!entry.table)
    Fail(ErrorCode::kInvalidArgument, "{} is a view. Use DROP VIEW.",
         Quoted(entry.name.ToString()));
  lake.lake()->DropAll({.tables = {*entry.table}, .purges = drop.purges}, execution.control());
  if (drop.purges) return {};
  if (IsServerUrl(entry.table->location)) {
    return {.notices = {"its files stay in storage, from where an administrator can bring it back. "
                        "DROP TABLE ... PURGE would have deleted them."}};
  }
  return {
      .notices = {std::format("its files stay in {}. CREATE TABLE ... LOCATION brings it back, and "
                              "DROP TABLE ... PURGE would have deleted them.",
                              entry.table->location)}};
}

SqlResult Run(const Rename& rename, Execution& execution) {
  LakeView& lake = execution.lake();
  if (execution.session().names.Find(rename.from) != nullptr)
    Fail(ErrorCode::kInvalidArgument,
         "{} is a temporary view. Create it anew under the other name.", Quoted(rename.from));
  const catalog::Entry& entry = lake.Require(rename.from);
  if (entry.view.has_value() != rename.is_view) {
    Fail(ErrorCode::kInvalidArgument, "{} is a {}. Use ALTER {}.", Quoted(entry.name.ToString()),
         entry.view ? "view" : "table", entry.view ? "VIEW" : "TABLE");
  }
  // As in Spark, it stays in its schema unless the new name has one.
  lake.directory().Rename(entry.name, catalog::Name::Parse(rename.to, entry.name.schema));
  return {};
}

SqlResult Run(const Refresh& refresh, Execution& execution) {
  const catalog::Entry& entry = execution.lake().Require(refresh.name);
  if (entry.table) execution.lake().lake()->Refresh(*entry.table, execution.control());
  return {};
}

SqlResult Run(const Register& statement, Execution& execution) {
  LakeView& lake = execution.lake();
  if (lake.Find(statement.name) && statement.if_not_exists) return {};
  const catalog::Name name = lake.Qualified(statement.name);
  if (!lake.lake()->Register(name, lake.lake()->LocationFrom(statement.location),
                             execution.control()) &&
      !statement.if_not_exists)
    Fail(ErrorCode::kTableExists, "there is already a table {}. Choose another name, or drop that.",
         Quoted(name.ToString()));
  return {};
}

}  // namespace fluvial::sql
