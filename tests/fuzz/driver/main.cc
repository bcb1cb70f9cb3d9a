// libFuzzer's entry points. $FLUVIAL_FUZZ_TARGET names the parser, whose seeds are written to the
// folder that is the last argument. Without it, the names are printed.

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "base/arrow.h"
#include "fuzz/targets.h"

namespace {

fluvial::fuzz::Target chosen;

}  // namespace

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature.
extern "C" __attribute__((visibility("default"))) int LLVMFuzzerInitialize(int* argc,
                                                                           char*** argv) {
  fluvial::InitializeArrow();
  const char* name = std::getenv("FLUVIAL_FUZZ_TARGET");
  for (const fluvial::fuzz::Target& target : fluvial::fuzz::Targets()) {
    if (name == nullptr) std::cout << target.name << '\n';
    if (name != nullptr && std::string_view(name) == target.name) chosen = target;
  }
  if (chosen.name == nullptr) std::exit(name == nullptr ? 0 : 2);
  for (int number = 0; const std::string& seed : chosen.seeds())
    std::ofstream(std::format("{}/seed-{}", (*argv)[*argc - 1], number++), std::ios::binary)
        << seed;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen.Run({reinterpret_cast<const char*>(data), size});
  return 0;
}
