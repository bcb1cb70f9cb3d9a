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

TEST(Simulation, EveryHistoryIsLegal) {
  for (const int signal : {SIGSEGV, SIGABRT}) std::signal(signal, NameSeedAndDie);
  const std::uint64_t first = NumberInEnvironment("FLUVIAL_TEST_FIRST_SEED", 0);
  const std::uint64_t seeds = NumberInEnvironment("FLUVIAL_TEST_SEEDS", 300);
  std::map<std::string, std::int64_t> counts;
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    running_seed = seed;
    const Report report = Simulate(seed);
    EXPECT_FALSE(report.violation)
        << report.violation.value_or("") << "\nReplay it with FLUVIAL_TEST_FIRST_SEED=" << seed
        << " FLUVIAL_TEST_SEEDS=1\n"
        << report.transcript;
    for (const auto& [event, count] : report.counts) counts[event] += count;
  }
  std::cout << std::format("{} histories: {}\n", seeds, counts);
}

TEST(Simulation, ASeedGivesOneHistoryAndTheyHaveAllKindsOfTrouble) {
  std::set<std::string> events;
  for (std::uint64_t seed = 0; seed < NumberInEnvironment("FLUVIAL_TEST_SEEDS", 40); ++seed) {
    const Report report = Simulate(seed);
    ASSERT_EQ(Simulate(seed).transcript, report.transcript) << seed;
    events.insert_range(report.counts | std::views::keys);
  }
  EXPECT_THAT(events, testing::IsSupersetOf(
                          {"commits", "conflicts", "failures", "calls in doubt", "power cuts"}));
}

/// What is wrong with the first history that is sound as it is, and illegal with the sabotage.
std::string FirstViolation(Sabotage sabotage) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    if (const auto violation = Simulate(seed, sabotage).violation;
        violation && !Simulate(seed).violation) {
      std::cout << std::format("seed {}: {}\n", seed, *violation);
      return *violation;
    }
  }
  return "nothing";
}

TEST(Simulation, CatchesAMissingConflictCheck) {
  EXPECT_THAT(FirstViolation(Sabotage::kConflictCheck), testing::HasSubstr("wrong rows"));
}

TEST(Simulation, CatchesAMissingSync) {
  EXPECT_THAT(FirstViolation(Sabotage::kSync), testing::ContainsRegex("missing|no such file"));
}

TEST(Simulation, CatchesAMissingLostReplyCheck) {
  EXPECT_THAT(FirstViolation(Sabotage::kLostReplyCheck),
              testing::ContainsRegex("committed twice|committed nothing, but did"));
}

}  // namespace
}  // namespace fluvial::simulation
