#pragma once

#include <map>

#include "base/text.h"
#include "catalog/lake.h"
#include "server/access/rights.h"
#include "server/commits/turns.h"
#include "server/http/failures.h"
#include "server/serve.h"

namespace fluvial::server {

/// What all requests share.
struct Site {
  std::shared_ptr<catalog::Lake> lake;
  ServerOptions options;
  std::stop_token stop;
  mutable Turns turns;
};

inline constexpr std::int64_t kMaxBodyBytes = 1 << 20;

/// One request on its way through a route.
class Call {
 public:
  /// `parameters` are those of the path and the query, decoded.
  Call(const Site& site, const Request& request, std::map<std::string, std::string> parameters)
      : site_(site), request_(request), parameters_(std::move(parameters)), lake_(site.lake) {}

  void ActFor(catalog::Identity identity);

  const Site& site() const { return site_; }
  /// These act for the user.
  const std::shared_ptr<catalog::Lake>& lake() const { return lake_; }
  catalog::Registry& registry() const { return lake_->registry(); }
  Rights& rights() { return rights_.value(); }
  /// Stops work when the server shuts down.
  Control control() const { return {.stop = site_.stop}; }

  // These throw kInvalidArgument.
  const std::string& Text(const std::string& name) const;
  std::optional<std::string> OptionalText(const std::string& name) const;
  std::optional<std::int64_t> OptionalNumber(const std::string& name) const;
  /// An object, which is empty if there is no body. Only once.
  Json Body(std::int64_t max_bytes = kMaxBodyBytes) const;
  void ReadBody(std::int64_t max_bytes, const std::function<void(std::string_view)>& take) const;

  /// A place that an administrator has chosen, as the catalog has it.
  std::string ChosenLocation(const std::string& text);

  /// Throws unless the user has that privilege on it. A staged table is its creator's alone.
  catalog::TableRecord RequireTable(std::int64_t id, Privilege privilege,
                                    std::string_view to_do = "do this");
  /// Whether another engine's table has come to lie in a staged folder.
  bool HasStrangersLog(const catalog::TableRecord& staged) const;
  /// The one of the path, once the route's rule has let the user at it.
  const catalog::TableRecord& table() const { return table_.value(); }
  void AdmitToTable(Privilege privilege);

  /// For work in the user's name.
  std::shared_ptr<TableLog> LogOf(const catalog::TableRecord& table) const;

 private:
  const Site& site_;
  const Request& request_;
  std::map<std::string, std::string> parameters_;
  std::shared_ptr<catalog::Lake> lake_;
  std::optional<Rights> rights_;
  std::optional<catalog::TableRecord> table_;
};

/// Of a body. A value of another type throws what becomes status 400.
template <typename T>
std::optional<T> OptionalField(const Json& body, std::string_view name) {
  const Json* value = FindMember(body, name);
  return value != nullptr ? std::optional(value->get<T>()) : std::nullopt;
}

inline std::string TextField(const Json& body, const char* name) { return body.at(name); }

inline Response Reply(const Json& body = Json::object()) { return {.body = ToText(body)}; }

}  // namespace fluvial::server
