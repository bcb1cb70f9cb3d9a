#include <thread>

#include "sql_fixture.h"

namespace fluvial {
namespace {

struct Interruption {};

/// Throws from the third report of a query.
Control Interrupting() {
  return {.on_progress = [reports = 0,
                          thread = std::this_thread::get_id()](const Progress& progress) mutable {
    EXPECT_EQ(std::this_thread::get_id(), thread);
    if (progress.activity == "querying" && ++reports >= 3) throw Interruption();
  }};
}

TEST_F(SqlTest, TheCallbackCanEndAQueryThatGivesNoRowForHours) {
  Sql("CREATE TABLE delta.`t` AS SELECT 1::BIGINT AS a");
  for (const std::string query :
       {"SELECT max(hash(range) % 7)::BIGINT AS a FROM range(1e15::BIGINT)",
        "SELECT range AS a FROM range(1e15::BIGINT) WHERE hash(range) = 1"}) {
    EXPECT_THROW(LinesOf(session_.Execute(query, Interrupting()).rows.value()), Interruption);
    for (const std::string& statement :
         {"INSERT INTO delta.`t` " + query, "DELETE FROM delta.`t` WHERE a IN (" + query + ")",
          "MERGE INTO delta.`t` USING (" + query + ") s ON t.a = s.a WHEN MATCHED THEN DELETE"})
      EXPECT_THROW(session_.Execute(statement, Interrupting()), Interruption) << statement;
  }
  EXPECT_EQ(Sql("SELECT count(*) FROM table_history(delta.`t`)"), Lines{"1"});
}

TEST_F(SqlTest, AWatchedQueryGivesAllItsRowsInOrder) {
  const std::string query = "SELECT range FROM range(140000)";
  const Control watched{.on_progress = [](const Progress&) {}};
  EXPECT_EQ(LinesOf(session_.Execute(query, watched).rows.value()),
            LinesOf(session_.Execute(query).rows.value()));
}

TEST_F(SqlTest, TheCallbackCanHoldBackAStatementsCommit) {
  Sql("CREATE TABLE delta.`t` AS SELECT 1 AS a");
  const Control control{.on_progress = [](const Progress& progress) {
    if (progress.activity == "committing") throw Interruption();
  }};
  for (const char* statement :
       {"TRUNCATE TABLE delta.`t`", "INSERT INTO delta.`t` VALUES (2)",
        "ALTER TABLE delta.`t` ADD COLUMN b INT", "UPDATE delta.`t` SET a = 3"})
    EXPECT_THROW(session_.Execute(statement, control), Interruption) << statement;
  EXPECT_EQ(Sql("SELECT count(*) FROM table_history(delta.`t`)"), Lines{"1"});
}

}  // namespace
}  // namespace fluvial
