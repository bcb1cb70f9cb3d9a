#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>

#include "fluvial/catalog.h"
#include "protocol/json.h"

// Java calls the engine by name, with a JSON request and reply. Objects cross as handles, and rows
// as the addresses of Arrow's C structs.

namespace fluvial::jni {

using Handler = Json (*)(const Json& request);

/// A constant of this type makes its calls known.
struct Calls {
  Calls(std::initializer_list<std::pair<std::string_view, Handler>> calls) noexcept;
};

/// Runs a call, and gives {"value": ...} or {"code": ..., "message": ...}.
std::string Answer(std::string_view name, std::string_view request);

std::int64_t KeepObject(std::shared_ptr<void> object, const std::type_info& type);
std::shared_ptr<void> FindObject(std::int64_t handle, const std::type_info& type);

/// A handle for Java to close. The object lives until then, and until no call uses it.
template <typename T, typename... Arguments>
std::int64_t Keep(Arguments&&... arguments) {
  return KeepObject(std::make_shared<T>(std::forward<Arguments>(arguments)...), typeid(T));
}

/// The object whose handle is this member of the request. Throws if it has been closed.
template <typename T>
std::shared_ptr<T> Kept(const Json& request, const char* key) {
  return std::static_pointer_cast<T>(FindObject(request.at(key).get<std::int64_t>(), typeid(T)));
}

template <typename T>
T* Address(const Json& request, const char* key) {
  return reinterpret_cast<T*>(  // NOLINT(performance-no-int-to-ptr)
      request.at(key).get<std::uintptr_t>());
}

/// Stops the work when the Java thread that waits for it is interrupted, or its task is killed.
Control JavaControl();

/// From Java's TableLocation. It reads nothing.
Table TableAt(const Json& location, const Resources& resources);

/// The request's "catalog", which reaches tables with its "storageOptions".
Catalog CatalogIn(const Json& request);

/// From the request's "resources": {"threads", "memoryBytes"}.
Resources ResourcesOf(const Json& request);

/// From the request's "transaction": Java's CommitOptions.
TransactionOptions TransactionOf(const Json& request);

/// For Java's Commit.
Json CommitJson(const CommitResult& result);

}  // namespace fluvial::jni
