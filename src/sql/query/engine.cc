#include "sql/query/engine.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "base/error.h"
#include "sql/query/connection.h"
#include "sql/query/variant_functions.h"

namespace fluvial::sql {
namespace {

/// With less, DuckDB cannot even read a CSV file.
constexpr std::int64_t kMinEngineMemoryBytes = 64 << 20;

/// A child that was forked while DuckDB was being loaded or started would wait for ever for that.
std::unique_lock<std::mutex> HoldOffForks() {
  static std::mutex mutex;
  static const int registered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  std::ignore = registered;
  return std::unique_lock(mutex);
}

}  // namespace

Engine::SpillFolder::SpillFolder() {
  std::error_code error;
  path_ = std::filesystem::temp_directory_path(error) / "fluvial-sql-XXXXXX";
  if (error || mkdtemp(path_.data()) == nullptr) path_.clear();
}

Engine::SpillFolder::~SpillFolder() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

Engine::Engine(const Resources& resources, bool is_confined) {
  const auto no_fork = HoldOffForks();
  const duck::Calls& api = duck::Api();
  duck::Owned<duck::Config, &duck::Calls::destroy_config> config;
  duck::Require(api.create_config(config.out()), "start");
  const auto set = [&](const char* name, const std::string& value) {
    duck::Require(api.set_config(config.get(), name, value.c_str()), "take a setting");
  };
  set("autoinstall_known_extensions", "false");
  set("autoload_known_extensions", "false");
  set("allow_persistent_secrets", "false");
  // It tells a changed file by its time, which may be too coarse.
  set("enable_external_file_cache", "false");
  set("threads", std::to_string(resources.threads));
  set("memory_limit",
      std::format("{}B", std::max(resources.memory_budget_bytes, kMinEngineMemoryBytes)));
  set("temp_directory", spill_folder_.path());

  char* problem = nullptr;
  if (api.open_ext(nullptr, database_.out(), config.get(), &problem) != duck::State::kSuccess) {
    const std::string text = problem != nullptr ? problem : "it gives no reason";
    api.free(problem);
    Fail(ErrorCode::kQueryFailed, "DuckDB cannot start: {}", text);
  }
  idle_connection_ = Connect();
  scans_.Install(idle_connection(), resources.threads);
  InstallVariantFunctions(idle_connection());
  // Only as a statement does it leave the spill folder open.
  if (is_confined) Connection(*this, {}).Run("SET enable_external_access = false");
}

duck::OwnedConnection Engine::Connect() const {
  duck::OwnedConnection connection;
  duck::Require(duck::Api().connect(database_.get(), connection.out()), "connect");
  return connection;
}

}  // namespace fluvial::sql
