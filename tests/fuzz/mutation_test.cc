#include <gmock/gmock.h>

#include "simulation/chance.h"
#include "targets.h"

namespace fluvial::fuzz {
namespace {

/// With a byte changed, a piece dropped, or a piece of another seed put in.
std::string Mutated(std::string input, const std::string& other, simulation::Chance& chance) {
  const auto place = static_cast<std::size_t>(chance.Below(std::ssize(input) + 1));
  if (chance.OneIn(3)) return input.replace(place, 1, 1, static_cast<char>(chance.Bits()));
  if (chance.OneIn(2)) return input.erase(place, chance.Below(8));
  const std::int64_t from = chance.Below(std::ssize(other));
  return input.insert(place, other, from, chance.Below(16));
}

/// What libFuzzer does at length, blindly and briefly.
class Mutation : public testing::TestWithParam<Target> {};

TEST_P(Mutation, SeedsAreAcceptedAndTheirMutantsBreakNoRule) {
  const std::vector<std::string> seeds = GetParam().seeds();
  for (const std::string& seed : seeds) EXPECT_NO_THROW(GetParam().parse(seed)) << seed;
  simulation::Chance chance(0);
  const auto any_seed = [&] { return seeds[chance.Below(std::ssize(seeds))]; };
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string input = any_seed();
    for (int changes = 0; changes <= round % 3; ++changes)
      input = Mutated(input, any_seed(), chance);
    ASSERT_NO_THROW(refused += GetParam().Run(input) ? 0 : 1) << testing::PrintToString(input);
  }
  EXPECT_GT(refused, 0);
}

INSTANTIATE_TEST_SUITE_P(EveryParser, Mutation, testing::ValuesIn(Targets()),
                         [](const auto& target) { return target.param.name; });

}  // namespace
}  // namespace fluvial::fuzz
