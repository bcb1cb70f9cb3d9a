#include "catalog/served/served_lake.h"

#include "base/control.h"
#include "catalog/commits/joint_commit.h"
#include "catalog/served/served_table.h"
#include "catalog/served/wire.h"
#include "storage/served/served_store.h"

namespace fluvial::catalog {
namespace {

/// A kept turn holds up the others, and most losers win soon without one.
constexpr int kLossesBeforeKeepingTurn = 2;

Json OfferOf(std::span<const Participant> participants, const std::optional<std::string>& ticket,
             bool with_actions = true) {
  Json tables = Json::array();
  for (const Participant& each : participants) {
    const PendingCommit& commit = *each.commit;
    Json& table = tables.emplace_back(Json{{"id", ServedTableId(commit.context().location)},
                                           {"read_version", commit.previous()->version}});
    if (with_actions && commit.has_changes()) table["actions"] = commit.bytes();
  }
  Json offer = {{"tables", std::move(tables)}};
  SetIfPresent(offer, "keep_turn", ticket);
  return offer;
}

void GiveUpTurn(ServerClient& client, const Json& empty_offer) {
  try {
    client.Send({.method = "POST", .route = "/commits", .body = ToText(empty_offer)});
  } catch (const Error&) {
    return;  // The turn ends by itself.
  }
}

}  // namespace

std::shared_ptr<ServedLake> ServedLake::Connect(std::string_view url, const TableOptions& options) {
  const auto client =
      std::make_shared<ServerClient>(url, options.storage_options, SystemEnvironment());
  return std::make_shared<ServedLake>(std::make_shared<ServedDirectory>(client), options.resources);
}

ServedLake::ServedLake(std::shared_ptr<ServedDirectory> server, const Resources& resources)
    : server_(std::move(server)), resources_(Resolve(resources)) {}

std::shared_ptr<Service> ServedLake::With(const TableOptions& options) const {
  return std::make_shared<ServedLake>(server_, options.resources);
}

Target ServedLake::TargetOf(const Name& name, const std::optional<std::string>& location) {
  Json body = {{"name", name.ToString()}};
  SetIfPresent(body, "location", location);
  const Json target = server_->Work("/targets", body);
  return {ServedLocation(server_->shown(), target.at("id")), target.at("is_new")};
}

TableContext ServedLake::OpenTable(const Name& name, const Target& target) {
  const auto table = std::make_shared<ServedTable>(shared_from_this(), name, target);
  return {.location = target.location,
          .store = MakeServedStore(server_->client(), target.location),
          .committer = table,
          .environment = SystemEnvironment(),
          .resources = resources_,
          .manager = table,
          .keeper = table};
}

LakeVersion ServedLake::Commit(std::span<Participant> participants, const Control& control) {
  const PendingCommit& first = *participants.front().commit;
  Version last_sum = kNoVersion;
  std::optional<std::string> ticket;
  for (int attempt = 0, idle_refusals = 0; idle_refusals <= kMaxIdleRefusals; ++attempt) {
    const std::int64_t start_millis = first.context().environment->NowMillis();
    if (attempt == kLossesBeforeKeepingTurn)
      ticket = std::to_string(first.context().environment->RandomBits());
    try {
      ProposeTogether(participants);
      ReportCommitting(control);
    } catch (const Error& error) {
      if (attempt > kLossesBeforeKeepingTurn && error.is_conflict())
        GiveUpTurn(*server_->client(), OfferOf(participants, ticket, /*with_actions=*/false));
      throw;
    }
    if (const auto version = Offer(participants, ticket)) return *version;
    Version sum = 0;
    for (const Participant& each : participants) sum += each.commit->previous()->version;
    idle_refusals = std::exchange(last_sum, sum) == sum ? idle_refusals + 1 : 0;
    if (!ticket || idle_refusals > 0) first.PauseAfterLoss(attempt, start_millis);
  }
  Fail(ErrorCode::kStorageFailure,
       "cannot commit to {}: the server says that another commit came first, and shows none. "
       "Nothing was written. Check any cache before the server.",
       participants.front().table().name().ToString());
}

std::optional<LakeVersion> ServedLake::Offer(std::span<Participant> participants,
                                             const std::optional<std::string>& ticket) {
  ServerClient& client = *server_->client();
  const Json answer = client.JsonOf(client.Send({.method = "POST",
                                                 .route = "/commits",
                                                 .body = ToText(OfferOf(participants, ticket)),
                                                 .repeat = ServerRequest::Repeat::kAsCommit,
                                                 .is_slow = true}));
  if (!answer.at("committed").get<bool>()) return std::nullopt;
  for (std::size_t i = 0; i < participants.size(); ++i) {
    PendingCommit& commit = *participants[i].commit;
    if (!commit.has_changes()) continue;
    const Json& taken = answer.at("tables").at(i);
    commit.KeepFiles();
    dynamic_cast<ServedTable&>(participants[i].table()).MarkNamed();
    participants[i].result =
        commit.FinishServed(FileInfoOfJson(taken.at("file")), taken.at("notices"));
  }
  return OptionalMember<LakeVersion>(answer, "lake_version").value_or(0);
}

void ServedLake::DropAll(const Drop& drop, const Control& control) {
  Json body = {{"tables", Json::array()}, {"purge", drop.purges}, {"views", drop.drops_views}};
  for (const TableRecord& table : drop.tables) body["tables"].push_back(table.id);
  SetIfPresent(body, "schema", drop.schema);
  ReportCommitting(control);
  server_->Change("POST", "/drops", body);
}

bool ServedLake::Register(const Name& name, const std::string& location, const Control& control) {
  ReportCommitting(control);
  return server_->Change("POST", "/tables", {{"name", name.ToString()}, {"location", location}})
      .at("changed");
}

RegisterResult ServedLake::RegisterAll(const std::string& folder, const RegisterOptions& options) {
  Json body = {{"location", folder}, {"take_over", options.take_over}};
  SetIfPresent(body, "schema", options.schema);
  ReportCommitting(options.control);
  const Json result = server_->Work("/registrations", body);
  return {result.at("names"), result.at("known"), ProblemsOfJson(result.at("problems"))};
}

void ServedLake::Refresh(const TableRecord& table, const Control& /*control*/) {
  server_->Work(RouteOfServedTable(table.location) + "/refresh");
}

void ServedLake::Backup(const std::string& /*file*/) { FailAsDatabasesOwn(); }

std::vector<std::string> ServedLake::Restore(const std::string& /*file*/) { FailAsDatabasesOwn(); }

void ServedLake::FailAsDatabasesOwn() {
  Fail(ErrorCode::kUnsupportedFeature,
       "a server neither gives out its database nor takes one. Run this on the server's machine, "
       "with the database as the catalog.");
}

}  // namespace fluvial::catalog
