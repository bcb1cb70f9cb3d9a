#include "log/version_checksum.h"

#include <set>

#include "base/text.h"
#include "base/uri.h"
#include "protocol/schema_json.h"

namespace fluvial {
namespace {

// As in Spark: longer lists are left out, since the file is written with every commit.
constexpr std::size_t kMaxListedActions = 100;

template <typename Actions>
void SetListIfShort(Json& checksum, const char* key, const Actions& actions) {
  if (actions.size() > kMaxListedActions) return;
  Json& list = checksum[key] = Json::array();
  for (const auto& [name, action] : actions) list.push_back(action.ToJson());
}

bool SameMetadata(const Metadata& recorded, const TableDefinition& replayed) {
  const Metadata& ours = replayed.metadata;
  return recorded.id == ours.id && recorded.partition_columns == ours.partition_columns &&
         recorded.properties == ours.properties &&
         (recorded.schema_json == ours.schema_json ||
          ParseSchema(recorded.schema_json) == replayed.schema);
}

std::optional<std::string> DifferenceInLists(const TableState& state, const Json& checksum) {
  // A checkpoint may have dropped expired transactions, so only those that remain are compared.
  for (const Json& entry :
       OptionalMember<Json>(checksum, "setTransactions").value_or(Json::array())) {
    const auto recorded = AppTransaction::FromJson(entry);
    const auto ours = state.app_transactions.find(recorded.app_id);
    if (ours != state.app_transactions.end() && ours->second.version != recorded.version) {
      return "the version of the application " + Quoted(recorded.app_id) + " differs";
    }
  }
  for (const Json& entry :
       OptionalMember<Json>(checksum, "domainMetadata").value_or(Json::array())) {
    const auto recorded = DomainMetadata::FromJson(entry);
    const auto ours = state.domains.find(recorded.domain);
    if (!recorded.removed &&
        (ours == state.domains.end() || ours->second.configuration != recorded.configuration)) {
      return "the metadata domain " + Quoted(recorded.domain) + " differs";
    }
  }
  return std::nullopt;
}

std::optional<std::string> Difference(const TableState& state, const Json& checksum) {
  const FileSet::Totals totals = state.files.totals();
  for (const auto& [key, replayed] : {std::pair{"numFiles", totals.files},
                                      {"tableSizeBytes", totals.bytes},
                                      {"numDeletionVectorsOpt", totals.deletion_vectors},
                                      {"numDeletedRecordsOpt", totals.deleted_rows}}) {
    const auto recorded = OptionalMember<std::int64_t>(checksum, key);
    if (recorded && *recorded != replayed)
      return std::format("{} is {} there and {} by the log", key, *recorded, replayed);
  }
  if (const Json* recorded = FindMember(checksum, "protocol");
      recorded != nullptr && Protocol::FromJson(*recorded) != state.definition->protocol) {
    return "the protocol differs";
  }
  if (const Json* recorded = FindMember(checksum, "metadata");
      recorded != nullptr && !SameMetadata(Metadata::FromJson(*recorded), *state.definition)) {
    return "the metadata differs";
  }
  return DifferenceInLists(state, checksum);
}

/// Whether the checksum lists its files, and they are the log's and others that storage lacks too.
/// Following the log then leaves out no row that exists, and returns none that was deleted.
bool AddsOnlyFilesThatDoNotExist(const TableContext& context, const TableState& state,
                                 const Json& checksum) {
  const Json* listed = FindMember(checksum, "allFiles");
  if (listed == nullptr || state.files.totals().deletion_vectors > 0) return false;
  std::set<std::string> live;
  state.files.ForEachLive({}, 1, [&](const FileBatchPtr& files, std::int64_t row) {
    live.insert(ResolveLogPath(context.location, files->path(row)));
  });
  if (listed->size() <= live.size()) return false;
  for (const Json& file : *listed) {
    const Json* path = FindMember(file, "path");
    if (path == nullptr || !path->is_string() || FindMember(file, "deletionVector") != nullptr)
      return false;
    const std::string location = ResolveLogPath(context.location, path->get<std::string>());
    if (live.erase(location) == 0 && context.store->Stat(location)) return false;
  }
  return live.empty();
}

}  // namespace

std::string ChecksumJson(const TableState& state, std::string_view transaction_id) {
  const FileSet::Totals totals = state.files.totals();
  Json checksum = {{"txnId", transaction_id},
                   {"tableSizeBytes", totals.bytes},
                   {"numFiles", totals.files},
                   {"numMetadata", 1},
                   {"numProtocol", 1}};
  if (state.definition->protocol.reader_features.contains("deletionVectors")) {
    checksum["numDeletedRecordsOpt"] = totals.deleted_rows;
    checksum["numDeletionVectorsOpt"] = totals.deletion_vectors;
  }
  SetIfPresent(checksum, "inCommitTimestampOpt", state.in_commit_timestamp);
  SetListIfShort(checksum, "setTransactions", state.app_transactions);
  SetListIfShort(checksum, "domainMetadata", state.domains);
  checksum["metadata"] = state.definition->metadata.ToJson();
  checksum["protocol"] = state.definition->protocol.ToJson();
  return ToText(checksum) + "\n";
}

std::optional<std::string> VerifyChecksum(const TableContext& context, const TableState& state) {
  const std::string location = context.LogFile(ChecksumName(state.version));
  const auto json = ReadFileIfPresent(*context.store, location);
  Json checksum;
  std::optional<std::string> difference;
  try {
    checksum = ParseJson(json.value_or("{}"));
    difference = Difference(state, checksum);
  } catch (const Error&) {
    return std::nullopt;
  }
  if (!difference) return std::nullopt;
  const std::string mismatch =
      std::format("version {} of the table does not match its checksum {}: {}.", state.version,
                  location, *difference);
  if (AddsOnlyFilesThatDoNotExist(context, state, checksum)) {
    return mismatch +
           " The files that only the checksum lists are not in storage either, so the log was "
           "followed.";
  }
  Fail(ErrorCode::kChecksumMismatch,
       "{} A log file was cut short or edited; restore it from a backup. If the log is right as it "
       "is, delete that checksum file.",
       mismatch);
}

}  // namespace fluvial
