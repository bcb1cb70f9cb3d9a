#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fluvial/options.h"
#include "formats/stream/text_feed.h"
#include "log/table_state.h"
#include "protocol/json.h"

namespace fluvial {

/// What an application id has been reading.
enum class IngestSource {
  kFile,   ///< Or a pipe that is replayed.
  kPipe,   ///< One pipe, which can still be replayed.
  kPipes,  ///< Several, whose bytes and lines are added up.
};

/// How far an ingest has come, as txn actions keep it. docs/ingest.md has their form, which must
/// stay readable.
struct IngestPosition {
  std::int64_t commits = 0;
  formats::TextPosition text;
  IngestSource source = IngestSource::kFile;
  Json reading;

  bool operator==(const IngestPosition&) const = default;

  /// Absent if the id is new. Throws kInvalidArgument if something else uses it.
  static std::optional<IngestPosition> Find(const TableState& state, const std::string& app_id);

  std::vector<AppVersion> ToAppVersions(const std::string& app_id) const;
};

/// Throws kInvalidArgument.
void ValidateIngestId(const std::string& app_id);

}  // namespace fluvial
