#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

namespace fluvial {

/// Time and chance, passed in so that a test can replay them. Threads may share it.
class Environment {
 public:
  virtual ~Environment() = default;

  /// Milliseconds since 1970.
  virtual std::int64_t NowMillis() = 0;
  virtual void Sleep(std::chrono::microseconds duration) = 0;
  virtual std::uint64_t RandomBits() = 0;

  /// A random UUID in its usual text form.
  std::string NewUuid();
};

std::shared_ptr<Environment> SystemEnvironment();

std::string FormatUuid(const std::array<std::uint8_t, 16>& bytes);

/// The operating system's name for the user of this process, or else the user's number.
std::string SystemUserName();

}  // namespace fluvial
