#include <algorithm>
#include <array>
#include <ranges>

#include "log/commit_checksum.h"
#include "log/commit_info.h"
#include "log/history.h"
#include "log/json_log.h"
#include "server/commits/commit_rules.h"
#include "server/http/plain_json.h"

namespace fluvial::server {
namespace {

constexpr std::int64_t kClockSlackMinutes = 5;
constexpr std::int64_t kClockSlackMillis = kClockSlackMinutes * 60'000;
constexpr std::size_t kMaxInfoLineBytes = 8 << 20;
constexpr auto kLoneActions =
    std::to_array<std::string_view>({"commitInfo", "protocol", "metaData"});
constexpr auto kOtherActions =
    std::to_array<std::string_view>({"add", "remove", "cdc", "txn", "domainMetadata"});

[[noreturn]] void FailForm(std::string_view fault) {
  Fail(ErrorCode::kInvalidArgument, "the commit {}. Compare it with /openapi.json.", fault);
}

/// So that no other engine finds an action in it that we did not.
void RequirePlainLines(std::string_view bytes) {
  if (!bytes.starts_with(R"({"commitInfo":{)") || !bytes.ends_with('\n') || bytes.contains('\r'))
    FailForm("does not start with its commitInfo, or its lines do not end in a line feed alone");
  if (bytes.find('\n') > kMaxInfoLineBytes) FailForm("has a commitInfo of over 8 MiB");
  if (BreaksCommitChecksum(bytes)) FailForm("does not match its checksum");
  std::set<std::string> seen;
  for (const auto each : std::views::split(bytes.substr(0, bytes.size() - 1), '\n')) {
    const std::string_view line(each);
    const std::vector<std::string> names = RequirePlainObject(line, "a line of the commit");
    if (names.size() != 1 || !line.starts_with(std::format(R"({{"{}":{{)", names[0])))
      FailForm("has a line that is not one action");
    if (std::ranges::contains(kLoneActions, names[0])
            ? !seen.insert(names[0]).second
            : !std::ranges::contains(kOtherActions, names[0]))
      FailForm(std::format("has a second or unknown action {}", Quoted(names[0])));
  }
}

/// Readers of the history fail on another type.
void RequireInfoTypes(const Json& info) {
  const auto is_text = [](const Json& value) { return value.is_string(); };
  TransactionOptions callers;
  for (const auto& [name, value] : info.items()) {
    if (name == "timestamp" || name == "inCommitTimestamp" || name == "readVersion") {
      if (value.is_number_integer()) continue;
    } else if (name == "operation" || name == "txnId" || name == "engineInfo" ||
               name == "isolationLevel") {
      if (value.is_string()) continue;
    } else if (name == "operationParameters" || name == "operationMetrics" || name == "tags") {
      if (value.is_object() && std::ranges::all_of(value, is_text)) continue;
    } else if (name == "isBlindAppend") {
      if (value.is_boolean()) continue;
    } else if (name != "userMetadata" || !value.is_string()) {
      callers.commit_info[name] = ToText(value);
      continue;
    } else {
      continue;
    }
    FailForm(std::format("has the wrong type of {} in its commitInfo", Quoted(name)));
  }
  CallersCommitInfo(callers);
  if (!info.contains("timestamp") || !info.contains("operation") || !info.contains("txnId"))
    FailForm("lacks the timestamp, operation or txnId of its commitInfo");
}

void RequireRightTime(const Json& info, std::int64_t now, const TableContext& context,
                      const TableState& previous) {
  const auto require_near = [&](std::int64_t millis, std::int64_t latest) {
    if (millis >= now - kClockSlackMillis && millis <= latest) return;
    Fail(ErrorCode::kInvalidArgument,
         "the commit's time is over {} minutes from the server's, which is {}. Set the clock that "
         "is wrong; nothing was written.",
         kClockSlackMinutes, FormatMillis(now));
  };
  require_near(info.at("timestamp"), now + kClockSlackMillis);
  const auto stamp = OptionalField<std::int64_t>(info, "inCommitTimestamp");
  if (!stamp) return;
  const std::int64_t earliest = CommitMillis(context, previous).value_or(0) + 1;
  require_near(*stamp, std::max(now + kClockSlackMillis, earliest));
  if (*stamp < earliest) FailForm("has an inCommitTimestamp that is not after the one before");
}

/// Vacuum counts the retention from it.
void RequireRightRemovalTimes(const LogActions& actions, std::int64_t now) {
  for (const FileBatchPtr& files : actions.files) {
    for (std::int64_t row = 0; row < files->size(); ++row) {
      const std::int64_t millis = files->time_millis(row);
      if (files->kind(row) == FileActionKind::kRemove &&
          (millis < now - kClockSlackMillis || millis > now + kClockSlackMillis))
        FailForm("removes a file with a deletionTimestamp that is not the commit's time");
    }
  }
}

}  // namespace

LogActions ParseOfferedCommit(const std::string& bytes, const std::string& user,
                              std::int64_t arrival_millis, const TableContext& context,
                              const TableState& previous) {
  RequirePlainLines(bytes);
  const Json info = ParseCommitInfo(bytes, kOwnCommit);
  RequireInfoTypes(info);
  if (info.value("userName", "") != user || info.contains("userId")) {
    Forbid("a commit must carry the userName of its token, {}, and no userId. Correct it.",
           Quoted(user));
  }
  RequireRightTime(info, arrival_millis, context, previous);
  LogActions actions = ParseJsonLog(bytes, kOwnCommit, context.resources.threads);
  RequireRightRemovalTimes(actions, arrival_millis);
  return actions;
}

}  // namespace fluvial::server
