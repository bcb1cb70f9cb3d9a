#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace fluvial::simulation {

/// A safeguard to switch off, to show that the checker notices.
enum class Sabotage {
  kNone,
  kConflictCheck,
  kFolderSync,
  kCommitSync,
  kLostReplyCheck,
  kChildCheck
};

inline constexpr int kRounds = 3;

struct Report {
  /// Absent if the history is legal.
  std::optional<std::string> violation;
  /// Every call and its outcome, and a digest of all requests in their order.
  std::string transcript;
  /// How often each kind of event came about, such as "conflicts".
  std::map<std::string, std::int64_t> counts;
};

/// Writers, readers, a compactor and a vacuum on one table in memory, in several rounds with weeks
/// between some. The seed decides all: the table's settings, the work, the order of the requests,
/// their faults, kills, power cuts and the clocks.
Report Simulate(std::uint64_t seed, Sabotage sabotage);

/// The same on a managed table, whose catalog's requests go wrong too.
Report SimulateManaged(std::uint64_t seed, Sabotage sabotage);

/// Transactions on two managed tables, and writers that race for their keys.
Report SimulateLake(std::uint64_t seed, Sabotage sabotage);

}  // namespace fluvial::simulation
