#include "checker.h"

#include "ops/ops_fixture.h"

namespace fluvial::simulation {
namespace {

void Require(bool holds, const Call& call, std::string_view otherwise) {
  if (!holds) throw Violation(std::format("#{} {}", call.work.number, otherwise));
}

}  // namespace

void Checker::Audit(const Table& table, const std::deque<Call>& calls, Version retained_from,
                    bool lost_power) {
  const Version latest = table.Latest().version();
  if (latest < newest() && !lost_power) throw Violation("the table went back to an older version");
  if (latest < newest()) {
    rows_.resize(latest + 1);
    authors_.resize(latest + 1);
    app_versions_.resize(latest + 1);
  }
  const BatchPtr history = Collect(table.History({latest - newest()}));
  const auto authors =
      std::static_pointer_cast<arrow::StringArray>(history->GetColumnByName("userMetadata"));
  const auto reads =
      std::static_pointer_cast<arrow::Int64Array>(history->GetColumnByName("readVersion"));
  for (std::int64_t row = history->num_rows(); row-- > 0;)
    CheckVersion(table, calls.at(std::stoul(authors->GetString(row))), reads->Value(row));
  if (latest != newest()) throw Violation("the history lacks a version");

  for (const Call& call : calls) {
    if (call.answer && call.answer->committed) {
      const Version version = call.answer->version.value();
      Require(version <= latest && authors_[version] == &call, call,
              "was acknowledged, and is lost");
    }
  }
  for (; calls_checked_ < calls.size(); ++calls_checked_) {
    const Call& call = calls[calls_checked_];
    if (call.answer) CheckAnswer(call, *call.answer, lost_power);
    if (call.error && !call.was_killed) CheckError(call, *call.error, retained_from);
  }
}

void Checker::CheckVersion(const Table& table, const Call& call, Version read_version) {
  const Work& work = call.work;
  const Version version = newest() + 1;
  // A vacuum records its start and its end, also if it fails.
  if (work.kind != Kind::kVacuum) {
    Require(!std::ranges::contains(authors_, &call), call, "was committed twice");
    Require(call.is_in_doubt() || (call.answer && call.answer->committed), call,
            "said that it committed nothing, but did");
  }
  Require(!work.app_version || *work.app_version > app_versions_.back(), call,
          "repeated an application's version");
  const Snapshot snapshot = table.AtVersion(version);
  RowList found = RowsIn(snapshot.Scan());
  const RowList serial = Apply(work, rows_.back(), rows_);
  Require(found == serial || (work.isolation == Isolation::kWriteSerializable &&
                              found == BeforeBlindAppends(work, read_version)),
          call,
          std::format("gave version {} the wrong rows: {} for {}", version, Describe(found),
                      Describe(serial)));
  rows_.push_back(std::move(found));
  authors_.push_back(&call);
  app_versions_.push_back(work.app_version.value_or(app_versions_.back()));
  Require(snapshot.app_version(kAppId).value_or(-1) == app_versions_.back(), call,
          "left the application at the wrong version");
}

/// The rows if the work is ordered before the appends that came since it read.
RowList Checker::BeforeBlindAppends(const Work& work, Version read_version) const {
  const auto is_late = [&](const Row& row) {
    return std::any_of(authors_.begin() + read_version + 1, authors_.end(), [&](const Call* other) {
      return other->work.kind == Kind::kAppend &&
             std::ranges::contains(other->work.rows, row.id, &Row::id);
    });
  };
  RowList seen = rows_.back();
  std::erase_if(seen, is_late);
  RowList rows = Apply(work, seen, rows_);
  std::ranges::copy_if(rows_.back(), std::back_inserter(rows), is_late);
  std::ranges::sort(rows);
  return rows;
}

void Checker::CheckAnswer(const Call& call, const Answer& answer, bool lost_power) const {
  if (!answer.version) return;
  const Work& work = call.work;
  const Version version = *answer.version;
  Require(work.kind == Kind::kReadVersion ? version == work.version : version >= call.acknowledged,
          call, "saw a stale version");
  if (answer.committed) return;
  if (version > newest()) {
    Require(lost_power && !work.app_version, call, "relied on a version that is lost");
  } else if (answer.rows) {
    RowList expected = rows_[version];
    std::erase_if(expected, [&](const Row& row) { return !work.where.Holds(row); });
    Require(*answer.rows == expected, call,
            std::format("read {} for {}", Describe(*answer.rows), Describe(expected)));
  } else if (work.app_version) {
    Require(*work.app_version <= app_versions_[version], call, "was taken for a repeat");
  } else {
    Require(Apply(work, rows_[version], rows_) == rows_[version], call,
            "found nothing to do, though there was");
  }
}

void Checker::CheckError(const Call& call, const Error& error, Version retained_from) {
  const Kind kind = call.work.kind;
  const ErrorCode code = error.code();
  const bool wants_expired =
      (kind == Kind::kRestore || kind == Kind::kReadVersion) && call.work.version < retained_from;
  const auto says = [&](const char* words) {
    return std::string_view(error.what()).contains(words);
  };
  const bool is_allowed =
      (error.is_conflict() && call.had_rival) ||
      (kind == Kind::kRestore && says("a vacuum that began")) ||
      ((code == kStorageFailure || code == kCommitStateUnknown) && call.met_fault) ||
      (code == kCommitStateUnknown && call.had_rival && says("cleaned up")) ||
      (wants_expired && (code == kVersionNotFound || code == kFileNotFound));
  Require(is_allowed, call, std::format("failed without cause: {}", error.what()));
}

}  // namespace fluvial::simulation
