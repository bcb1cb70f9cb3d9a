#include "catalog/served/wire.h"
#include "log/log_cleanup.h"
#include "log/summaries.h"
#include "ops/maintain/manifests.h"
#include "ops/maintain/vacuum.h"
#include "server/routes/routes.h"

// The work on a table that writes its log or deletes its files, which no client does by itself.

namespace fluvial::server {
namespace {

std::optional<std::int64_t> RetentionIn(const Json& body) {
  const auto millis = OptionalField<std::int64_t>(body, "retention_millis");
  if (!millis || *millis >= 0) return millis;
  Fail(ErrorCode::kInvalidArgument, "the retention is below 0. Give 0 or more.");
}

Response PostCheckpoint(Call& call) {
  const auto log = call.LogOf(call.table());
  const auto version = OptionalField<Version>(call.Body(), "version");
  WriteCheckpointOf(*log, version ? log->At(*version) : log->Latest());
  return Reply();
}

Response PostLogCompaction(Call& call) {
  const Json body = call.Body();
  WriteLogCompaction(*call.LogOf(call.table()), body.at("first"), body.at("last"));
  return Reply();
}

Response PostLogCleanup(Call& call) {
  const auto log = call.LogOf(call.table());
  return Reply({{"files", CleanLog(*log, *log->Latest(), RetentionIn(call.Body()))}});
}

Response PostManifests(Call& call) {
  WriteManifests(*call.LogOf(call.table()));
  return Reply();
}

Response PostVacuum(Call& call) {
  const Json body = call.Body();
  VacuumOptions options{.dry_run = body.value("dry_run", true),
                        .force = body.value("force", false),
                        .control = call.control(),
                        .unlisted_files = body.value("unlisted_files", true),
                        .keep_versions = body.value("keep_versions", std::vector<Version>())};
  if (const auto millis = RetentionIn(body)) options.retention.emplace(*millis);
  const VacuumResult result =
      VacuumTable(call.LogOf(call.table()), options,
                  {.user_metadata = OptionalField<std::string>(body, "user_metadata"),
                   .user_name = call.rights().user()},
                  nullptr);
  return Reply({{"files", result.files}, {"bytes", result.bytes}, {"notices", result.notices}});
}

Response PostLogRebuild(Call& call) {
  const bool adopts = call.Body().value("adopt_newer", false);
  // Those commits have passed none of the server's checks.
  if (adopts) call.rights().RequireAdministrator("take in commits from storage");
  const RebuildLogResult result =
      call.LogOf(call.table())->context().manager->RebuildLog({adopts, call.control()});
  return Reply({{"version", result.version}, {"files", result.files}});
}

template <std::vector<Problem> (TableManager::*Check)(const Control&)>
Response PostCheck(Call& call) {
  const auto log = call.LogOf(call.table());
  return Reply(
      {{"problems", catalog::ProblemsToJson((*log->context().manager.*Check)(call.control()))}});
}

Response PostRefresh(Call& call) {
  call.lake()->Refresh(call.table(), call.control());
  return Reply();
}

}  // namespace

std::vector<Route> UpkeepRoutes() {
  using enum Rule;
  return {
      {"POST", "/tables/{id}/refresh", kSelect, PostRefresh},
      {"POST", "/tables/{id}/log-check", kSelect, PostCheck<&TableManager::ProblemsOfLog>},
      {"POST", "/tables/{id}/key-check", kSelect, PostCheck<&TableManager::ProblemsOfKeys>},
      {"POST", "/tables/{id}/checkpoint", kModify, PostCheckpoint},
      {"POST", "/tables/{id}/manifests", kModify, PostManifests},
      {"POST", "/tables/{id}/log-compaction", kOwn, PostLogCompaction},
      {"POST", "/tables/{id}/log-cleanup", kOwn, PostLogCleanup},
      {"POST", "/tables/{id}/log-rebuild", kOwn, PostLogRebuild},
      {"POST", "/tables/{id}/vacuum", kOwn, PostVacuum},
  };
}

}  // namespace fluvial::server
