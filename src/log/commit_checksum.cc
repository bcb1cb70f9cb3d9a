#include "log/commit_checksum.h"

#include <format>

#include "base/error.h"
#include "columnar/seal.h"

namespace fluvial {
namespace {

constexpr std::string_view kInfoStart = R"({"commitInfo":{)";

std::string ChecksumMember(std::string_view rest) {
  return std::format(R"("{}":"{:08x}",)", kCommitChecksumField, SealChecksum(rest));
}

}  // namespace

std::string WithCommitChecksum(std::string commit) {
  if (!commit.starts_with(kInfoStart)) Fail(ErrorCode::kBug, "a commit lacks its commitInfo");
  commit.insert(kInfoStart.size(),
                ChecksumMember(std::string_view(commit).substr(kInfoStart.size())));
  return commit;
}

bool HasCommitChecksum(std::string_view commit) {
  // Only in this very place: another engine may have copied the field along with a history.
  return commit.starts_with(std::format(R"({}"{}":")", kInfoStart, kCommitChecksumField));
}

bool BreaksCommitChecksum(std::string_view commit) {
  if (!HasCommitChecksum(commit)) return false;
  commit.remove_prefix(kInfoStart.size());
  const std::size_t member_bytes = ChecksumMember("").size();
  if (commit.size() < member_bytes) return true;
  if (commit.starts_with(ChecksumMember(commit.substr(member_bytes)))) return false;
  // Git, for one, converts line ends. What we write has no carriage return.
  std::string restored(commit.substr(member_bytes));
  std::erase(restored, '\r');
  return !commit.starts_with(ChecksumMember(restored));
}

}  // namespace fluvial
