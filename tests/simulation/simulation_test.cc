#include "simulation.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include <gmock/gmock.h>

namespace fluvial::simulation {
namespace {

std::uint64_t NumberInEnvironment(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

std::atomic<std::uint64_t> running_seed = 0;

void NameSeedAndDie(int signal) {
  std::array<char, 64> line{};
  const char* end = std::format_to(line.data(), "crashed at seed {}\n", running_seed.load());
  std::ignore = write(STDERR_FILENO, line.data(), end - line.data());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

struct Subject {
  const char* name;
  Report (*simulate)(std::uint64_t seed, Sabotage sabotage);
  std::uint64_t usual_seeds;
};

class Histories : public testing::TestWithParam<Subject> {
 protected:
  static Report Lived(std::uint64_t seed) { return GetParam().simulate(seed, Sabotage::kNone); }
};

INSTANTIATE_TEST_SUITE_P(Simulation, Histories,
                         testing::Values(Subject{"ByPath", Simulate, 200},
                                         Subject{"Managed", SimulateManaged, 60},
                                         Subject{"Lake", SimulateLake, 100}),
                         [](const auto& each) { return each.param.name; });

TEST_P(Histories, EveryHistoryIsLegal) {
  for (const int signal : {SIGSEGV, SIGABRT}) std::signal(signal, NameSeedAndDie);
  const std::uint64_t first = NumberInEnvironment("FLUVIAL_TEST_FIRST_SEED", 0);
  const std::uint64_t seeds = NumberInEnvironment("FLUVIAL_TEST_SEEDS", GetParam().usual_seeds);
  std::map<std::string, std::int64_t> counts;
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    running_seed = seed;
    const Report report = Lived(seed);
    EXPECT_FALSE(report.violation)
        << report.violation.value_or("") << "\nReplay it with FLUVIAL_TEST_FIRST_SEED=" << seed
        << " FLUVIAL_TEST_SEEDS=1\n"
        << report.transcript;
    for (const auto& [event, count] : report.counts) counts[event] += count;
  }
  std::cout << std::format("{} histories: {}\n", seeds, counts);
}

TEST_P(Histories, ASeedGivesOneHistoryAndTheyHaveAllKindsOfTrouble) {
  std::set<std::string> events;
  for (std::uint64_t seed = 0;
       seed < NumberInEnvironment("FLUVIAL_TEST_SEEDS", GetParam().usual_seeds / 5); ++seed) {
    const Report report = Lived(seed);
    ASSERT_EQ(Lived(seed).transcript, report.transcript) << seed;
    events.insert_range(report.counts | std::views::keys);
  }
  EXPECT_THAT(events, testing::IsSupersetOf(
                          {"commits", "conflicts", "failures", "calls in doubt", "power cuts"}));
}

/// Whether some history is sound as it is, and with the sabotage illegal for such a reason.
bool IsCaught(Sabotage sabotage, const char* reason,
              decltype(Subject::simulate) simulate = Simulate) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const std::string violation = simulate(seed, sabotage).violation.value_or("");
    if (testing::Value(violation, testing::ContainsRegex(reason)) &&
        !simulate(seed, Sabotage::kNone).violation) {
      std::cout << std::format("seed {}: {}\n", seed, violation);
      return true;
    }
  }
  return false;
}

TEST(Simulation, CatchesAMissingConflictCheck) {
  EXPECT_TRUE(IsCaught(Sabotage::kConflictCheck, "wrong rows"));
}

TEST(Simulation, CatchesAMissingSyncOfFolders) {
  EXPECT_TRUE(IsCaught(Sabotage::kFolderSync, "missing|no such file"));
}

TEST(Simulation, CatchesAMissingSyncOfCommits) {
  EXPECT_TRUE(IsCaught(Sabotage::kCommitSync, "was acknowledged, and is lost"));
}

TEST(Simulation, CatchesAMissingLostReplyCheck) {
  EXPECT_TRUE(IsCaught(Sabotage::kLostReplyCheck, "committed twice|committed nothing, but did"));
}

TEST(Simulation, CatchesAMissingConflictCheckAcrossTables) {
  EXPECT_TRUE(IsCaught(Sabotage::kConflictCheck, "wrong total|wrong rows", SimulateLake));
}

TEST(Simulation, CatchesACatalogThatHidesALostReply) {
  EXPECT_TRUE(IsCaught(Sabotage::kLostReplyCheck, "committed nothing, but did|no such file|missing",
                       SimulateLake));
}

TEST(Simulation, CatchesAMissingCheckOfChildren) {
  EXPECT_TRUE(IsCaught(Sabotage::kChildCheck, "an orphan", SimulateLake));
}

}  // namespace
}  // namespace fluvial::simulation
