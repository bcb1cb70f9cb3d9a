#include "catalog/registry/layout.h"

#include <ranges>

#include "sql_fixture.h"
#include "support/errors.h"

namespace fluvial {
namespace {

class CatalogLayout : public SqlTest {
 protected:
  CatalogLayout() {
    session_ = SqlSession({.catalog = Catalog("lake.db")});
    Sql("CREATE TABLE t TBLPROPERTIES ('delta.feature.catalogManaged' = 'supported') AS SELECT 1 "
        "AS id");
  }

  /// As a later release would, which has one more step.
  void MigrateWith(std::string_view step) const {
    auto steps = catalog::Migrations() | std::ranges::to<std::vector>();
    steps.push_back(step);
    const auto connection = catalog::ConnectToSqlite("lake.db", catalog::SqliteUse::kCatalog);
    connection->Begin(catalog::Access::kWrite);
    Migrate(*connection, "lake.db", steps);
    EXPECT_EQ(connection->Query("SELECT count(*) FROM fluvial_log_files")[0][0].number(), 1);
    connection->Run("COMMIT");
  }
};

TEST_F(CatalogLayout, AMigrationRunsOnceAndShutsOutOlderReleases) {
  MigrateWith("CREATE TABLE fluvial_later (id BIGINT)");
  MigrateWith("CREATE TABLE fluvial_later (id BIGINT)");
  const auto refusal = Fails(ErrorCode::kUnsupportedFeature, "Use a newer release");
  EXPECT_THAT([] { Catalog("lake.db"); }, refusal);
  EXPECT_THAT([&] { Sql("INSERT INTO t VALUES (2)"); }, refusal);
}

TEST_F(CatalogLayout, AMigrationThatFailsChangesNothing) {
  EXPECT_THROW(MigrateWith("DELETE FROM fluvial_names; CREATE TABLE fluvial_names (id BIGINT)"),
               Error);
  session_ = SqlSession({.catalog = Catalog("lake.db")});
  EXPECT_THAT(Sql("FROM t"), testing::ElementsAre("1"));
}

}  // namespace
}  // namespace fluvial
