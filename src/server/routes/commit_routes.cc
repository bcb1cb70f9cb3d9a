#include <deque>

#include "catalog/named_table.h"
#include "log/damage.h"
#include "protocol/features.h"
#include "server/commits/commit_rules.h"
#include "server/routes/routes.h"
#include "storage/served/server_client.h"

namespace fluvial::server {
namespace {

constexpr std::int64_t kMaxCommitBytes = 128 << 20;
constexpr std::size_t kMaxCommittedTables = 1000;

/// One table's part in a client's transaction.
struct Offer {
  catalog::TableRecord table;
  Version read_version;
  /// Empty if it only relies on that version.
  std::string bytes;
  std::shared_ptr<TableLog> log;
};

std::vector<Offer> OffersIn(Call& call, Json& body) {
  std::vector<Offer> offers;
  std::set<std::int64_t> ids;
  for (Json& part : body.at("tables")) {
    const std::int64_t id = part.at("id");
    const Version version = part.at("read_version");
    if (!ids.insert(id).second || ids.size() > kMaxCommittedTables || version < kNoVersion ||
        version > INT64_MAX / 2) {
      Fail(ErrorCode::kInvalidArgument,
           "a commit takes up to {} tables, each once and with a version from -1. Correct it.",
           kMaxCommittedTables);
    }
    std::string bytes =
        part.contains("actions") ? std::move(part["actions"].get_ref<std::string&>()) : "";
    catalog::TableRecord table =
        call.RequireTable(id, bytes.empty() ? Privilege::kSelect : Privilege::kModify);
    auto log = call.LogOf(table);
    offers.push_back({std::move(table), version, std::move(bytes), std::move(log)});
  }
  return offers;
}

Json TakenPart(const FileInfo& commit, const std::vector<std::string>& notices) {
  return {{"file", FileInfoToJson(commit)}, {"notices", notices}};
}

/// After a lost race, which may have been against an earlier arrival of the same request.
Json AnswerAfterLoss(Call& call, std::span<const Offer> offers) {
  Json answer = {{"committed", true}, {"tables", Json::array()}};
  for (const Offer& offer : offers) {
    Json& part = answer["tables"].emplace_back(Json::object());
    if (offer.bytes.empty()) continue;
    const TableContext& context = offer.log->context();
    const Version version = offer.read_version + 1;
    const LogListing listing = context.committer->List(version);
    const auto commit = listing.commits.find(version);
    if (commit == listing.commits.end() && listing.highest_mentioned > version) {
      Fail(
          ErrorCode::kCommitStateUnknown,
          "version {} is no longer in the log, so it cannot be told whose it was. Look at the rows "
          "before writing them again.",
          version);
    }
    if (commit == listing.commits.end() || commit->second.size != std::ssize(offer.bytes) ||
        ReadWholeFile(*context.store, context.LogFile(commit->second.name)) != offer.bytes)
      return {{"committed", false}};
    // That arrival may have been cut off before its sync.
    context.store->SyncFolder(context.LogFolder());
    part = TakenPart(commit->second, {});
    SetIfPresent(answer, "lake_version", call.registry().LakeVersionOf(offer.table.id, version));
  }
  return answer;
}

/// The damage is in what the client sent, and not in the table.
template <typename Work>
auto BlamingClient(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (!IsDamage(error) && error.code() != ErrorCode::kCorruptData) throw;
    throw Refusal(kBadRequest, error.code(),
                  std::format("the commit cannot be taken: {}", error.what()));
  }
}

class OfferedTransaction {
 public:
  OfferedTransaction(Call& call, std::span<const Offer> offers, std::int64_t arrival_millis)
      : call_(call), arrival_millis_(arrival_millis) {
    for (const Offer& offer : offers) {
      const StatePtr read =
          transactions_.emplace_back(offer.log, TransactionOptions()).read_state();
      call.lake()->ReaderOf(offer.table.location)->Remember(read);
      if (read->version != offer.read_version) FailOvertaken();
    }
    for (const auto& [offer, transaction] : std::views::zip(offers, transactions_))
      BlamingClient([&] { Add(offer, transaction); });
  }

  Json Commit() {
    Json answer = {{"committed", true}, {"tables", Json::array()}};
    const auto is_ratified = [](const catalog::Participant& each) {
      return catalog::NamedTable::Of(each.commit->context()).IsRatified(*each.commit, {});
    };
    if (std::ranges::all_of(participants_, is_ratified)) {
      answer["lake_version"] = call_.lake()->Commit(participants_, {});
    } else if (participants_.size() == 1) {
      participants_[0].result = participants_[0].table().Commit(commits_[0], {});
    } else {
      Fail(
          ErrorCode::kUnsupportedFeature,
          "only managed tables can commit together. Make them managed, or commit them one by one.");
    }
    for (const catalog::Participant& each : participants_) {
      Json& part = answer["tables"].emplace_back(Json::object());
      if (!each.result) continue;
      const StatePtr next = each.commit->next();
      call_.lake()->ReaderOf(each.commit->context().location)->Remember(next);
      part = TakenPart(next->commit_file.value(), each.result->notices);
    }
    return answer;
  }

 private:
  void Add(const Offer& offer, LogTransaction& transaction) {
    const TableContext& context = transaction.context();
    const TableState& previous = *transaction.read_state();
    const LogActions actions = offer.bytes.empty()
                                   ? LogActions()
                                   : ParseOfferedCommit(offer.bytes, call_.rights().user(),
                                                        arrival_millis_, context, previous);
    PendingCommit& commit = commits_.emplace_back(transaction, offer.bytes, actions);
    participants_.push_back({&commit});
    if (!commit.has_changes()) return;
    RequireMayDefine(call_, offer.table, actions, previous, *commit.next());
    RequireSoundFiles(context, actions, previous, *commit.next());
  }

  Call& call_;
  std::int64_t arrival_millis_;
  std::deque<LogTransaction> transactions_;
  std::deque<PendingCommit> commits_;
  std::vector<catalog::Participant> participants_;
};

/// To read the winners' commits and send its own again.
std::chrono::milliseconds TimeToOfferAgain(std::span<const Offer> offers) {
  constexpr std::size_t kBytesPerMilli = 4 << 10;
  std::chrono::milliseconds time = std::chrono::seconds(2);
  for (const Offer& offer : offers)
    time += std::chrono::milliseconds(offer.bytes.size() / kBytesPerMilli);
  return time;
}

Response PostCommit(Call& call) {
  Json body = call.Body(kMaxCommitBytes);
  const std::vector<Offer> offers = OffersIn(call, body);
  const auto ticket = OptionalField<std::string>(body, "keep_turn");
  const bool is_empty = std::ranges::all_of(offers, &std::string::empty, &Offer::bytes);
  if (is_empty && !ticket)
    Fail(ErrorCode::kInvalidArgument, "the commit has no actions for any table. Add some.");
  const std::int64_t arrival_millis = SystemEnvironment()->NowMillis();
  std::set<std::int64_t> tables;
  for (const Offer& offer : offers) tables.insert(offer.table.id);
  Turns::Turn turn(call.site().turns, std::move(tables),
                   std::format("{}/{}", call.rights().user(), ticket.value_or("")));
  if (is_empty) return Reply({{"committed", false}});
  try {
    return Reply(OfferedTransaction(call, offers, arrival_millis).Commit());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kTooManyRetries) throw;
    const Json answer = AnswerAfterLoss(call, offers);
    if (ticket && answer.at("committed") == false) turn.KeepFor(TimeToOfferAgain(offers));
    return Reply(answer);
  }
}

}  // namespace

std::vector<Route> CommitRoutes() { return {{"POST", "/commits", Rule::kUseCatalog, PostCommit}}; }

}  // namespace fluvial::server
