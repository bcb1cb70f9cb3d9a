#include "log/log_actions.h"

namespace fluvial {

void LogActions::Add(const Json& line) {
  if (const Json* action = FindMember(line, "protocol")) protocol = Protocol::FromJson(*action);
  if (const Json* action = FindMember(line, "metaData")) metadata = Metadata::FromJson(*action);
  if (const Json* action = FindMember(line, "txn"))
    app_transactions.push_back(AppTransaction::FromJson(*action));
  if (const Json* action = FindMember(line, "domainMetadata"))
    domains.push_back(DomainMetadata::FromJson(*action));
  if (const Json* action = FindMember(line, "sidecar")) {
    sidecar_paths.push_back(RequiredMember<std::string>(*action, "path"));
  }
  if (const Json* action = FindMember(line, "checkpointMetadata")) {
    checkpoint_version = RequiredMember<std::int64_t>(*action, "version");
  }
  if (const Json* info = FindMember(line, "commitInfo")) {
    // Writers may put anything here, so a field of another type is passed over.
    const Json* timestamp = FindMember(*info, "inCommitTimestamp");
    const Json* blind = FindMember(*info, "isBlindAppend");
    if (timestamp != nullptr && timestamp->is_number_integer())
      in_commit_timestamp = timestamp->get<std::int64_t>();
    is_blind_append = blind != nullptr && *blind == true;
    const Json* operation = FindMember(*info, "operation");
    starts_vacuum = operation != nullptr && *operation == kVacuumStart;
  }
}

void LogActions::Append(LogActions later) {
  if (later.protocol) protocol = std::move(later.protocol);
  if (later.metadata) metadata = std::move(later.metadata);
  if (later.in_commit_timestamp) in_commit_timestamp = later.in_commit_timestamp;
  if (later.checkpoint_version) checkpoint_version = later.checkpoint_version;
  is_blind_append |= later.is_blind_append;
  starts_vacuum |= later.starts_vacuum;
  app_transactions.append_range(later.app_transactions);
  domains.append_range(later.domains);
  files.append_range(later.files);
  sidecar_paths.append_range(later.sidecar_paths);
}

LogActions LogActions::Joined(std::vector<LogActions> parts) {
  LogActions joined;
  for (LogActions& part : parts) joined.Append(std::move(part));
  return joined;
}

}  // namespace fluvial
