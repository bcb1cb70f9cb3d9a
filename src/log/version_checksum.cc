#include "log/version_checksum.h"

#include "base/text.h"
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
         (recorded.schema_json == ours.schema_json || ParseSchema(recorded.schema_json) == replayed.schema);
}

std::optional<std::string> DifferenceInLists(const TableState& state, const Json& checksum) {
  // A checkpoint may have dropped expired transactions, so only those that remain are compared.
  for (const Json& entry : OptionalMember<Json>(checksum, "setTransactions").value_or(Json::array())) {
    const auto recorded = AppTransaction::FromJson(entry);
    const auto ours = state.app_transactions.find(recorded.app_id);
    if (ours != state.app_transactions.end() && ours->second.version != recorded.version) {
      return "the version of the application " + Quoted(recorded.app_id) + " differs";
    }
  }
  for (const Json& entry : OptionalMember<Json>(checksum, "domainMetadata").value_or(Json::array())) {
    const auto recorded = DomainMetadata::FromJson(entry);
    const auto ours = state.domains.find(recorded.domain);
    if (!recorded.removed && (ours == state.domains.end() || ours->second.configuration != recorded.configuration)) {
      return "the metadata domain " + Quoted(recorded.domain) + " differs";
    }
  }
  return std::nullopt;
}

std::optional<std::string> Difference(const TableState& state, const Json& checksum) {
  const FileSet::Totals totals = state.files.totals();
  for (const auto& [key, replayed] : {std::pair{"numFiles", totals.files}, {"tableSizeBytes", totals.bytes},
                                      {"numDeletionVectorsOpt", totals.deletion_vectors},
                                      {"numDeletedRecordsOpt", totals.deleted_rows}}) {
    const auto recorded = OptionalMember<std::int64_t>(checksum, key);
    if (recorded && *recorded != replayed) return std::format("{} is {} there and {} by the log", key, *recorded, replayed);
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

}  // namespace

std::string ChecksumJson(const TableState& state, std::string_view transaction_id) {
  const FileSet::Totals totals = state.files.totals();
  Json checksum = {{"txnId", transaction_id}, {"tableSizeBytes", totals.bytes}, {"numFiles", totals.files},
                   {"numMetadata", 1}, {"numProtocol", 1}};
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

void VerifyChecksum(const TableState& state, std::string_view json, std::string_view location) {
  std::optional<std::string> difference;
  try {
    difference = Difference(state, ParseJson(json));
  } catch (const Error&) {
    return;
  }
  if (!difference) return;
  Fail(ErrorCode::kChecksumMismatch,
       "version {} of the table does not match its checksum {}: {}. A log file was cut short or "
       "edited; restore it from a backup. If the log is right as it is, delete that checksum file.",
       state.version, location, *difference);
}

}  // namespace fluvial
