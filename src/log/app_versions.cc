#include "log/app_versions.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace fluvial {

std::vector<AppVersion> AppVersionsOf(const TransactionOptions& options) {
  std::vector<AppVersion> apps = options.more_app_versions;
  if (options.app_version) apps.insert(apps.begin(), *options.app_version);
  std::set<std::string_view> ids;
  for (const AppVersion& app : apps) {
    if (app.app_id.empty())
      Fail(ErrorCode::kInvalidArgument, "the application id is empty. Give one.");
    if (!IsValidUtf8(app.app_id))
      Fail(ErrorCode::kInvalidArgument, "the application id {} is not UTF-8. Convert it.",
           Quoted(app.app_id));
    if (!ids.insert(app.app_id).second)
      Fail(ErrorCode::kInvalidArgument, "the application id {} is given twice. Give it once.",
           Quoted(app.app_id));
  }
  return apps;
}

bool HasAppVersions(const TableState& state, std::span<const AppVersion> apps) {
  const auto logged = [&](const AppVersion& app) {
    const auto found = state.app_transactions.find(app.app_id);
    return found == state.app_transactions.end() ? std::nullopt
                                                 : std::optional(found->second.version);
  };
  if (std::ranges::all_of(apps, [&](const AppVersion& app) { return logged(app) >= app.version; }))
    return !apps.empty();
  for (const AppVersion& app : apps) {
    const std::int64_t reached = logged(app).value_or(app.version);
    if (reached <= app.version) continue;
    Fail(ErrorCode::kInvalidArgument,
         "the application {} would go back from version {} to {}, while another of this commit "
         "moves on. Leave it out, or give its current version.",
         Quoted(app.app_id), reached, app.version);
  }
  return false;
}

}  // namespace fluvial
