#include "catalog/registry/registry.h"

#include "base/uri.h"
#include "catalog/registry/layout.h"
#include "log/history.h"

namespace fluvial::catalog {
namespace {

constexpr int kMaxDoubtedAttempts = 4;
constexpr std::chrono::milliseconds kFirstDoubtedPause{50};

}  // namespace

Registry::Registry(std::shared_ptr<Database> database, Place place,
                   std::shared_ptr<Environment> environment)
    : database_(std::move(database)),
      place_(std::move(place)),
      environment_(std::move(environment)) {
  const bool is_current = With(Access::kRead, [&](Connection& connection) {
    const std::int64_t version = FormatVersionOf(connection, shown());
    if (version > 0 &&
        connection.First("SELECT 1 FROM fluvial_catalog WHERE backup_of IS NOT NULL")) {
      Fail(ErrorCode::kInvalidArgument,
           "{} is a backup. Fill a new catalog from it with `fluvial restore-catalog`.", shown());
    }
    return version == std::ssize(Migrations());
  });
  if (!is_current)
    database_->Transact(Access::kWrite,
                        [&](Connection& connection) { Migrate(connection, shown()); });
}

std::shared_ptr<Registry> Registry::For(const std::string& user) const {
  auto acting = std::make_shared<Registry>(*this);
  acting->user_ = user;
  return acting;
}

LakeVersion Registry::Newest() {
  return With(Access::kOneQuery, [](Connection& connection) {
    return connection.Query("SELECT max(lake_version) FROM fluvial_lake_versions")[0][0].number();
  });
}

LakeVersion Registry::VersionAt(std::int64_t millis) {
  const auto found = With(Access::kOneQuery, [&](Connection& connection) {
    return connection.First(
        "SELECT lake_version FROM fluvial_lake_versions WHERE millis <= $1 "
        "ORDER BY lake_version DESC LIMIT 1",
        {millis});
  });
  const LakeVersion version = found ? found->front().number() : 0;
  if (version == 0 || millis > environment_->NowMillis()) {
    Fail(ErrorCode::kVersionNotFound,
         "cannot read the lake as of {}: that is {}. Choose another time.", FormatMillis(millis),
         version == 0 ? "before its first version" : "in the future");
  }
  return version;
}

std::optional<LakeVersion> Registry::Advance(const std::function<bool(Step&)>& work) {
  const std::string id = environment_->NewUuid();
  std::optional<LakeVersion> tried;
  bool is_in_doubt = false;
  const auto attempt = [&](Connection& connection) {
    // Having the lock shows that the attempt before has ended, one way or the other.
    if (is_in_doubt && tried &&
        connection.First("SELECT 1 FROM fluvial_lake_versions WHERE lake_version = $1 AND "
                         "transaction_id = $2",
                         {*tried, id}))
      return;
    is_in_doubt = false;
    tried.reset();
    const Row last =
        connection
            .Query(
                "SELECT lake_version, millis, (SELECT format_version FROM fluvial_catalog) "
                "FROM fluvial_lake_versions ORDER BY lake_version DESC LIMIT 1")
            .at(0);
    RequireKnownFormat(last[2].number(), shown());
    Step step{connection, last[0].number() + 1,
              std::max(environment_->NowMillis(), last[1].number())};
    if (!work(step)) return;
    connection.Run("INSERT INTO fluvial_lake_versions VALUES ($1, $2, $3)",
                   {step.version, step.millis, id});
    tried = step.version;
  };
  for (int attempts = 1;; ++attempts) {
    try {
      database_->Transact(Access::kWrite, attempt);
      return tried;
    } catch (const Error& error) {
      is_in_doubt |= tried && dynamic_cast<const UncertainWrite*>(&error) != nullptr;
      if (!is_in_doubt) throw;
      if (attempts == kMaxDoubtedAttempts) {
        Fail(ErrorCode::kCommitStateUnknown,
             "lake version {} may or may not have been committed. Look at "
             "information_schema.history before doing this again; no data file was deleted. The "
             "cause: {}",
             tried.value(), error.what());
      }
      environment_->Sleep(kFirstDoubtedPause * (1 << attempts));
    }
  }
}

void Registry::Audit(Step& step, const char* operation, const std::optional<std::string>& schema,
                     const std::optional<std::string>& name, std::optional<std::int64_t> table_id,
                     const Json& parameters) const {
  const Json info = {
      {"operation", operation}, {"operationParameters", parameters}, {"userName", user()}};
  step.connection.Run("INSERT INTO fluvial_history VALUES ($1, $2, NULL, NULL, $3, $4, $5, $6)",
                      {table_id, step.version, step.millis, schema, name, ToText(info)});
}

std::string Registry::Stored(const std::string& location) const {
  const std::string folder = place_.folder + "/";
  // The point keeps a folder named like a scheme from passing for one.
  return !place_.folder.empty() && location.starts_with(folder)
             ? "./" + location.substr(folder.size())
             : location;
}

std::string Registry::Located(const std::string& stored) const {
  return stored.starts_with("./") ? place_.folder + stored.substr(1) : stored;
}

}  // namespace fluvial::catalog
