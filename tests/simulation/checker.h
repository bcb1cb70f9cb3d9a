#pragma once

#include <deque>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "work.h"

namespace fluvial::simulation {

/// One call of a process, and how it ended.
struct Call {
  Work work;
  /// The newest version whose commit had been acknowledged when it began.
  Version acknowledged = 0;
  /// Absent after an error, or if the process died first.
  std::optional<Answer> answer;
  std::optional<Error> error;
  bool was_killed = false;
  bool met_fault = false;
  /// Whether another process tried to commit while it ran.
  bool had_rival = false;

  /// Whether it may have committed, though it did not say so.
  bool is_in_doubt() const {
    return was_killed || (error && error->code() == ErrorCode::kCommitStateUnknown);
  }
};

/// The history is not one that Fluvial's guarantees allow.
class Violation : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Holds what the processes were told against the table's history, and each version's rows against
/// the model's. It uses only the public API. All of it throws Violation.
class Checker {
 public:
  explicit Checker(RowList first_version) : rows_{std::move(first_version)} {}

  /// When no call is running. `calls` has all so far, by number. Versions before `retained_from`
  /// have outlived a retention. If `lost_power`, commits that nobody was told of may have gone.
  void Audit(const Table& table, const std::deque<Call>& calls, Version retained_from,
             bool lost_power);

  Version newest() const { return std::ssize(rows_) - 1; }

 private:
  void CheckVersion(const Table& table, const Call& call, Version read_version);
  RowList BeforeBlindAppends(const Work& work, Version read_version) const;
  void CheckAnswer(const Call& call, const Answer& answer, bool lost_power) const;
  static void CheckError(const Call& call, const Error& error, Version retained_from);

  // By version.
  std::vector<RowList> rows_;
  std::vector<const Call*> authors_ = {nullptr};
  std::vector<std::int64_t> app_versions_ = {-1};
  std::size_t calls_checked_ = 0;
};

}  // namespace fluvial::simulation
