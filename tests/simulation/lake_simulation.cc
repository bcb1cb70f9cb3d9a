#include "checker.h"
#include "machine.h"
#include "ops/ops_fixture.h"

// A child's `p` is the `id` of a parent, and `v` is an amount, whose total never changes.

namespace fluvial::simulation {
namespace {

constexpr std::int64_t kTotal = 100;
/// Amounts move out of the parents below this id, which stay. The next few come and go.
constexpr std::int64_t kLastingParents = 2;
/// A transfer's child has this id, plus the number of its call.
constexpr std::int64_t kFirstTransferId = 100;

struct LakeRows {
  RowList parents;
  RowList children;

  static LakeRows At(const LakeSnapshot& lake) {
    return {RowsIn(lake.Open("parents").Scan()), RowsIn(lake.Open("children").Scan())};
  }

  bool operator==(const LakeRows&) const = default;

  /// Empty if there is none.
  std::string_view Flaw() const {
    std::int64_t total = 0;
    for (const RowList* rows : {&parents, &children}) {
      if (std::ranges::adjacent_find(*rows, {}, &Row::id) != rows->end()) return "a doubled key";
      for (const Row& row : *rows) total += row.v;
    }
    for (const Row& child : children) {
      if (!std::ranges::contains(parents, child.p, &Row::id)) return "an orphan";
    }
    return total == kTotal ? "" : "the wrong total";
  }
};

enum class Deed {
  kTransfer,
  kAddParent,
  kDropParent,
  kAddChild,
  kDropChild,
  kDropFamily,
  kCompact,
  kRead
};

struct LakeCall {
  std::int64_t number;
  Deed deed;
  std::int64_t parent;
  std::int64_t child;
  /// The newest that had been acknowledged when it began.
  LakeVersion acknowledged;
  std::optional<LakeCommit> answer;
  std::optional<LakeRows> read;
  std::optional<Error> error;
  bool was_killed = false;
  bool may_fail = false;
  bool had_rival = false;

  Row Transferred() const {
    return {kFirstTransferId + number, parent % kLastingParents, 1 + child};
  }

  void Perform(const Catalog& lake) {
    if (deed == Deed::kRead) {
      const LakeSnapshot snapshot = lake.Latest();
      read = LakeRows::At(snapshot);
      answer = LakeCommit{snapshot.version()};
      return;
    }
    const TransactionOptions options{.user_metadata = std::to_string(number)};
    if (deed == Deed::kCompact) {
      lake.Open(child % 2 == 0 ? "parents" : "children").Optimize({}, options);
      return;
    }
    LakeTransaction work = lake.Begin(options);
    if (const Row row = Transferred(); deed == Deed::kTransfer) {
      work.On("parents").Update(
          {{{"v", std::format("v - {}", row.v)}}, std::format("id = {}", row.p)});
      work.On("children").Write(StreamOf({row}));
    }
    if (deed == Deed::kAddParent) work.On("parents").Write(StreamOf({{parent, 0, 0}}));
    if (deed == Deed::kAddChild) work.On("children").Write(StreamOf({{child, parent, 0}}));
    if (deed == Deed::kDropChild) work.On("children").Delete({std::format("id = {}", child)});
    if (deed == Deed::kDropParent || deed == Deed::kDropFamily)
      work.On("parents").Delete({std::format("id = {}", parent)});
    if (deed == Deed::kDropFamily) work.On("children").Delete({std::format("p = {}", parent)});
    answer = std::move(work).Commit();
  }

  /// Whatever the keys say.
  LakeRows Applied(LakeRows rows) const {
    if (const Row moved = Transferred(); deed == Deed::kTransfer) {
      std::ranges::find(rows.parents, moved.p, &Row::id)->v -= moved.v;
      rows.children.push_back(moved);
    }
    if (deed == Deed::kAddParent) rows.parents.push_back({parent, 0, 0});
    if (deed == Deed::kAddChild) rows.children.push_back({child, parent, 0});
    std::erase_if(rows.parents, [&](const Row& row) {
      return (deed == Deed::kDropParent || deed == Deed::kDropFamily) && row.id == parent;
    });
    std::erase_if(rows.children, [&](const Row& row) {
      return (deed == Deed::kDropChild && row.id == child) ||
             (deed == Deed::kDropFamily && row.p == parent);
    });
    std::ranges::sort(rows.parents);
    std::ranges::sort(rows.children);
    return rows;
  }

  void Require(bool holds, std::string_view otherwise) const {
    if (!holds) throw Violation(std::format("#{} {}", number, otherwise));
  }
};

class LakeWorld {
 public:
  LakeWorld(std::uint64_t seed, Sabotage sabotage) : chance_(seed), machine_(chance_, sabotage) {}

  Report Run() {
    try {
      CreateTables();
      machine_.StartSabotage();
      std::vector<std::function<void()>> tasks;
      for (int process = 0; process < 4; ++process)
        tasks.emplace_back([this, &fate = machine_.AddProcess()] { Live(fate); });
      for (int round = 0; round < kRounds; ++round) {
        if (machine_.Run(tasks)) ++report_.counts["power cuts"];
        Audit();
      }
    } catch (const std::exception& failure) {
      report_.violation = failure.what();
    }
    report_.transcript += std::format("requests {:x}\n", machine_.Digest());
    return std::move(report_);
  }

 private:
  void CreateTables() {
    CreateOptions options{
        .properties = {{kManaged, "supported"}, {"delta.checkpointInterval", "5"}}};
    if (chance_.OneIn(2)) options.properties[kVectors] = "true";
    options.keys = {{.columns = {"id"}}};
    const LakeRows rows{{{0, 0, kTotal}, {1, 0, 0}, {2, 0, 0}, {3, 0, 0}}, {{0, 2, 0}}};
    LakeTransaction work = machine_.OpenCatalog(nullptr).Begin();
    work.On("parents").Create(StreamOf(rows.parents), options);
    options.keys.push_back({KeyKind::kForeign, {"p"}, "", "parents"});
    work.On("children").Create(StreamOf(rows.children), options);
    acknowledged_ = std::move(work).Commit().version;
    versions_[acknowledged_] = {rows, nullptr};
  }

  void Live(Fate& fate) {
    using enum Deed;
    std::optional<Catalog> lake;
    for (int i = 0; i < 2 && machine_.has_power(); ++i) {
      if (!lake || fate.is_dead) lake = machine_.OpenCatalog(&fate);
      const Deed deed =
          chance_.OneOf({kTransfer, kTransfer, kAddParent, kAddParent, kDropParent, kDropParent,
                         kAddChild, kAddChild, kDropChild, kDropFamily, kCompact, kRead});
      const std::int64_t parent = kLastingParents + chance_.Below(2);
      LakeCall& call =
          calls_.emplace_back(std::ssize(calls_), deed, parent, chance_.Below(3), acknowledged_);
      report_.transcript += std::format("#{} deed {}, parent {}, child {}\n", call.number,
                                        std::to_underlying(deed), parent, call.child);
      machine_.StartCall(fate);
      try {
        call.Perform(*lake);
      } catch (const Error& error) {
        call.error = error;
      }
      call.was_killed = fate.is_dead;
      call.may_fail = fate.met_fault;
      call.had_rival = fate.had_rival;
      if (call.was_killed) {
        call.answer.reset();
      } else if (call.answer) {
        acknowledged_ = std::max(acknowledged_, call.answer->version);
      }
      Record(call);
    }
  }

  void Record(const LakeCall& call) {
    report_.transcript += std::format("  #{} {}\n", call.number,
                                      call.was_killed ? "was killed"
                                      : call.error    ? call.error->what()
                                                      : "is done");
    ++report_.counts["calls"];
    if (IsInDoubt(call)) {
      ++report_.counts["calls in doubt"];
    } else if (call.error) {
      ++report_.counts[call.error->is_conflict()                   ? "conflicts"
                       : call.error->code() == kConstraintViolated ? "broken keys"
                                                                   : "failures"];
    } else if (call.answer && !call.answer->tables.empty()) {
      ++report_.counts["commits"];
    }
  }

  static bool IsInDoubt(const LakeCall& call) {
    return call.was_killed || (call.error && call.error->code() == kCommitStateUnknown);
  }

  void Audit() {
    const Catalog lake = machine_.OpenCatalog(nullptr);
    const LakeVersion checked = versions_.rbegin()->first;
    if (lake.Latest().version() < std::max(checked, acknowledged_))
      throw Violation("a lake version was acknowledged, and is lost");
    for (const Json& event :
         Internals::LakeOf(lake)->directory().Read(catalog::Report::kHistory, std::nullopt))
      authors_[event.at("lake_version")] = event.at("user_metadata");
    for (LakeVersion version = checked + 1; version <= lake.Latest().version(); ++version)
      CheckVersion(lake.AtVersion(version),
                   calls_.at(std::stoul(authors_.at(version).get<std::string>())));
    for (; calls_checked_ < calls_.size(); ++calls_checked_) CheckOutcome(calls_[calls_checked_]);
    for (const char* name : {"parents", "children"}) {
      for (const Problem& problem : lake.Open(name).Verify({.read_data = false}).problems)
        throw Violation(std::format("verify finds {}: {}", problem.location, problem.message));
    }
  }

  void CheckVersion(const LakeSnapshot& lake, const LakeCall& author) {
    const LakeRows rows = LakeRows::At(lake);
    author.Require(rows.Flaw().empty(),
                   std::format("left {} at lake version {}", rows.Flaw(), lake.version()));
    author.Require(rows == author.Applied(versions_.rbegin()->second.rows), "left the wrong rows");
    author.Require(!std::ranges::contains(versions_ | std::views::values, &author, &Stood::author),
                   "was committed twice");
    author.Require(!author.error || IsInDoubt(author), "said that it committed nothing, but did");
    versions_[lake.version()] = {rows, &author};
  }

  void CheckOutcome(const LakeCall& call) const {
    if (call.answer) {
      const Stood& stood = versions_.at(call.answer->version);
      call.Require(call.answer->version >= call.acknowledged, "saw a stale version");
      call.Require(call.answer->tables.empty()
                       ? call.read.value_or(call.Applied(stood.rows)) == stood.rows
                       : stood.author == &call,
                   "gave an answer that does not fit its lake version");
    }
    if (!call.error || call.was_killed) return;
    const ErrorCode code = call.error->code();
    const bool breaks_key = std::any_of(
        versions_.find(call.acknowledged), versions_.end(),
        [&](const auto& each) { return !call.Applied(each.second.rows).Flaw().empty(); });
    call.Require((call.error->is_conflict() && call.had_rival) ||
                     (code == kConstraintViolated && breaks_key) ||
                     ((code == kStorageFailure || code == kCommitStateUnknown) && call.may_fail),
                 std::format("failed without cause: {}", call.error->what()));
  }

  struct Stood {
    LakeRows rows;
    const LakeCall* author = nullptr;
  };

  Chance chance_;
  Machine machine_;
  std::deque<LakeCall> calls_;
  std::size_t calls_checked_ = 0;
  std::map<LakeVersion, Json> authors_;
  std::map<LakeVersion, Stood> versions_;
  LakeVersion acknowledged_ = 0;
  Report report_;
};

}  // namespace

Report SimulateLake(std::uint64_t seed, Sabotage sabotage) {
  return LakeWorld(seed, sabotage).Run();
}

}  // namespace fluvial::simulation
