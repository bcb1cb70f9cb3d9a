#include "sql_script.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "fluvial/error.h"

namespace fluvial::cli {
namespace {

constexpr std::size_t kMaxScriptBytes = std::size_t{1} << 30;

void AppendUtf8(char32_t code, std::string& out) {
  constexpr std::array<unsigned, 4> kLeadingBits = {0x00, 0xC0, 0xE0, 0xF0};
  const int more = int{code >= 0x80} + int{code >= 0x800} + int{code >= 0x10000};
  out += static_cast<char>(kLeadingBits[more] | code >> (6 * more));
  for (int i = more - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

/// A lone surrogate becomes bytes that are not UTF-8, which its statement is refused for.
std::string FromUtf16(const std::string& bytes) {
  const std::size_t high = bytes[0] == '\xFE' ? 0 : 1;
  const auto unit = [&](std::size_t at) -> char32_t {
    return static_cast<unsigned char>(bytes[at + high]) << 8 |
           static_cast<unsigned char>(bytes[at + 1 - high]);
  };
  std::string text;
  for (std::size_t at = 2; at < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (code >> 10 == 0xD800 >> 10 && at + 2 < bytes.size() && unit(at + 2) >> 10 == 0xDC00 >> 10) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10) + (unit(at) & 0x3FF);
    }
    AppendUtf8(code, text);
  }
  return text;
}

[[noreturn]] void FailToRead(const std::string& path) {
  throw Error(ErrorCode::kInvalidInput,
              "cannot read the script " + path + ": " + std::strerror(errno) + ".");
}

}  // namespace

std::string ReadScript(const std::string& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> opened(
      path == "-" ? nullptr : std::fopen(path.c_str(), "rb"));
  std::FILE* file = path == "-" ? stdin : opened.get();
  if (file == nullptr) FailToRead(path);
  std::string bytes;
  std::array<char, 1 << 16> buffer{};
  while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file)) {
    if (bytes.append(buffer.data(), count).size() > kMaxScriptBytes)
      throw Error(ErrorCode::kLimitExceeded, "the script " + path + " is over 1 GiB. Split it.");
  }
  if (std::ferror(file) != 0) FailToRead(path);
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return bytes;
  if (bytes.size() % 2 != 0)
    throw Error(ErrorCode::kInvalidInput,
                "the script " + path + " is UTF-16 that ends inside a character. Save it again.");
  return FromUtf16(bytes);
}

}  // namespace fluvial::cli
