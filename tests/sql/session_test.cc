#include <thread>

#include "api/internals.h"
#include "base/calendar.h"
#include "sql_fixture.h"
#include "support/arrays.h"
#include "support/errors.h"

namespace fluvial {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

constexpr const char* kEndlessQuery =
    "FROM range(1000000000000000) WHERE range < 1000000 OR hash(range) = 1";

TEST(SplitSql, CutsOnlyAtSemicolonsThatEndStatements) {
  const SqlScript script = SplitSql(
      "\xEF\xBB\xBF-- a; 'b\r\nSET é = 'x\\';' ;;  SELECT '\\', `;`, \";\"; /* ; /* ; */ ; "
      "*/\r\n\r\n  DELETE FROM t WHERE a IN (SELECT '\\') AND b = r'\\' -- end");
  EXPECT_THAT(
      script.statements,
      ElementsAre(FieldsAre("SET é = 'x\\';'", 2, 1), FieldsAre("SELECT '\\', `;`, \";\"", 2, 20),
                  FieldsAre("DELETE FROM t WHERE a IN (SELECT '\\') AND b = r'\\'", 4, 3)));
  EXPECT_FALSE(script.is_complete);
}

TEST(SplitSql, TellsWhetherMoreMustFollow) {
  for (const char* text :
       {"", " \n", "-- a", "a;", "a; -- b", "a;\u00A0\uFEFF", "a; /* b */", "SELECT $x$;$x$;"})
    EXPECT_TRUE(SplitSql(text).is_complete) << text;
  for (const char* text :
       {"a", "a; b", "a ';", "a `;", "a; /* ;", "a -- ;", "SELECT $$;", "SELECT E'''\\';"})
    EXPECT_FALSE(SplitSql(text).is_complete) << text;
}

using Session = SqlTest;

TEST_F(Session, EachChangeWorksOnTheBase) {
  Sql("CREATE TABLE delta.`t` (id INT); INSERT INTO delta.`t` VALUES (1)");
  SqlSession stale(
      {.transaction = {.base = std::make_shared<const Snapshot>(Table("t").Latest())}});
  stale.Execute("INSERT INTO delta.`t` VALUES (2)");
  stale.Execute("INSERT INTO delta.`t` VALUES (3)");
  EXPECT_THAT([&] { stale.Execute("DELETE FROM delta.`t` WHERE id = 2"); },
              Fails(ErrorCode::kConcurrentAppend));
  EXPECT_THAT([&] { stale.Execute("CREATE TABLE delta.`u` (id INT)"); },
              Fails(ErrorCode::kInvalidArgument, "same location"));
  EXPECT_THAT(Sql("SELECT id FROM delta.`t` ORDER BY id"), ElementsAre("1", "2", "3"));
}

TEST_F(Session, ErrorsHaveCodesAndThePlaceInTheScript) {
  const auto fails = [&](const char* text, ErrorCode code, const char* place) {
    EXPECT_THAT([&] { session_.Execute(SqlStatement{text, 7, 3}); }, Fails(code, place));
  };
  fails("UPDATE 1", ErrorCode::kInvalidExpression, "line 7, column 10");
  fails("SELECT 1 1", ErrorCode::kInvalidExpression, "line 7, column 12");
  fails("\nSELECT nope", ErrorCode::kQueryFailed, "line 8, column 8");
  fails("DROP INDEX t", ErrorCode::kUnsupportedFeature, "line 7, column 3");
  fails("SELECT * FROM t", ErrorCode::kTableNotFound, "delta.`t`");
  fails("SELECT 1; SELECT 2", ErrorCode::kInvalidArgument, "2 statements");
  fails("-- nothing", ErrorCode::kInvalidArgument, "0 statements");
  fails("SELECT '\xE9'", ErrorCode::kInvalidExpression, "not UTF-8");
  EXPECT_THAT([&] { Sql(std::string_view("SELECT 1\0 + 1", 13)); },
              Fails(ErrorCode::kInvalidExpression, "NUL"));
}

TEST_F(Session, RefusesWhatIsPastItsLimits) {
  EXPECT_THAT([&] { Sql("SELECT " + std::string(100000, '(')); },
              Fails(ErrorCode::kLimitExceeded, "256"));
  EXPECT_THAT([&] { session_.Execute(std::string(65 << 20, 'x')); },
              Fails(ErrorCode::kLimitExceeded, "64 MiB"));
  std::string sum = "SELECT 1";
  for (int i = 0; i < 50000; ++i) sum += "+1";
  EXPECT_THAT([&] { Sql(sum); }, Fails(ErrorCode::kInvalidExpression, "depth"));

  const auto stack_views = [&] {
    Sql("CREATE TEMP VIEW v0 AS SELECT 1 AS a");
    for (int i = 1; i < 40; ++i) Sql(std::format("CREATE TEMP VIEW v{} AS FROM v{}", i, i - 1));
  };
  EXPECT_THAT(stack_views, Fails(ErrorCode::kLimitExceeded, "32 levels"));
}

TEST_F(Session, ReportsTheCommit) {
  SqlSession session({.transaction = {.user_name = "ann"}});
  EXPECT_THAT(session.Execute("CREATE TABLE delta.`t` (a INT)").commit,
              testing::Optional(testing::Field(&CommitResult::committed, true)));
  const SqlResult inserted = session.Execute("INSERT INTO delta.`t` VALUES (1), (2);");
  EXPECT_FALSE(inserted.rows);
  EXPECT_EQ(inserted.commit.value().version, 1);
  EXPECT_EQ(inserted.commit.value().metrics.at("numOutputRows"), 2);
  EXPECT_FALSE(session.Execute("SELECT 1").commit);
  EXPECT_THAT(Sql("SELECT DISTINCT userName FROM table_history(delta.`t`)"), ElementsAre("ann"));
}

TEST_F(Session, ReadsAndChangesWhatIsRegistered) {
  session_.Register("Rows", Internals::MakeStream(BatchOf({arrow::field("a", arrow::uint8()),
                                                           arrow::field("s", arrow::large_utf8())},
                                                          R"([[1, "x"], [2, "y"]])")));
  session_.Register("named", Table("t"));
  EXPECT_THAT(Sql("CREATE TABLE named AS SELECT l.a, r.s FROM rows l JOIN ROWS r ON l.a < r.a; "
                  "FROM delta.`t`"),
              ElementsAre("1 | y"));
  EXPECT_THAT(Sql("MERGE INTO named USING rows ON named.a = rows.a WHEN NOT MATCHED THEN INSERT *"),
              ElementsAre("1 | 0 | 0 | 1"));
  EXPECT_THAT(Sql("SELECT named.a FROM named VERSION AS OF 0"), ElementsAre("1"));
  EXPECT_THAT(Sql("SELECT count(*) FROM named, table_history('named')"), ElementsAre("4"));
  EXPECT_THAT([&] { Sql("DROP VIEW named; FROM named"); }, Fails(ErrorCode::kTableNotFound));
}

TEST_F(Session, ReadsAndRestoresATableAsOfATime) {
  Sql("CREATE TABLE delta.`t` TBLPROPERTIES (delta.enableChangeDataFeed = true) AS SELECT 0 AS a; "
      "INSERT INTO delta.`t` VALUES (1); INSERT INTO delta.`t` VALUES (2)");
  for (int version = 0; version < 3; ++version) {
    const auto day = std::chrono::sys_days(std::chrono::year(2020) / 1 / (version + 1));
    std::filesystem::last_write_time(std::format("t/_delta_log/{:020}.json", version),
                                     std::chrono::file_clock::from_sys(day));
  }
  EXPECT_THAT(Sql("SELECT max(a) FROM delta.`t` TIMESTAMP AS OF '2020-01-02'"), ElementsAre("1"));
  EXPECT_THAT(Sql("SELECT max(x.a) FROM delta.`t` FOR SYSTEM_TIME AS OF TIMESTAMP '2020-01-02 "
                  "01:00:00+02:00' x"),
              ElementsAre("0"));
  EXPECT_THAT(
      Sql("SELECT a FROM table_changes(delta.`t`, '2020-01-01 12:00:00', DATE '2020-01-02')"),
      ElementsAre("1"));
  EXPECT_THAT(Sql("RESTORE delta.`t` TO TIMESTAMP AS OF '2020-01-01 23:59:59'; FROM delta.`t`"),
              ElementsAre("0"));
}

TEST_F(Session, StreamsRowsInTheirOrderAndOutlivesTheSession) {
  Stream endless = SqlSession().Execute("SELECT * FROM range(1000000000000000)").rows.value();
  EXPECT_GT(Internals::TakeSource(std::move(endless))->Next()->num_rows(), 0);

  Sql("CREATE TABLE delta.`t` AS FROM range(500000)");
  const auto rows = Internals::TakeSource(
      session_.Execute("SELECT range FROM delta.`t` WHERE range % 2 = 0").rows.value());
  std::int64_t next = 0;
  while (const BatchPtr batch = rows->Next()) {
    if (next == 0) Sql("SELECT count(*) FROM delta.`t`");
    for (const auto value : static_cast<const arrow::Int64Array&>(*batch->column(0)))
      ASSERT_EQ(value, std::exchange(next, next + 2));
  }
  EXPECT_EQ(next, 500000);
}

TEST_F(Session, AFailureLateInAQueryIsNotTakenForItsEnd) {
  EXPECT_THAT(
      [&] {
        Sql("SELECT 1 FROM range(9000000) WHERE CASE WHEN range = 8000000 THEN error('late') ELSE "
            "range % 1000 = 0 END");
      },
      Fails(ErrorCode::kQueryFailed, "late"));
}

TEST_F(Session, AFailureOnAnotherThreadKeepsItsCause) {
  Sql("CREATE TEMP VIEW v AS SELECT range AS n FROM range(600000) GROUP BY n");
  // Which thread comes to the row, and when, is a matter of chance.
  for (int bad = 1; bad <= 20; ++bad) {
    EXPECT_THAT(
        [&] {
          const std::string query =
              std::format("SELECT IF(n = {}, error('late'), n), n FROM v", bad);
          for (const auto rows = Internals::TakeSource(session_.Execute(query).rows.value());
               rows->Next();)
            continue;
        },
        Fails(ErrorCode::kQueryFailed, "late"));
  }
}

TEST_F(Session, AStopEndsAQueryAndTheSessionGoesOn) {
  for (const bool is_running : {false, true}) {
    std::stop_source stop;
    Stream rows = session_.Execute(kEndlessQuery, {.stop = stop.get_token()}).rows.value();
    const auto source = Internals::TakeSource(std::move(rows));
    if (is_running) source->Next();
    const std::jthread stopper([&] { stop.request_stop(); });
    const auto read_all = [&] {
      while (source->Next()) continue;
    };
    EXPECT_THAT(read_all, Fails(ErrorCode::kCancelled));
  }
  EXPECT_THAT(Sql("SELECT 1"), ElementsAre("1"));
}

TEST_F(Session, AStoppedInsertChangesNothing) {
  Sql("CREATE TABLE delta.`t` (a BIGINT)");
  std::stop_source stop;
  const Control control{stop.get_token(), [&](const Progress&) { stop.request_stop(); }};
  EXPECT_THAT([&] { session_.Execute("INSERT INTO delta.`t` FROM range(1000000000000)", control); },
              Fails(ErrorCode::kCancelled));
  EXPECT_THAT(Sql("SELECT file FROM glob('t/**') WHERE file NOT LIKE '%00000.%'"), ElementsAre());
}

TEST_F(Session, SpillsASortThatExceedsTheBudget) {
  session_ = SqlSession({.resources = {.threads = 1, .memory_budget_bytes = 64 << 20}});
  EXPECT_THAT(Sql("SELECT count(h) FROM (SELECT md5(range::VARCHAR) AS h FROM range(2000000) ORDER "
                  "BY h OFFSET 1)"),
              ElementsAre("1999999"));
  EXPECT_THAT([&] { Sql("SELECT len(list(range)) FROM range(100000000)"); },
              Fails(ErrorCode::kOutOfMemory, "memory budget"));
}

TEST_F(Session, AQuerySeesTheVersionThatWasNewestWhenItBegan) {
  Sql("CREATE TABLE delta.`t` TBLPROPERTIES (delta.enableChangeDataFeed = true) AS SELECT 1 AS a; "
      "CREATE TEMP VIEW v AS FROM delta.`t`");
  SqlResult result = session_.Execute(
      "SELECT count(*) FROM delta.`t`, v, table_changes(delta.`t`, 0), table_files(delta.`t`), "
      "table_history(delta.`t`)");
  Sql("INSERT INTO delta.`t` VALUES (2); CREATE OR REPLACE TABLE delta.`t` (b STRING)");
  EXPECT_EQ(LinesOf(std::move(result.rows.value())).at(1), "1");
}

/// Another writer commits while a statement is at work.
class Race : public SqlTest {
 protected:
  Race() {
    Sql("CREATE TABLE delta.`t` (a INT, p INT) PARTITIONED BY (p); INSERT INTO delta.`t` VALUES "
        "(1, 1), (2, 2); CREATE TEMP VIEW v AS FROM delta.`t`");
    std::filesystem::create_directory_symlink("t", "link");
  }

  void RunAgainst(const std::string& statement, const char* rival) {
    bool raced = false;
    const auto race = [&](const Progress&) {
      if (!std::exchange(raced, true)) SqlSession().Execute(rival);
    };
    session_.Execute(statement, {.on_progress = race});
    EXPECT_TRUE(raced);
  }
};

TEST_F(Race, WhatAStatementReadsOfItsOwnTableConflicts) {
  for (const std::string table : {"delta.`t`", "v", "delta.`link`"}) {
    const std::string query = "SELECT min(a) + 1 AS a, 2 AS p FROM " + table + " x WHERE x.p = 1";
    for (const std::string& statement :
         {"INSERT INTO delta.`t` " + query,
          "MERGE INTO delta.`t` USING (" + query +
              ") s ON t.p = 2 AND t.a = s.a WHEN MATCHED THEN UPDATE SET *",
          "UPDATE delta.`t` SET a = 2 WHERE p = 2 AND a IN (SELECT a FROM (" + query + "))"}) {
      EXPECT_THAT([&] { RunAgainst(statement, "INSERT INTO delta.`t` VALUES (5, 1)"); },
                  Fails(ErrorCode::kConcurrentAppend))
          << statement;
      EXPECT_NO_THROW(RunAgainst(statement, "INSERT INTO delta.`t` VALUES (5, 3)")) << statement;
    }
  }
}

TEST_F(Race, ReadingTheFilesHistoryOrChangesOfItsOwnTableIsReadingAllOfIt) {
  Sql("ALTER TABLE delta.`t` SET TBLPROPERTIES (delta.enableChangeDataFeed = true)");
  for (const std::string source :
       {"table_files(delta.`t`)", "table_history(delta.`t`)", "table_changes(delta.`t`, 2)"}) {
    const std::string statement = "INSERT INTO delta.`t` SELECT count(*), 1 FROM " + source;
    EXPECT_THAT([&] { RunAgainst(statement, "INSERT INTO delta.`t` VALUES (5, 3)"); },
                Fails(ErrorCode::kConcurrentAppend))
        << source;
  }
}

TEST_F(Race, CreatingIfNotExistsYieldsToAnotherCreation) {
  RunAgainst("CREATE TABLE IF NOT EXISTS delta.`u` AS SELECT 1 AS a",
             "CREATE TABLE delta.`u` AS SELECT 2 AS b");
  EXPECT_THAT(Sql("FROM delta.`u`"), ElementsAre("2"));
}

TEST_F(Race, ABlindInsertFollowsAnyOther) {
  RunAgainst("INSERT INTO delta.`t` SELECT 7, 1", "DELETE FROM delta.`t`");
  EXPECT_THAT(Sql("FROM v"), ElementsAre("7 | 1"));
}

}  // namespace
}  // namespace fluvial
