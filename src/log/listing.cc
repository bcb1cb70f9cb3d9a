#include "log/listing.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace fluvial {
namespace {

constexpr std::size_t kVersionDigits = 20;
constexpr std::size_t kPartDigits = 10;
constexpr std::size_t kUuidLength = 36;
/// No table gets this far, and counting on from it cannot overflow.
constexpr std::int64_t kMaxNumber = std::int64_t{1} << 62;

std::optional<std::int64_t> FixedWidthNumber(std::string_view text, std::size_t digits) {
  if (text.size() != digits || text.starts_with('-')) return std::nullopt;
  const auto number = ParseNumber<std::int64_t>(text);
  return number < kMaxNumber ? number : std::nullopt;
}

/// The parts of multi-part checkpoints, by version and number of parts, then by part.
using PartsFound = std::map<std::pair<Version, std::int64_t>, std::map<std::int64_t, FileInfo>>;

/// Files it by the words of its name that follow the version. Returns whether it is a log file.
bool Classify(FileInfo file, Version version, std::span<const std::string> words,
              LogListing& listing, PartsFound& parts) {
  const std::string& kind = words.front();
  const std::string& extension = words.back();
  if (words.size() == 1 && (kind == "json" || kind == "crc")) {
    (kind == "json" ? listing.commits : listing.checksums).emplace(version, std::move(file));
    return true;
  }
  if (words.size() == 3 && words[1] == "compacted" && extension == "json") {
    const auto last = FixedWidthNumber(kind, kVersionDigits);
    if (!last || *last <= version) return false;
    listing.compactions.emplace(version, LogListing::Compaction{*last, std::move(file)});
    return true;
  }
  if (kind != "checkpoint") return false;
  if ((words.size() == 2 && extension == "parquet") ||
      (words.size() == 3 && words[1].size() == kUuidLength &&
       (extension == "parquet" || extension == "json"))) {
    listing.checkpoints.push_back({version, {std::move(file)}});
    return true;
  }
  if (words.size() != 4 || extension != "parquet") return false;
  const auto part = FixedWidthNumber(words[1], kPartDigits);
  const auto count = FixedWidthNumber(words[2], kPartDigits);
  if (!part || !count || *part < 1 || *part > *count) return false;
  parts[{version, *count}].emplace(*part, std::move(file));
  return true;
}

}  // namespace

std::string VersionPrefix(Version version) {
  return std::format("{:0{}}", version, kVersionDigits);
}

bool IsSameCommit(const FileInfo& one, const FileInfo& other) {
  // When a table enters or leaves a catalog's care, its files get tags of another kind.
  return one.tag.starts_with(kHeldTagPrefix) == other.tag.starts_with(kHeldTagPrefix)
             ? one.tag == other.tag
             : one.size == other.size;
}

LogListing::LogListing(std::vector<FileInfo> files) {
  PartsFound parts;
  for (FileInfo& file : files) {
    const auto words =
        std::views::split(file.name, '.') | std::ranges::to<std::vector<std::string>>();
    const auto version =
        words.size() > 1 ? FixedWidthNumber(words[0], kVersionDigits) : std::nullopt;
    if (version && Classify(std::move(file), *version, std::span(words).subspan(1), *this, parts)) {
      highest_mentioned = std::max(highest_mentioned, *version);
    }
  }
  for (const auto& [key, found] : parts) {
    if (std::ssize(found) == key.second) {
      checkpoints.push_back(
          {key.first, found | std::views::values | std::ranges::to<std::vector>()});
    }
  }
  std::ranges::stable_sort(checkpoints, {}, &Checkpoint::version);
  highest_mentioned = std::max(highest_mentioned, newest());
}

Version LogListing::newest() const {
  Version version = commits.empty() ? kNoVersion : commits.rbegin()->first;
  if (!checkpoints.empty()) version = std::max(version, checkpoints.back().version);
  for (const auto& [first, compaction] : compactions) version = std::max(version, compaction.last);
  return version;
}

std::optional<Version> LogListing::oldest_readable() const {
  if (commits.contains(0)) return 0;
  if (const auto compaction = compactions.find(0); compaction != compactions.end())
    return compaction->second.last;
  if (checkpoints.empty()) return std::nullopt;
  return checkpoints.front().version;
}

}  // namespace fluvial
