#include "server/http/plain_json.h"

#include <set>

#include "base/text.h"
#include "protocol/json.h"

namespace fluvial::server {
namespace {

constexpr std::size_t kMaxJsonDepth = 40;
constexpr std::size_t kMaxJsonMembers = 10'000;

/// Builds nothing.
class JsonInspector final : public Json::json_sax_t {
 public:
  bool null() override { return IsInside(); }
  bool boolean(bool /*value*/) override { return IsInside(); }
  bool number_integer(std::int64_t /*value*/) override { return IsInside(); }
  bool number_unsigned(std::uint64_t /*value*/) override { return IsInside(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return IsInside(); }
  bool string(std::string& /*value*/) override { return IsInside(); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_array(std::size_t size) override { return IsInside() && start_object(size); }
  bool end_array() override { return end_object(); }

  bool start_object(std::size_t /*size*/) override {
    open_.emplace_back();
    if (open_.size() > kMaxJsonDepth) fault = std::format("has over {} levels", kMaxJsonDepth);
    return open_.size() <= kMaxJsonDepth;
  }

  bool key(std::string& name) override {
    if (open_.size() == 1) outermost.push_back(name);
    if (open_.back().size() == kMaxJsonMembers) {
      fault = std::format("has an object of over {} members", kMaxJsonMembers);
    } else if (!open_.back().insert(name).second) {
      fault = std::format("has {} twice", Quoted(name));
    } else {
      return true;
    }
    return false;
  }

  bool end_object() override {
    open_.pop_back();
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

  std::string fault = "is no JSON object";
  std::vector<std::string> outermost;

 private:
  bool IsInside() const { return !open_.empty(); }

  std::vector<std::set<std::string>> open_;
};

}  // namespace

std::vector<std::string> RequirePlainObject(std::string_view text, std::string_view what) {
  JsonInspector inspector;
  // The parser takes a NUL for the end.
  if (!text.contains('\0') && Json::sax_parse(text, &inspector))
    return std::move(inspector.outermost);
  Fail(ErrorCode::kInvalidArgument, "{} {}. Compare it with /openapi.json.", what, inspector.fault);
}

}  // namespace fluvial::server
