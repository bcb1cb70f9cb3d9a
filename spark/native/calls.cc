#include "calls.h"

#include <map>
#include <mutex>
#include <unordered_map>

#include "api/internals.h"

namespace fluvial::jni {
namespace {

// Neither is ever destroyed, since the JVM's threads run on while the process exits.

std::map<std::string_view, Handler>& Handlers() {
  static auto& handlers = *new std::map<std::string_view, Handler>();
  return handlers;
}

struct Objects {
  struct Entry {
    std::shared_ptr<void> object;
    const std::type_info* type;
  };

  static Objects& Get() {
    static auto& objects = *new Objects();
    return objects;
  }

  std::mutex mutex;
  std::unordered_map<std::int64_t, Entry> entries;
  std::int64_t last_handle = 0;
};

Json CloseHandle(const Json& request) {
  Objects& objects = Objects::Get();
  std::unique_lock lock(objects.mutex);
  const auto closed = objects.entries.extract(request.at("handle").get<std::int64_t>());
  lock.unlock();  // A destructor may wait for threads or delete files.
  return {};
}

Json CountHandles(const Json& /*request*/) {
  Objects& objects = Objects::Get();
  const std::scoped_lock lock(objects.mutex);
  return objects.entries.size();
}

const Calls kHandleCalls{{"handle.close", CloseHandle}, {"handle.count", CountHandles}};

std::string Refusal(ErrorCode code, std::string_view message) {
  return ToText({{"code", std::to_underlying(code)}, {"message", message}});
}

}  // namespace

Calls::Calls(std::initializer_list<std::pair<std::string_view, Handler>> calls) noexcept {
  Handlers().insert(calls.begin(), calls.end());
}

std::string Answer(std::string_view name, std::string_view request) {
  try {
    return AtBoundary([&] {
      Json reply;
      reply["value"] = Handlers().at(name)(Json::parse(request));
      return ToText(reply);
    });
  } catch (const Error& error) {
    return Refusal(error.code(), error.what());
  } catch (const std::exception& error) {
    return Refusal(ErrorCode::kBug,
                   std::format("the call {} failed: {}. Please report this.", name, error.what()));
  }
}

std::int64_t KeepObject(std::shared_ptr<void> object, const std::type_info& type) {
  Objects& objects = Objects::Get();
  const std::scoped_lock lock(objects.mutex);
  objects.entries.emplace(++objects.last_handle, Objects::Entry{std::move(object), &type});
  return objects.last_handle;
}

std::shared_ptr<void> FindObject(std::int64_t handle, const std::type_info& type) {
  Objects& objects = Objects::Get();
  const std::scoped_lock lock(objects.mutex);
  const auto found = objects.entries.find(handle);
  if (found == objects.entries.end() || *found->second.type != type)
    Fail(ErrorCode::kBug, "the connector used a closed or wrong handle. Please report this.");
  return found->second.object;
}

}  // namespace fluvial::jni
