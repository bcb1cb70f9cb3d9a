#include <iostream>
#include <random>

#include "memory_table.h"

namespace fluvial {
namespace {

class DamagedTable : public testing::TestWithParam<bool> {
 protected:
  /// A file's newest contents are `bytes`, or it is gone.
  void RequireRightOrNamed(const std::string& file, const std::optional<std::string>& bytes) {
    const auto disk = table_.disk->Copy();
    disk->Tamper(file, bytes);
    const Table table = table_.Open(disk);
    ++cases_;
    try {
      EXPECT_EQ(Readings(table), right_);
    } catch (const Error& error) {
      ++refusals_;
      EXPECT_THAT(error.code(),
                  testing::AnyOf(kCorruptLog, kChecksumMismatch, kCorruptData, kFileNotFound))
          << error.what();
      EXPECT_THAT(error.what(), HasSubstr(file));
      EXPECT_THAT(ProblemsOf(table), testing::Contains(HasSubstr(file)));
    }
    RequireVacuumKeepsWhatIsNeeded(disk, file);
  }

  void TearDown() override {
    EXPECT_GT(refusals_, 0);
    std::cout << std::format("{} damaged tables, {} refused\n", cases_, refusals_);
  }

  const MemoryTable table_{
      false, {{kVectors, "true"}, {"delta.checkpointPolicy", GetParam() ? "v2" : "classic"}}};
  const std::map<std::string, std::string> files_ = table_.disk->Contents();

 private:
  static std::vector<Texts> Readings(const Table& table) {
    const Snapshot snapshot = table.Latest();
    return {FactsOf(snapshot), SortedTexts(snapshot.Scan({.filter = "id = 9 OR v = 70"})),
            SortedTexts(snapshot.Scan({.columns = Texts{"p"}, .filter = "p > 'a'"}))};
  }

  /// Putting the damaged file back must bring back the whole table.
  void RequireVacuumKeepsWhatIsNeeded(const std::shared_ptr<MemoryStore>& disk,
                                      const std::string& damaged) const {
    if (!damaged.contains("_delta_log")) return;
    try {
      for (const std::string& file :
           table_.Open(disk)
               .Vacuum({.retention = std::chrono::milliseconds(0), .force = true})
               .files)
        EXPECT_THAT(unneeded_, testing::Contains(file));
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr(damaged));
    }
  }

  Texts UnneededFiles() const {
    table_.clock->shift_millis += kHourMillis;
    return table_.Open(table_.disk)
        .Vacuum({.retention = std::chrono::milliseconds(0), .force = true})
        .files;
  }

  const std::vector<Texts> right_ = Readings(table_.Open(table_.disk));
  const Texts unneeded_ = UnneededFiles();
  int cases_ = 0;
  int refusals_ = 0;
};

TEST_P(DamagedTable, AMissingFileGivesTheRightRowsOrIsNamed) {
  for (const auto& [file, bytes] : files_) {
    SCOPED_TRACE(file);
    RequireRightOrNamed(file, std::nullopt);
  }
}

TEST_P(DamagedTable, AFileCutShortGivesTheRightRowsOrIsNamed) {
  for (const auto& [file, bytes] : files_) {
    std::set<std::size_t> sizes = {0, 1, bytes.size() / 2, bytes.size() - 2, bytes.size() - 1};
    for (std::size_t size = 1; size < bytes.size() && file.ends_with(".json"); ++size) {
      if (bytes[size] == '\n') sizes.insert({size, size + 1});
    }
    for (const std::size_t size : sizes) {
      SCOPED_TRACE(std::format("{} cut to {} bytes", file, size));
      RequireRightOrNamed(file, bytes.substr(0, size));
    }
  }
}

TEST_P(DamagedTable, AGarbledFileGivesTheRightRowsOrIsNamed) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same on every run.
  for (const auto& [file, bytes] : files_) {
    for (int round = 0; round < 8; ++round) {
      std::string garbled = bytes;
      const std::size_t start = random() % bytes.size();
      SCOPED_TRACE(std::format("{} garbled from byte {}", file, start));
      for (char& byte : std::span(garbled).subspan(start).first(
               std::min<std::size_t>(bytes.size() - start, 1 << round)))
        byte = static_cast<char>(round % 2 == 0 ? random() : 0);
      RequireRightOrNamed(file, garbled);
    }
  }
}

TEST_P(DamagedTable, AFlippedBitGivesTheRightRowsOrIsNamed) {
  for (const auto& [file, bytes] : files_) {
    const std::size_t step = IsExhaustive() ? 7 : bytes.size() / 2 | 1;
    for (std::size_t bit = 0; bit < bytes.size() * 8 && !HasFailure(); bit += step) {
      SCOPED_TRACE(std::format("{} with bit {} of byte {} flipped", file, bit % 8, bit / 8));
      std::string flipped = bytes;
      flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
      RequireRightOrNamed(file, flipped);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Checkpoints, DamagedTable, testing::Bool(),
                         [](const auto& is_v2) { return is_v2.param ? "V2" : "Classic"; });

class EditedCommit : public testing::Test {
 protected:
  void Replace(std::string_view before, std::string_view after) {
    table_.disk->Tamper(stem_ + ".json", text_.replace(text_.find(before), before.size(), after));
  }
  Ids IdsWhere(const char* filter) const {
    return SortedIds(table_.Open(table_.disk).Latest().Scan({.filter = filter}));
  }

  const MemoryTable table_{false, {}};
  const std::string stem_ = TableLocation(false) + "/_delta_log/" + VersionPrefix(7);
  std::string text_ = table_.disk->Contents().at(stem_ + ".json");
};

TEST_F(EditedCommit, IsRefusedUntilItsOwnChecksumIsTakenOut) {
  Replace(R"("p":"c")", R"("p":"x")");
  table_.disk->Tamper(stem_ + ".crc", std::nullopt);
  const auto refusal = Fails(kChecksumMismatch, stem_ + ".json", "take the field fluvialChecksum");
  EXPECT_THAT([&] { IdsWhere("p = 'x'"); }, refusal);
  EXPECT_THAT([&] { table_.Open(table_.disk).Vacuum(); }, refusal);
  Replace("fluvialChecksum", "wasChecksum");
  EXPECT_THAT(IdsWhere("p = 'x'"), ElementsAre(9));
}

TEST_F(EditedCommit, MayHaveItsLineEndsConverted) {
  while (text_.contains("}\n")) Replace("}\n", "}\r\n");
  EXPECT_THAT(IdsWhere("p = 'c'"), ElementsAre(9));
}

}  // namespace
}  // namespace fluvial
