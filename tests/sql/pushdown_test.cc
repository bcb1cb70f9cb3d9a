#include <fstream>
#include <random>

#include "base/text.h"
#include "sql_fixture.h"
#include "support/errors.h"

namespace fluvial {
namespace {

using testing::ElementsAre;

class Pushdown : public SqlTest {
 protected:
  /// Two files, of which the second is gone: a query succeeds only if it skips that one.
  void MakeTableWithLostFile() {
    Sql(R"(CREATE TABLE delta.`t` (i INT, s STRING, d DECIMAL(30, 2), f FLOAT, b BOOLEAN, day DATE, at TIMESTAMP, wall TIMESTAMP_NTZ, n INT, p STRING) PARTITIONED BY (p, b);
           INSERT INTO delta.`t` VALUES
             (1, 'it''s', -1.5, 0.5, true, '2020-01-01', '2020-01-01', '2020-01-01', NULL, 'kept'),
             (100, 'z', 100, 100, false, '2999-01-01', '2999-01-01', '2999-01-01', 1, 'lost');
           CREATE TEMP VIEW renamed AS SELECT i AS j, upper(s) AS loud FROM delta.`t`)");
    std::filesystem::remove_all("t/p=lost");
  }

  void ExpectSkips(const std::string& query) {
    SCOPED_TRACE(query);
    Sql("SET fluvial.filterPushdown = true");
    EXPECT_NO_THROW(EXPECT_THAT(Sql(query), ElementsAre("1")));
    Sql("SET fluvial.filterPushdown = false");
    EXPECT_THAT([&] { Sql(query); }, Fails(ErrorCode::kFileNotFound, "p=lost"));
  }
};

TEST_F(Pushdown, SkipsFilesByComparisonsOfEachType) {
  MakeTableWithLostFile();
  for (const char* condition :
       {"p = 'kept'", "p <> 'lost'", "i < 50", "50 >= i", "i BETWEEN 0 AND 9", "i IN (1, 3)",
        "i IN (1, 3, 5, 7, 9, 11, 13, 15)", "i = 1 OR i = 7", "s = 'it''s'", "d = -1.5", "f <= 0.5",
        "b", "n IS NULL", "day < '2021-01-01'", "day < current_date", "\"at\" < now()",
        "wall = TIMESTAMP '2020-01-01'", "i < 50 AND concat(s, NULL) = 'it''s'"}) {
    ExpectSkips(std::string("SELECT i FROM delta.`t` WHERE ") + condition);
  }
}

TEST_F(Pushdown, ReachesThroughViewsJoinsAndSubqueries) {
  MakeTableWithLostFile();
  ExpectSkips("SELECT j FROM renamed WHERE j < 9 AND loud LIKE 'I%'");
  ExpectSkips(
      "SELECT a.j FROM renamed a JOIN renamed b ON a.loud = b.loud WHERE a.j < 9 AND b.j = 1");
  ExpectSkips("SELECT i FROM range(5) JOIN delta.`t` ON i = range AND p = 'kept'");
  ExpectSkips("SELECT count(*) FROM range(5) WHERE range IN (SELECT i FROM delta.`t` WHERE b)");
  ExpectSkips("WITH c AS (FROM delta.`t`) SELECT count(*) FROM c GROUP BY p HAVING p = 'kept'");
}

TEST_F(Pushdown, LeavesWhatTheDialectsMayReadDifferently) {
  MakeTableWithLostFile();
  for (const char* condition : {"concat(p, NULL) = 'kept'", "p = 'KEPT' COLLATE NOCASE",
                                "i::VARCHAR = '1'", "i = 1 OR length(s) = 9"}) {
    EXPECT_THAT([&] { Sql(std::string("SELECT i FROM delta.`t` WHERE ") + condition); },
                Fails(ErrorCode::kFileNotFound))
        << condition;
  }
}

TEST_F(Pushdown, ReadsOnlyTheColumnsThatTheQueryNames) {
  Sql("CREATE TABLE delta.`t` AS SELECT 1 AS small, md5(range::VARCHAR) AS large FROM "
      "range(20000)");
  const std::string file = "t/" + Sql("SELECT path FROM table_files(delta.`t`)").at(0);
  const std::string offset =
      Sql("SELECT coalesce(dictionary_page_offset, data_page_offset) FROM parquet_metadata('" +
          file + "') WHERE path_in_schema = 'large'")
          .at(0);
  std::fstream(file, std::ios::in | std::ios::out).seekp(std::stoll(offset))
      << std::string(200, '\xFF');

  EXPECT_THAT(Sql("SELECT sum(small) FROM delta.`t`"), ElementsAre("20000"));
  EXPECT_THAT([&] { Sql("SELECT max(large) FROM delta.`t`"); }, Fails(ErrorCode::kCorruptData));
}

struct EdgeColumn {
  std::string name;
  std::string type;
  Lines stored;
  /// Compared with the column, but not stored in it.
  Lines others;
};

const std::vector<EdgeColumn>& EdgeColumns() {
  static const std::vector<EdgeColumn> columns = {
      {"i", "TINYINT", {"-128", "0", "1", "127"}, {"0.5", "300", "'1'", "1e0"}},
      {"l",
       "BIGINT",
       {"-9223372036854775808", "9007199254740993", "9223372036854775807"},
       {"9007199254740992::DOUBLE", "9223372036854775808"}},
      {"f",
       "FLOAT",
       {"0.1", "'-0.0'::FLOAT", "0", "'NaN'::FLOAT", "'inf'::FLOAT", "1e-45"},
       {"0.1::DOUBLE"}},
      {"d",
       "DOUBLE",
       {"0.1", "'-0.0'::DOUBLE", "'NaN'::DOUBLE", "-1e308", "5e-324"},
       {"0", "0.1::FLOAT"}},
      {"m",
       "DECIMAL(25, 2)",
       {"-0.01", "1.50", "99999999999999999999999.99"},
       {"1.505", "1.5::DOUBLE", "2"}},
      {"n", "DECIMAL(4, 1)", {"-999.9", "0", "1.5"}, {"1.55", "5000"}},
      {"s",
       "STRING",
       {"''", "'a'", "'a '", "'A'", "'é'", "'😀'", "'\\'", "'${x}'", "chr(0)", "chr(65533)",
        "repeat('z', 40) || 'a'"},
       {"repeat('z', 40)", "'a' COLLATE NOCASE"}},
      {"c", "CHAR(3)", {"'a'", "'a  '", "'b'"}, {"'a '"}},
      {"y", "BINARY", {"''::BLOB", "'\\xFF'::BLOB", "'a'::BLOB"}, {"'\\x00'::BLOB"}},
      {"b", "BOOLEAN", {"true", "false"}, {"1"}},
      {"day",
       "DATE",
       {"DATE '0001-01-01'", "DATE '1582-10-10'", "DATE '2024-02-29'"},
       {"'infinity'::DATE", "TIMESTAMP '2024-02-29 00:00:01'"}},
      {"ts",
       "TIMESTAMP",
       {"TIMESTAMPTZ '1969-12-31 23:59:59.999999'", "TIMESTAMPTZ '2024-02-29 02:00:00.000001+02'"},
       {"DATE '2024-02-29'", "'-infinity'"}},
      {"p", "STRING", {"'x'", "'y/z'"}, {"''"}},
  };
  return columns;
}

class RandomQueries {
 public:
  explicit RandomQueries(unsigned seed) : random_(seed) {}

  std::string Rows(int count) {
    Lines rows;
    for (int row = 0; row < count; ++row) {
      Lines values = {std::to_string(next_id_++)};
      for (const EdgeColumn& column : EdgeColumns())
        values.push_back(random_() % 6 == 0 ? "NULL" : Pick(column.stored));
      rows.push_back("INSERT INTO delta.`t` SELECT " + Join(values));
    }
    return Join(rows, ";");
  }

  std::string Query() {
    const Lines shapes = {
        "SELECT id FROM delta.`t` a WHERE {0}",
        "SELECT id FROM delta.`t` a WHERE {0}",
        "SELECT id FROM (FROM delta.`t` ORDER BY id LIMIT 9) a WHERE {0}",
        "SELECT id, r FROM (SELECT *, rank() OVER (ORDER BY id) r FROM whole) a WHERE {0}",
        "SELECT a.id, b.id FROM whole a LEFT JOIN whole b ON a.id = b.id + 1 AND {0} WHERE {1}",
        "SELECT a.id, b.id FROM whole a FULL JOIN whole b ON a.id = b.id + 3 WHERE {0} AND {1}",
        "SELECT a.id, b.id FROM delta.`t` a ASOF JOIN delta.`t` b ON a.id > b.id WHERE {1}",
        "SELECT id FROM whole a WHERE {0} AND id - 1 NOT IN (SELECT id FROM whole b WHERE {1})",
        "WITH w AS (FROM whole) FROM w a WHERE {0} UNION ALL FROM w b WHERE {1}",
    };
    const std::string first = Condition("a", 2);
    const std::string second = Condition("b", 1);
    return std::vformat(Pick(shapes), std::make_format_args(first, second)) + " ORDER BY ALL";
  }

 private:
  template <typename Item>
  Item Pick(const std::vector<Item>& items) {
    return items[random_() % items.size()];
  }

  std::string Condition(const std::string& alias, int depth) {
    if (depth > 0 && random_() % 2 == 0) {
      return std::format("({} {} {})", Condition(alias, depth - 1),
                         Pick<std::string>({"AND", "OR", "AND NOT"}), Condition(alias, depth - 1));
    }
    const EdgeColumn column = Pick(EdgeColumns());
    const auto value = [&] {
      return "(" + (random_() % 4 == 0 ? Pick(column.others) : Pick(column.stored)) + ")";
    };
    Lines list(1 + random_() % 8);
    std::ranges::generate(list, value);
    if (random_() % 5 == 0) list.emplace_back("NULL");
    const std::string comparison =
        Pick<std::string>({"=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM"}) + " " + value();
    return std::format(
        "({}.{} {})", alias, column.name,
        Pick<std::string>({comparison, comparison, comparison, "IS NULL", "IS NOT NULL",
                           "IN (" + Join(list) + ")", "NOT IN (" + Join(list) + ")",
                           "BETWEEN " + value() + " AND " + value()}));
  }

  std::mt19937 random_;
  int next_id_ = 0;
};

TEST_F(Pushdown, NeverChangesTheRowsOfRandomQueriesOverEdgeValues) {
  constexpr unsigned kSeed = 20240229;
  constexpr int kQueries = 500;
  RandomQueries random(kSeed);
  Lines columns = {"id INT"};
  for (const EdgeColumn& column : EdgeColumns()) columns.push_back(column.name + " " + column.type);
  Sql("CREATE TABLE delta.`t` (" + Join(columns) +
      ") PARTITIONED BY (p); CREATE TEMP VIEW whole AS FROM delta.`t`");
  Sql(random.Rows(24) + "; OPTIMIZE delta.`t`;" + random.Rows(12));

  int with_rows = 0;
  for (int i = 0; i < kQueries; ++i) {
    const std::string query = random.Query();
    Lines expected;
    try {
      expected = Sql("SET fluvial.filterPushdown = false;" + query);
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::kQueryFailed) << query << error.what();
      continue;  // DuckDB has no common type for some of the pairs.
    }
    ASSERT_EQ(Sql("SET fluvial.filterPushdown = true;" + query), expected)
        << "seed " << kSeed << ": " << query;
    with_rows += expected.empty() ? 0 : 1;
  }
  EXPECT_GT(with_rows, kQueries / 2);
}

}  // namespace
}  // namespace fluvial
