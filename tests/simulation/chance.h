#pragma once

#include <cstdint>
#include <string_view>

namespace fluvial::simulation {

/// SplitMix64. Unlike the standard distributions, it gives the same numbers with every library.
class Chance {
 public:
  explicit Chance(std::uint64_t seed) : state_(seed) {}

  std::uint64_t Bits() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }

  std::int64_t Below(std::int64_t end) { return static_cast<std::int64_t>(Bits() % end); }
  /// Never, for 0.
  bool OneIn(std::int64_t count) { return count > 0 && Below(count) == 0; }

  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Below(std::ssize(choices))];
  }

  /// Makes all later numbers depend on the text.
  Chance& Absorb(std::string_view text) {
    for (const char c : text) state_ = (state_ ^ static_cast<unsigned char>(c)) * 0x100000001B3;
    return *this;
  }

 private:
  std::uint64_t state_;
};

}  // namespace fluvial::simulation
