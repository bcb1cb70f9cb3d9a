#include "server/access/table_paths.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "base/uri.h"
#include "server/http/failures.h"
#include "storage/forwarding_store.h"

namespace fluvial::server {
namespace {

constexpr std::size_t kMaxTablePathBytes = 2048;
constexpr std::string_view kChangeDataFolder = "_change_data/";

[[noreturn]] void ForbidOutside(std::string_view path) {
  Forbid("{} is no plain path inside the table's folder. Give one such as part-0.parquet.",
         Quoted(path));
}

bool HasNameThat(std::string_view path, bool (*holds)(std::string_view)) {
  return std::ranges::any_of(std::views::split(path, '/'),
                             [&](const auto& name) { return holds(std::string_view(name)); });
}

/// Azure, as Windows does, takes a backslash for a slash, and drops dots from a name's end.
bool IsPlainPath(std::string_view path) {
  const auto is_barred = [](unsigned char c) { return c < ' ' || c == 0x7F || c == '\\'; };
  const auto leads_elsewhere = [](std::string_view name) {
    return name.find_first_not_of(". ") == std::string_view::npos;
  };
  return path.size() <= kMaxTablePathBytes && IsValidUtf8(path) &&
         std::ranges::none_of(path, is_barred) && !HasNameThat(path, leads_elsewhere);
}

/// A partition's folder is not, whatever its column is called.
bool IsHiddenPart(std::string_view name) {
  return (name.starts_with('.') || name.starts_with('_')) && !name.contains('=');
}

class ConfinedStore final : public ForwardingStore {
 public:
  ConfinedStore(std::shared_ptr<Store> store, std::string table)
      : ForwardingStore(std::move(store)), table_(std::move(table)) {}

  std::unique_ptr<ReadableFile> Open(const std::string& file,
                                     std::optional<std::int64_t> expected_size) override {
    if (!file.starts_with(table_ + "/")) {
      Fail(ErrorCode::kUnsupportedFeature,
           "the log of {} names a file outside its folder, which a server does not read. Have an "
           "administrator rewrite the table.",
           table_);
    }
    LocationInTable(table_, std::string_view(file).substr(table_.size() + 1));
    return ForwardingStore::Open(file, expected_size);
  }

 private:
  std::string table_;
};

}  // namespace

std::string LocationInTable(const std::string& table, std::string_view path) {
  if (path.empty()) return table;
  if (!IsPlainPath(path)) ForbidOutside(path);
  std::string location = std::format("{}/{}", table, path);
  if (!RealLocation(location).starts_with(RealLocation(table) + "/")) ForbidOutside(path);
  return location;
}

std::string LocationOfDataFile(const std::string& table, std::string_view path) {
  std::string location = LocationInTable(table, path);
  const auto is_of_data = [](std::string_view each) {
    if (each.starts_with(kChangeDataFolder)) each.remove_prefix(kChangeDataFolder.size());
    return !each.empty() && !HasNameThat(each, IsHiddenPart);
  };
  // A link inside the table may lead to its log.
  if (is_of_data(path) &&
      is_of_data(std::string_view(RealLocation(location)).substr(RealLocation(table).size() + 1)))
    return location;
  Forbid("{} is no place for a data file, and only the server writes the log. Give another path.",
         Quoted(path));
}

std::string LocationOfLoggedFile(const std::string& table, std::string_view escaped_path) {
  const std::string path = PercentDecode(escaped_path);
  // Readers take these for a URI's scheme, query or fragment, some even after decoding.
  const std::string_view first = std::string_view(path).substr(0, path.find_first_of("/="));
  if (first.contains(':') || escaped_path.find_first_of("?#") != std::string_view::npos)
    ForbidOutside(escaped_path);
  return LocationOfDataFile(table, path);
}

catalog::Lake::Storage Confined(catalog::Lake::Storage storage) {
  return [storage = std::move(storage)](const std::string& location) {
    TableContext context = storage(location);
    context.store = std::make_shared<ConfinedStore>(context.store, location);
    context.trusts_footers = false;
    return context;
  };
}

}  // namespace fluvial::server
