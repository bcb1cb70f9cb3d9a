#include "server/call.h"

#include "base/uri.h"
#include "server/http/plain_json.h"

namespace fluvial::server {

void Call::ActFor(catalog::Identity identity) {
  lake_ = lake_->For(identity.user);
  rights_.emplace(registry(), std::move(identity));
}

const std::string& Call::Text(const std::string& name) const {
  if (const auto found = parameters_.find(name); found != parameters_.end()) return found->second;
  Fail(ErrorCode::kInvalidArgument, "the request lacks the parameter '{}'. Add it.", name);
}

std::optional<std::string> Call::OptionalText(const std::string& name) const {
  return parameters_.contains(name) ? std::optional(Text(name)) : std::nullopt;
}

std::optional<std::int64_t> Call::OptionalNumber(const std::string& name) const {
  if (!parameters_.contains(name)) return std::nullopt;
  const auto number = ParseNumber<std::int64_t>(Text(name));
  if (number && *number > INT64_MIN / 2 && *number < INT64_MAX / 2) return number;
  Fail(ErrorCode::kInvalidArgument,
       "the parameter '{}' is {}. Give a whole number of up to 18 digits.", name,
       Quoted(Text(name)));
}

void Call::ReadBody(std::int64_t max_bytes,
                    const std::function<void(std::string_view)>& take) const {
  std::int64_t bytes = 0;
  std::exception_ptr failure;
  const auto take_piece = [&](std::string_view piece) {
    bytes += std::ssize(piece);
    try {
      if (bytes <= max_bytes) take(piece);
    } catch (...) {
      failure = std::current_exception();
    }
    return bytes <= max_bytes && !failure;
  };
  const bool may_fit = request_.length.value_or(0) <= max_bytes;
  if (may_fit && request_.read_body(take_piece) && request_.length.value_or(bytes) == bytes) return;
  if (failure) std::rethrow_exception(failure);
  if (!may_fit || bytes > max_bytes) {
    throw Refusal(kTooLarge, ErrorCode::kLimitExceeded,
                  std::format("the server takes at most {} MiB in such a request. Send less at a "
                              "time.",
                              max_bytes >> 20));
  }
  Fail(ErrorCode::kInvalidArgument,
       "the request's body broke off, or is a form or compressed. Send it whole and as it is.");
}

Json Call::Body(std::int64_t max_bytes) const {
  std::string text;
  ReadBody(max_bytes, [&](std::string_view piece) { text += piece; });
  if (text.empty()) return Json::object();
  RequirePlainObject(text, "the request's body");
  return Json::parse(text);
}

std::string Call::ChosenLocation(const std::string& text) {
  rights().RequireAdministrator("choose a location");
  if (text.starts_with('/') || !SchemeOf(text).empty()) return lake_->LocationFrom(text);
  Fail(ErrorCode::kInvalidArgument,
       "the location {} is relative, and it is for the server to find. Give a whole path on its "
       "machine, or a URI.",
       Quoted(text));
}

catalog::TableRecord Call::RequireTable(std::int64_t id, Privilege privilege,
                                        std::string_view to_do) {
  std::optional<catalog::TableRecord> table = registry().TableWith(id);
  if (table && table->name) {
    rights().Require(privilege, Securable::OfTable(id, *table->name), to_do);
    return *std::move(table);
  }
  rights().Require(Privilege::kUseCatalog, {});
  if (table && table->staged_name) {
    const std::string& schema = table->staged_name->schema;
    rights().Require(Privilege::kCreateTable, Securable::OfSchema(schema));
    if (!rights().HasDirectly(Privilege::kOwn, Securable::OfTable(id, *table->staged_name)))
      Forbid("the table with the id {} is being created by another user. Wait for that.", id);
    if (registry().RequireSchema(schema).location.transform(RealLocation) !=
        ParentOf(table->location))
      rights().RequireAdministrator("create a table outside its schema's folder");
    registry().RequireStillAlone(*table);
    if (HasStrangersLog(*table)) {
      Fail(ErrorCode::kTableExists,
           "another engine has put a table into the folder that was kept for {}. Create yours "
           "again, and it gets another.",
           Quoted(table->staged_name->ToString()));
    }
    return *std::move(table);
  }
  // Its grants went with its name.
  if (table && table->care != catalog::Care::kPurged && privilege == Privilege::kSelect &&
      rights().is_administrator())
    return *std::move(table);
  Fail(ErrorCode::kTableReplaced,
       "the table with the id {} has been dropped, or never was. Open it again by its name.", id);
}

bool Call::HasStrangersLog(const catalog::TableRecord& staged) const {
  // Ours get their names before their logs.
  return TableLog(lake_->ByPath(staged.location)).Exists() &&
         !registry().TableWith(staged.id).value().name;
}

void Call::AdmitToTable(Privilege privilege) {
  table_ = RequireTable(OptionalNumber("id").value(), privilege);
}

std::shared_ptr<TableLog> Call::LogOf(const catalog::TableRecord& table) const {
  const catalog::Name name =
      table.name.or_else([&] { return table.staged_name; }).value_or(catalog::Name());
  auto log = std::make_shared<TableLog>(
      lake_->OpenTable(name, {table.location, table.staged_name.has_value()}));
  if (const StatePtr known = lake_->ReaderOf(table.location)->remembered()) log->Remember(known);
  return log;
}

}  // namespace fluvial::server
