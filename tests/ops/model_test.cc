#include <cstdlib>
#include <random>

#include "base/text.h"
#include "ops_fixture.h"

namespace fluvial {
namespace {

using Cell = std::optional<std::int64_t>;

struct ModelRow {
  std::optional<std::string> p;
  /// By the column's number. Absent is null.
  std::map<int, Cell> cells;
  /// Known once it has been read.
  std::optional<std::int64_t> row_id;

  Cell At(int column) const { return cells.contains(column) ? cells.at(column) : Cell(); }
};

/// One version of a table whose columns are `id`, `p` and some longs.
struct Model {
  /// Names by number. No number is used twice, though a name may be.
  std::map<int, std::string> columns;
  std::map<std::int64_t, ModelRow> rows;
  bool is_mapped = false;
  std::int64_t millis = 0;

  Texts Names() const {
    Texts names = {"id", "p"};
    names.append_range(columns | std::views::values);
    return names;
  }

  Texts Lines(const std::map<int, std::string>& shown) const {
    Texts lines;
    for (auto [id, row] : rows) {
      std::string line = std::format("{}|{}", id, row.p.value_or("null"));
      for (const int column : shown | std::views::keys)
        line += "|" + (row.cells[column] ? std::to_string(row.cells[column].value()) : "null");
      lines.push_back(line);
    }
    std::ranges::sort(lines);
    return lines;
  }
};

struct Condition {
  std::string sql;
  std::function<bool(std::int64_t id, const ModelRow& row)> holds;
};

/// Does random things to a table and to a model of it. The seed's bits choose the features.
class RandomHistory : public OpsTest, public testing::WithParamInterface<int> {
 protected:
  static constexpr int kSteps = 30;
  static constexpr std::int64_t kIds = 60;

  bool Has(int bit) const { return ((GetParam() >> bit) & 1) != 0; }
  int Below(std::int64_t bound) { return static_cast<int>(random_() % bound); }

  template <typename Map>
  Map::value_type AnyOf(const Map& map) {
    return *std::next(map.begin(), Below(std::ssize(map)));
  }

  Condition RandomCondition() {
    const int bound = Below(kIds);
    const auto [column, name] = AnyOf(now_.columns);
    switch (Below(5)) {
      case 0:
        return {std::format("id BETWEEN {} AND {}", bound, bound + 15),
                [=](auto id, const auto&) { return id >= bound && id <= bound + 15; }};
      case 1:
        return {std::format("id % 4 = {}", bound % 4),
                [=](auto id, const auto&) { return id % 4 == bound % 4; }};
      case 2:
        return {"p <> 'a'", [](auto, const auto& row) { return row.p && row.p != "a"; }};
      case 3:
        return {std::format("{} IS NULL AND p = 'a'", name),
                [=](auto, const auto& row) { return !row.At(column) && row.p == "a"; }};
      default:
        return {std::format("NOT {} < {}", name, bound),
                [=](auto, const auto& row) { return row.At(column) >= bound; }};
    }
  }

  std::map<std::int64_t, ModelRow> RandomRows(
      const std::function<bool(std::int64_t, const ModelRow&)>& is_allowed) {
    std::map<std::int64_t, ModelRow> rows;
    for (int tries = Below(25); tries > 0; --tries) {
      ModelRow row;
      if (Below(4) > 0) row.p = Texts{"a", "b", "c/d"}[Below(3)];
      for (const int column : now_.columns | std::views::keys)
        row.cells[column] = Below(4) == 0 ? Cell() : Below(kIds);
      if (const int id = Below(kIds); is_allowed(id, row)) rows[id] = row;
    }
    return rows;
  }

  Stream StreamOf(const std::map<std::int64_t, ModelRow>& rows) const {
    std::string columns = "id BIGINT, p STRING";
    for (const std::string& name : now_.columns | std::views::values)
      columns += ", " + name + " BIGINT";
    Json json = Json::array();
    for (const auto& [id, row] : rows) {
      Json& values = json.emplace_back(Json::array({id, row.p ? Json(*row.p) : Json()}));
      for (const Cell& cell : row.cells | std::views::values)
        values.push_back(cell ? Json(*cell) : Json());
    }
    return RowsOf(columns, json.dump());
  }

  void EraseWhere(const Condition& condition) {
    std::erase_if(now_.rows,
                  [&](const auto& entry) { return condition.holds(entry.first, entry.second); });
  }

  void Write(Transaction& work) {
    const int kind = Below(8);
    const Condition scope =
        kind < 2 ? RandomCondition() : Condition{"", [](auto, const auto&) { return true; }};
    if (kind <= 2) EraseWhere(scope);
    auto rows = RandomRows([&](std::int64_t id, const ModelRow& row) {
      return !now_.rows.contains(id) && scope.holds(id, row);
    });
    work.Write(StreamOf(rows), kind < 2    ? ReplaceWhere(scope.sql)
                               : kind == 2 ? kOverwrite
                                           : WriteOptions());
    now_.rows.merge(rows);
  }

  void Update(Transaction& work) {
    const Condition condition = RandomCondition();
    const auto [column, name] = AnyOf(now_.columns);
    const bool moves = Below(3) == 0;
    work.Update({{moves ? Assignment{"p", "nullif('b', p)"} : Assignment{name, name + " + id"}},
                 condition.sql});
    for (auto& [id, row] : now_.rows) {
      if (!condition.holds(id, row)) continue;
      if (moves) row.p = row.p == "b" ? std::nullopt : std::optional("b");
      if (Cell& cell = row.cells[column]; !moves && cell) *cell += id;
    }
  }

  void Merge(Transaction& work) {
    const auto source = RandomRows([](auto, const auto&) { return true; });
    const Condition unmatched = RandomCondition();
    const int clauses = 1 + Below(15);
    const auto has = [&](int bit) { return ((clauses >> bit) & 1) != 0; };
    MergeOptions options{"target.id = source.id"};
    if (has(0))
      options.clauses.push_back({MergeWhen::kMatched, MergeAction::kDelete, "source.p = target.p"});
    if (has(1)) options.clauses.push_back({MergeWhen::kMatched, MergeAction::kUpdate});
    if (has(2)) options.clauses.push_back({MergeWhen::kNotMatched, MergeAction::kInsert});
    if (has(3))
      options.clauses.push_back(
          {MergeWhen::kNotMatchedBySource, MergeAction::kDelete, unmatched.sql});
    work.Merge(StreamOf(source), options);
    if (has(3))
      EraseWhere({"", [&](auto id, const auto& row) {
                    return !source.contains(id) && unmatched.holds(id, row);
                  }});
    for (const auto& [id, row] : source) {
      const auto old = now_.rows.find(id);
      if (old == now_.rows.end()) {
        if (has(2)) now_.rows[id] = row;
      } else if (has(0) && row.p && row.p == old->second.p) {
        now_.rows.erase(old);
      } else if (has(1)) {
        old->second = {row.p, row.cells, old->second.row_id};
      }
    }
  }

  void ChangeRows(Transaction& work) {
    const int kind = Below(8);
    if (kind < 3) return Write(work);
    if (kind < 5) return Merge(work);
    if (kind < 7) return Update(work);
    const Condition condition = RandomCondition();
    work.Delete({condition.sql});
    EraseWhere(condition);
  }

  void Alter() {
    const auto [column, name] = AnyOf(now_.columns);
    const int fresh = ++last_column_;
    const int kind = Below(5);
    if (kind == 0) {
      const bool has_vectors = table_.Latest().properties().contains(kVectors) &&
                               table_.Latest().properties().at(kVectors) == "true";
      if (has_vectors && Below(2) == 0) {
        table_.DropFeature({"deletionVectors"});
      } else {
        Set(kVectors, has_vectors ? "false" : "true");
      }
    } else if (kind == 1 || now_.columns.size() == 1) {
      const bool reuses_name =
          now_.is_mapped && !std::ranges::contains(now_.Names(), dropped_name_);
      now_.columns[fresh] = reuses_name ? dropped_name_ : std::format("c{}", fresh);
      table_.Alter(alter::AddColumns{{{{now_.columns[fresh], "BIGINT"}}}});
    } else if (!now_.is_mapped) {
      Set(kMapping, "name");
      now_.is_mapped = true;
    } else if (kind == 2) {
      now_.columns[column] = std::format("c{}", fresh);
      table_.Alter(alter::RenameColumn{name, now_.columns[column]});
    } else {
      table_.Alter(alter::DropColumns{{dropped_name_ = name}});
      now_.columns.erase(column);
    }
  }

  void Vacuum() {
    const std::int64_t retention = Below(8) * kHourMillis + kHourMillis / 2;
    table_.Vacuum(
        {.dry_run = false, .retention = std::chrono::milliseconds(retention), .force = true});
    while (oldest_ + 1 < std::ssize(versions_) &&
           versions_[oldest_ + 1].millis < environment_->NowMillis() - retention)
      ++oldest_;
  }

  void Step() {
    const int kind = Below(20);
    if (kind < 11) {
      Transaction work = Open().Begin();
      for (int count = kind < 2 ? 3 : 1; count > 0; --count) ChangeRows(work);
      std::move(work).Commit();
    } else if (kind < 14) {
      Alter();
    } else if (kind < 16) {
      table_.Optimize(
          {.zorder_by = kind == 14 ? Texts{"id", AnyOf(now_.columns).second} : Texts()});
    } else if (kind == 16) {
      const Version version = oldest_ + Below(std::ssize(versions_) - oldest_);
      table_.Restore({version});
      now_ = versions_[version];
    } else if (kind == 17) {
      table_.Purge();
    } else if (kind == 18) {
      table_.Checkpoint();
    } else {
      Vacuum();
    }
  }

  void Record() {
    const Snapshot latest = Open().Latest();
    ASSERT_EQ(SortedTexts(latest.Scan()), now_.Lines(now_.columns));
    if (Has(3)) {
      std::set<std::int64_t> seen;
      for (const auto [id, row_id] : RowIdsOf(latest)) {
        ASSERT_EQ(now_.rows.at(id).row_id.value_or(row_id), row_id) << id;
        ASSERT_TRUE(seen.insert(row_id).second);
        now_.rows.at(id).row_id = row_id;
      }
    }
    now_.millis = environment_->NowMillis();
    versions_.resize(latest.version() + 1, now_);
  }

  /// A column that a restore brings back gets its values without any change row.
  void ExpectFeedToRebuild(Version version) const {
    std::map<int, std::string> shared = versions_[version].columns;
    const Model before = version == 0 ? Model{shared} : versions_[version - 1];
    std::erase_if(shared,
                  [&](const auto& column) { return !before.columns.contains(column.first); });
    const BatchPtr feed = Collect(Open().Changes({version, version}));
    std::vector<int> shown = {0, 1};
    for (const std::string& name : shared | std::views::values)
      shown.push_back(feed->schema()->GetFieldIndex(name));
    const Texts types = ColumnTexts(Internals::MakeStream(feed), "_change_type");
    Texts gained = before.Lines(shared);
    Texts lost = versions_[version].Lines(shared);
    for (std::size_t i = 0; const std::string& line :
                            RowTexts(Internals::MakeStream(Unwrap(feed->SelectColumns(shown))))) {
      (types[i] == "insert" || types[i] == "update_postimage" ? gained : lost).push_back(line);
      ++i;
    }
    std::ranges::sort(gained);
    std::ranges::sort(lost);
    EXPECT_EQ(gained, lost);
  }

  /// As a restore to the other side of switching column mapping on may be.
  bool IsRefusedForItsMapping(Version version) const {
    try {
      if (versions_[version].is_mapped != versions_[version - 1].is_mapped)
        Open().Changes({version, version});
      return false;
    } catch (const Error& error) {
      return error.code() == kChangesUnavailable &&
             Actions(version, "commitInfo")[0]["operation"] == "RESTORE";
    }
  }

  std::mt19937_64 random_{static_cast<std::uint64_t>(GetParam())};
  Model now_{.columns = {{0, "c0"}}, .is_mapped = Has(1)};
  std::vector<Model> versions_;
  Version oldest_ = 0;
  int last_column_ = 0;
  std::string dropped_name_ = "c0";
};

/// More, for a longer search, with FLUVIAL_TEST_SEEDS.
int SeedCount() noexcept {
  const char* asked = std::getenv("FLUVIAL_TEST_SEEDS");
  return ParseNumber<int>(asked != nullptr ? asked : "").value_or(48);
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomHistory, testing::Range(0, SeedCount()));

TEST_P(RandomHistory, AgreesWithAModelAtEveryRetainedVersionAndSoDoesItsFeed) {
  if (Has(5)) MakeRemote();
  // Files age by the test's clock.
  store_->after = [this](const Request& request) {
    if (request.Is("close")) SetFileMillis(OnDisk(request.location), environment_->NowMillis());
  };
  const auto flag = [this](int bit) { return Has(bit) ? "true" : "false"; };
  table_.Write(StreamOf({}), {.partition_by = Has(2) ? Texts{"p"} : Texts(),
                              .properties = {{kFeed, "true"},
                                             {kVectors, flag(0)},
                                             {kMapping, Has(1) ? Has(4) ? "id" : "name" : "none"},
                                             {kTracking, flag(3)},
                                             {"delta.checkpointPolicy", Has(4) ? "v2" : "classic"},
                                             {"delta.enableInCommitTimestamps", flag(4)}}});
  Record();
  for (int step = 0; step < kSteps; ++step) {
    SCOPED_TRACE(std::format("step {}", step));
    environment_->shift_millis += kHourMillis;
    Step();
    ASSERT_NO_FATAL_FAILURE(Record());
  }
  for (Version version = oldest_; version < std::ssize(versions_); ++version) {
    SCOPED_TRACE(std::format("version {}", version));
    const Model& model = versions_[version];
    EXPECT_EQ(SortedTexts(Open().AtVersion(version).Scan({.columns = model.Names()})),
              model.Lines(model.columns));
    if (version > 0 && (version == oldest_ || IsRefusedForItsMapping(version))) continue;
    ExpectFeedToRebuild(version);
  }
  EXPECT_THAT(Open().Verify().problems, IsEmpty());
}

}  // namespace
}  // namespace fluvial
