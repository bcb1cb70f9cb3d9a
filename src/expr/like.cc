#include <string>

#include "base/text.h"
#include "expr/patterns.h"

namespace fluvial::expr {
namespace {

/// A pattern with its escapes resolved.
class LikePattern {
 public:
  LikePattern(std::string_view source, std::string_view escape, ErrorCode code) {
    for (std::string_view rest = source; !rest.empty();) {
      if (rest.starts_with(escape)) {
        rest.remove_prefix(escape.size());
        const std::string_view escaped = Utf8Prefix(rest, 1);
        if (escaped != "%" && escaped != "_" && escaped != escape) {
          Fail(code, "in the LIKE pattern {}, {} is not followed by %, _ or itself. Double it.",
               Quoted(source), Quoted(escape));
        }
        steps_ += escaped;
        rest.remove_prefix(escaped.size());
        continue;
      }
      if (rest[0] == '_') {
        steps_ += kAnyCharacter;
      } else if (rest[0] != '%') {
        steps_ += rest[0];
      } else if (!steps_.ends_with(kAnyText)) {
        steps_ += kAnyText;
      }
      rest.remove_prefix(1);
    }
  }

  /// What every match starts with.
  std::string prefix() const { return steps_.substr(0, steps_.find_first_of(kWildcards)); }
  bool is_only_prefix() const { return steps_ == prefix() + kAnyText; }

  /// Only the latest % is ever retried, so no pattern takes more than text times pattern steps.
  bool Matches(std::string_view text) const {
    std::size_t step = 0;
    std::size_t at = 0;
    std::size_t retry_step = std::string::npos;
    std::size_t retry_at = 0;
    while (at < text.size()) {
      const bool more_steps = step < steps_.size();
      if (more_steps && steps_[step] == kAnyText) {
        if (++step == steps_.size()) return true;
        retry_step = step;
        retry_at = at;
      } else if (more_steps && steps_[step] == kAnyCharacter) {
        ++step;
        at = NextCharacter(text, at);
      } else if (more_steps && steps_[step] == text[at]) {
        ++step;
        ++at;
      } else if (retry_step != std::string::npos) {
        step = retry_step;
        at = retry_at = NextCharacter(text, retry_at);
      } else {
        return false;
      }
    }
    return step == steps_.size() || (step + 1 == steps_.size() && steps_[step] == kAnyText);
  }

 private:
  // Bytes that UTF-8 never uses.
  static constexpr char kAnyText = '\xFF';
  static constexpr char kAnyCharacter = '\xFE';
  static constexpr std::string_view kWildcards = "\xFF\xFE";

  static std::size_t NextCharacter(std::string_view text, std::size_t at) {
    ++at;
    while (at < text.size() && IsUtf8Continuation(text[at])) ++at;
    return at;
  }

  std::string steps_;
};

}  // namespace

NodePtr MakeLike(NodePtr text, NodePtr pattern, std::string_view escape) {
  const auto compile = [owned = std::string(escape)](std::string_view source, ErrorCode code) {
    return std::make_shared<const LikePattern>(source, owned, code);
  };
  Node node = MatchNode(std::move(text), std::move(pattern), compile);
  if (const Node& given = *node.operands[1]; given.is_literal() && !IsNull(given.value)) {
    const auto compiled = compile(As<std::string_view>(given.value), ErrorCode::kInvalidExpression);
    node.operation = compiled->is_only_prefix() ? Operation::kStartsWith : Operation::kNeedsPrefix;
    node.value = compiled->prefix();
  }
  return MakeNode(std::move(node));
}

}  // namespace fluvial::expr
