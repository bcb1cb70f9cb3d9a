#include "base/environment.h"

#include <pwd.h>
#include <sys/random.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <thread>

#include "base/error.h"

namespace fluvial {
namespace {

class System final : public Environment {
 public:
  std::int64_t NowMillis() override {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::floor<std::chrono::milliseconds>(now).count();
  }

  void Sleep(std::chrono::microseconds duration) override { std::this_thread::sleep_for(duration); }

  // A generator of our own would repeat itself in forked processes, and so would file names.
  std::uint64_t RandomBits() override {
    std::uint64_t bits = 0;
    if (TEMP_FAILURE_RETRY(getrandom(&bits, sizeof bits, 0)) != sizeof bits) {
      FailWithErrno(errno, "read", "the system's random numbers");
    }
    return bits;
  }
};

}  // namespace

std::string Environment::NewUuid() {
  auto bytes = std::bit_cast<std::array<std::uint8_t, 16>>(std::array{RandomBits(), RandomBits()});
  bytes[6] = (bytes[6] & 0x0F) | 0x40;  // Version 4.
  bytes[8] = (bytes[8] & 0x3F) | 0x80;
  return FormatUuid(bytes);
}

std::shared_ptr<Environment> SystemEnvironment() { return std::make_shared<System>(); }

std::string FormatUuid(const std::array<std::uint8_t, 16>& bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += {kDigits[bytes[i] >> 4], kDigits[bytes[i] & 0x0F]};
  }
  return text;
}

std::string SystemUserName() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  getpwuid_r(geteuid(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(geteuid());
}

}  // namespace fluvial
