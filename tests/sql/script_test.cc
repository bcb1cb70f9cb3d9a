// Runs the *.test files beside this one. Each holds cases, which start with a line "== name" and
// get a new folder and session. A statement ends with a semicolon, and is followed by what is
// expected:
//
//   >> a | b     the names of the columns, if they matter
//   > 1 | x      a row, or "> (none)". Their order counts only under ORDER BY or DESCRIBE.
//   ! text       it fails, and this is in the message
//   ~ text       this is in a notice
//
// A case that has $PROPERTIES runs once for each of kLayouts. Besides, every query must give the
// same rows without filter pushdown, a statement that fails must leave every file as it was, and
// every table must pass Verify at the end.
//
// The cases in the folder `catalog` have one: on SQLite, or on the server that
// FLUVIAL_TEST_POSTGRES names. $MANAGED is the property that makes a table so.

#include <fstream>
#include <regex>
#include <set>

#include "base/text.h"
#include "catalog/database/connection.h"
#include "sql/parse/parse.h"
#include "sql_fixture.h"

namespace fluvial {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::pair<const char*, const char*>, 3> kLayouts = {{
    {"plain", "'layout' = 'plain'"},
    {"vectors", "'delta.enableDeletionVectors' = 'true'"},
    {"mapped",
     "'delta.columnMapping.mode' = 'name', 'delta.enableDeletionVectors' = 'true', "
     "'delta.enableRowTracking' = 'true', 'delta.enableInCommitTimestamps' = 'true', "
     "'delta.checkpointPolicy' = 'v2', 'delta.checkpointInterval' = '2'"},
}};

struct Step {
  int line = 0;
  std::string sql;
  std::optional<std::string> header;
  Lines rows;
  Lines errors;
  Lines notices;
};

struct Case {
  fs::path file;
  std::string name;
  std::vector<Step> steps;
};

std::vector<Case> ReadCases(const fs::path& file) {
  std::vector<Case> cases;
  std::ifstream input(file);
  bool in_statement = false;
  int number = 0;
  for (std::string line; std::getline(input, line);) {
    ++number;
    const std::string mark = in_statement ? "" : line.substr(0, line.find(' '));
    const std::string rest = line.substr(std::min(mark.size() + 1, line.size()));
    if (line.empty() || mark == "--") continue;
    if (mark == "==") {
      cases.push_back({file, rest});
      continue;
    }
    std::vector<Step>& steps = cases.at(cases.size() - 1).steps;
    if (mark == ">>") {
      steps.back().header = rest;
    } else if (mark == ">") {
      steps.back().rows.push_back(rest);
    } else if (mark == "!") {
      steps.back().errors.push_back(rest);
    } else if (mark == "~") {
      steps.back().notices.push_back(rest);
    } else {
      if (!in_statement) steps.push_back({number});
      steps.back().sql += line + "\n";
      in_statement = !line.ends_with(';');
    }
  }
  return cases;
}

std::set<std::string> AllFiles() {
  std::set<std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(".")) {
    if (entry.is_regular_file()) files.insert(entry.path());
  }
  return files;
}

Catalog NewCatalog() {
  const char* server = std::getenv("FLUVIAL_TEST_POSTGRES");
  if (server == nullptr) return Catalog("lake.db");
  catalog::ConnectToPostgres(server, server)
      ->Define("DROP SCHEMA IF EXISTS script CASCADE; CREATE SCHEMA script");
  return Catalog(std::format("{}?options=-csearch_path%3Dscript", server));
}

class ScriptTest : public SqlTest {
 public:
  ScriptTest(Case script, std::string properties)
      : script_(std::move(script)), properties_(std::move(properties)) {}

  void TestBody() override {
    if (script_.file.parent_path().filename() == "catalog") {
      catalog_ = NewCatalog();
      session_ = SqlSession({.resources = {.threads = 3}, .catalog = catalog_});
      session_.Execute("ALTER CATALOG SET LOCATION 'lake'");
    }
    for (Step step : script_.steps) {
      SCOPED_TRACE(std::format("{}:{}: {}", script_.file.filename().native(), step.line, step.sql));
      step.sql = std::regex_replace(step.sql, std::regex(R"(\$PROPERTIES)"), properties_);
      step.sql = std::regex_replace(step.sql, std::regex(R"(\$MANAGED)"),
                                    "'delta.feature.catalogManaged' = 'supported'");
      if (step.sql.starts_with("BEGIN") && !session_.in_transaction()) files_at_begin_ = AllFiles();
      step.errors.empty() ? ExpectSuccess(step) : ExpectFailure(step);
      if (step.sql.starts_with("ROLLBACK") && step.notices.empty() && step.errors.empty()) {
        EXPECT_EQ(AllFiles(), files_at_begin_);
      }
      if (HasFatalFailure()) return;
    }
    for (const auto& entry : fs::directory_iterator(".")) {
      const Table table(entry.path().native());
      if (!entry.is_directory() || !table.Exists()) continue;
      ExpectSound(table);
    }
    if (!catalog_) return;
    for (const std::string& name : Sql("SELECT table_schema || '.' || table_name FROM "
                                       "information_schema.tables WHERE table_type <> 'VIEW'"))
      ExpectSound(catalog_.value().Open(name));
  }

 private:
  static void ExpectSound(const Table& table) {
    for (const Problem& problem : table.Verify().problems)
      ADD_FAILURE() << problem.location << ": " << problem.message;
  }

  void ExpectFailure(const Step& step) {
    const std::set<std::string> before = AllFiles();
    const bool was_in_transaction = session_.in_transaction();
    try {
      SqlResult result = session_.Execute(step.sql);
      if (result.rows) LinesOf(*std::move(result.rows));
      ADD_FAILURE() << "it did not fail";
    } catch (const Error& error) {
      EXPECT_NE(error.code(), ErrorCode::kBug);
      for (const std::string& part : step.errors)
        EXPECT_THAT(error.what(), testing::HasSubstr(part));
      if (was_in_transaction && !session_.in_transaction()) {
        EXPECT_EQ(AllFiles(), files_at_begin_);
      } else {
        EXPECT_EQ(AllFiles(), before);
      }
    }
  }

  void ExpectSuccess(const Step& step) {
    const bool is_query = step.sql.starts_with("SELECT") || step.sql.starts_with("WITH") ||
                          step.sql.starts_with("FROM");
    ASSERT_FALSE(is_query && step.rows.empty()) << "the script expects nothing of this query";
    try {
      ExpectResult(step, session_.Execute(step.sql));
      if (!is_query) return;
      SCOPED_TRACE("without filter pushdown");
      session_.Execute("SET fluvial.filterPushdown = false");
      ExpectResult(step, session_.Execute(step.sql));
      session_.Execute("SET fluvial.filterPushdown = true");
    } catch (const Error& error) {
      if (!is_query) FAIL() << error.what();
      ADD_FAILURE() << error.what();
    }
  }

  static void ExpectResult(const Step& step, SqlResult result) {
    for (const std::string& part : step.notices)
      EXPECT_THAT(result.notices, testing::Contains(testing::HasSubstr(part)));
    if (step.rows.empty() && !step.header) return;
    ASSERT_TRUE(result.rows);
    Lines rows = LinesOf(std::move(result.rows.value()));
    EXPECT_EQ(rows[0], step.header.value_or(rows[0]));
    if (step.rows.empty()) return;
    rows.erase(rows.begin());
    if (rows.empty()) rows = {"(none)"};
    for (std::string& row : rows) row.erase(row.find_last_not_of(' ') + 1);
    Lines expected = step.rows;
    if (!step.sql.contains("ORDER BY") && !step.sql.starts_with("DESC")) {
      std::ranges::sort(rows);
      std::ranges::sort(expected);
    }
    EXPECT_EQ(Join(rows, "\n"), Join(expected, "\n"));
  }

  Case script_;
  std::string properties_;
  std::optional<Catalog> catalog_;
  std::set<std::string> files_at_begin_;
};

void RegisterCase(const Case& script) {
  const bool has_layouts = std::ranges::any_of(
      script.steps, [](const Step& step) { return step.sql.contains("$PROPERTIES"); });
  for (const auto& [layout, properties] :
       std::span(kLayouts).first(has_layouts ? kLayouts.size() : 1)) {
    const std::string name = std::regex_replace(script.name, std::regex(R"(\W+)"), "_") +
                             (has_layouts ? std::string("/") + layout : "");
    const fs::path suite = script.file.lexically_relative(SQL_SCRIPTS).replace_extension();
    testing::RegisterTest(suite.c_str(), name.c_str(), nullptr, nullptr, script.file.c_str(),
                          script.steps.at(0).line,
                          [=] { return new ScriptTest(script, properties); });
  }
}

std::vector<Case> AllCases() {
  std::vector<Case> cases;
  for (const auto& entry : fs::recursive_directory_iterator(SQL_SCRIPTS)) {
    if (entry.path().extension() == ".test") cases.append_range(ReadCases(entry.path()));
  }
  return cases;
}

int RegisterScripts() noexcept {
  const std::vector<Case> cases = AllCases();
  std::ranges::for_each(cases, RegisterCase);
  return static_cast<int>(cases.size());
}

const int case_count = RegisterScripts();

TEST(Scripts, AreFound) { EXPECT_GT(case_count, 0); }

/// Returns whether it parsed.
bool ParsesOrPointsAtAPlace(const std::string& text) {
  try {
    for (const SqlStatement& statement : SplitSql(text).statements) sql::ParseStatement(statement);
    return true;
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), testing::EndsWith("^")) << text;
    return false;
  }
}

TEST(Scripts, StatementsThatAreCutShortOrLackAWordGetASyntaxErrorWithAPlace) {
  int refused = 0;
  for (const Case& script : AllCases()) {
    for (const Step& step : script.steps) {
      const std::string& text = step.sql;
      for (auto cut = text.find(' '); cut != std::string::npos; cut = text.find(' ', cut + 1)) {
        const std::string rest = text.substr(std::min(text.find(' ', cut + 1), text.size()));
        refused += ParsesOrPointsAtAPlace(text.substr(0, cut)) ? 0 : 1;
        refused += ParsesOrPointsAtAPlace(text.substr(0, cut) + rest) ? 0 : 1;
      }
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace fluvial
