#include "catalog/served/served_table.h"

#include "base/control.h"
#include "catalog/served/wire.h"
#include "storage/served/served_store.h"

namespace fluvial::catalog {

ServedTable::ServedTable(std::shared_ptr<ServedLake> lake, Name name, const Target& target)
    : lake_(std::move(lake)),
      route_(RouteOfServedTable(target.location)),
      is_new_(target.is_new),
      name_(std::move(name)) {}

Name ServedTable::name() const {
  const std::scoped_lock lock(mutex_);
  return name_;
}

Json ServedTable::Work(const char* route, const Json& body) const {
  return lake_->directory().Work(route_ + route, body);
}

void ServedTable::FailAsServersPart() {
  Fail(ErrorCode::kBug, "a client set about changing a log by itself.");
}

void ServedTable::FinishEntering(const Control& /*control*/) { Work("/refresh"); }

CommitResult ServedTable::Commit(PendingCommit& commit, const Control& control) {
  Participant alone{&commit};
  lake_->Commit({&alone, 1}, control);
  return std::move(alone.result).value();
}

DefinitionPtr ServedTable::DefinitionOf(std::string_view text) {
  const Entry entry = lake_->RequireTable(Name::Parse(text));
  return TableLog(lake_->OpenTable(entry.name, {entry.table.value().location}))
      .Latest()
      ->definition;
}

void ServedTable::KeepLogFrom(const LogListing::Checkpoint& /*checkpoint*/) { FailAsServersPart(); }

std::vector<Problem> ServedTable::ProblemsOfLog(const Control& /*control*/) {
  return ProblemsOfJson(Work("/log-check").at("problems"));
}

std::vector<Problem> ServedTable::ProblemsOfKeys(const Control& /*control*/) {
  return ProblemsOfJson(Work("/key-check").at("problems"));
}

RebuildLogResult ServedTable::RebuildLog(const RebuildLogOptions& options) {
  const Json result = Work("/log-rebuild", {{"adopt_newer", options.adopt_newer}});
  return {result.at("version"), result.at("files")};
}

LogListing ServedTable::List(Version first) {
  const Json listing = lake_->directory().Get(route_ + "/log", {{"first", std::to_string(first)}});
  is_of_catalog_ = listing.at("is_of_catalog").get<bool>();
  const std::scoped_lock lock(mutex_);
  name_ = Name::Parse(listing.at("name").get<std::string>());
  return ListingOfJson(listing);
}

std::optional<FileInfo> ServedTable::Claim(Version /*version*/, std::string_view /*bytes*/) {
  FailAsServersPart();
}

bool ServedTable::Manages(Version version) {
  // A new table's own first commit is remembered without a listing.
  if (!is_of_catalog_) List(version);
  return is_of_catalog_ || is_new_;
}

void ServedTable::WriteCheckpoint(Version version) { Work("/checkpoint", {{"version", version}}); }

void ServedTable::WriteLogCompaction(Version first, Version last) {
  Work("/log-compaction", {{"first", first}, {"last", last}});
}

std::int64_t ServedTable::CleanLog(std::optional<std::int64_t> retention_millis) {
  Json body = Json::object();
  SetIfPresent(body, "retention_millis", retention_millis);
  return Work("/log-cleanup", body).at("files");
}

void ServedTable::WriteManifests() { Work("/manifests"); }

VacuumResult ServedTable::VacuumTable(const VacuumOptions& options,
                                      const TransactionOptions& transaction) {
  Json body = {{"dry_run", options.dry_run},
               {"force", options.force},
               {"unlisted_files", options.unlisted_files},
               {"keep_versions", options.keep_versions}};
  if (options.retention) body["retention_millis"] = options.retention->count();
  SetIfPresent(body, "user_metadata", transaction.user_metadata);
  CheckStop(options.control);
  const Json result = Work("/vacuum", body);
  return {result.at("files"), result.at("bytes"), result.at("notices")};
}

}  // namespace fluvial::catalog
