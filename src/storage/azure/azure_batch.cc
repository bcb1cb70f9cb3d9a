#include "storage/azure/azure_batch.h"

#include <ranges>
#include <set>

#include "base/text.h"
#include "base/uri.h"

namespace fluvial {

std::string BatchOfDeletes(std::span<const std::string> keys, const AzureSigner& signer,
                           std::string_view boundary) {
  std::string body;
  for (const auto& [index, key] : std::views::enumerate(keys)) {
    const HttpRequest request = signer.Sign({.method = "DELETE", .key = key});
    body += std::format(
        "--{}\r\nContent-Type: application/http\r\nContent-Transfer-Encoding: binary\r\n"
        "Content-ID: {}\r\n\r\nDELETE /{} HTTP/1.1\r\n",
        boundary, index, SplitUri(request.url).path);
    for (const auto& [name, value] : request.headers)
      body += std::format("{}: {}\r\n", name == "authorization" ? "Authorization" : name, value);
    body += "Content-Length: 0\r\n\r\n";
  }
  return body + std::format("--{}--\r\n", boundary);
}

std::vector<std::string> KeysLeftByBatch(std::span<const std::string> keys,
                                         std::string_view answer) {
  constexpr std::string_view kId = "Content-ID:";
  std::set<std::size_t> gone;
  std::optional<std::size_t> index;
  for (const auto part : std::views::split(answer, '\n')) {
    const std::string_view line = Trim(std::string_view(part));
    if (line.starts_with("--")) index.reset();
    if (line.starts_with(kId)) index = ParseNumber<std::size_t>(Trim(line.substr(kId.size())));
    if (index && (line.starts_with("HTTP/1.1 202") || line == "x-ms-error-code: BlobNotFound"))
      gone.insert(*index);
  }
  std::vector<std::string> left;
  for (const auto& [position, key] : std::views::enumerate(keys)) {
    if (!gone.contains(position)) left.push_back(key);
  }
  return left;
}

}  // namespace fluvial
