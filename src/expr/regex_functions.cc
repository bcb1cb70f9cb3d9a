#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "base/text.h"
#include "expr/functions.h"
#include "expr/lists.h"
#include "expr/patterns.h"
#include "expr/regex.h"
#include "expr/scalar.h"

namespace fluvial::expr {
namespace {

using std::int64_t;
using std::string_view;
using Groups = Regex::Groups;

/// A pattern argument, compiled once if it is a constant.
class RegexArgument {
 public:
  explicit RegexArgument(const Node& pattern) {
    if (pattern.is_literal() && !IsNull(pattern.value)) {
      fixed_ = std::make_shared<const Regex>(As<string_view>(pattern.value), Regex::Use::kFind,
                                             ErrorCode::kInvalidExpression);
    }
  }

  std::shared_ptr<const Regex> For(string_view pattern) const {
    return fixed_ ? fixed_
                  : std::make_shared<const Regex>(pattern, Regex::Use::kFind,
                                                  ErrorCode::kInvalidValue);
  }

 private:
  std::shared_ptr<const Regex> fixed_;
};

/// An empty text may have no address, which RE2 would give back as "no match of this group".
string_view Subject(const Row& row) { return row.Text(0).empty() ? "" : row.Text(0); }

void AppendReplacement(string_view replacement, const Groups& groups, std::string& out) {
  const auto digit_at = [&](std::size_t i) {
    return i < replacement.size() ? string_view("0123456789").find(replacement[i])
                                  : string_view::npos;
  };
  for (std::size_t i = 0; i < replacement.size(); ++i) {
    const char c = replacement[i];
    if (c != '\\' && c != '$') {
      out += c;
    } else if (c == '\\' && i + 1 < replacement.size()) {
      out += replacement[++i];
    } else if (c == '$' && digit_at(i + 1) < groups.size()) {
      // As many digits as still name a group.
      std::size_t group = digit_at(++i);
      while (digit_at(i + 1) < 10 && group * 10 + digit_at(i + 1) < groups.size()) {
        group = group * 10 + digit_at(++i);
      }
      out += groups[group];
    } else {
      Fail(ErrorCode::kInvalidValue,
           "cannot use the replacement {}. Follow $ with the number of a group, and put a "
           "backslash before a plain $ or backslash.",
           Quoted(replacement));
    }
  }
}

NodePtr RegexpReplace(const Nodes& arguments) {
  const Nodes operands = CoerceArguments(arguments, "sss");
  const RegexArgument regex(*operands[1]);
  return MakeScalar({TypeKind::kString}, operands, [regex](const Row& row) -> Constant {
    const string_view text = Subject(row);
    std::string replaced;
    const auto* copied = text.begin();
    for (const Groups& groups : regex.For(row.Text(1))->FindAll(text)) {
      replaced.append(copied, groups[0].begin());
      AppendReplacement(row.Text(2), groups, replaced);
      CheckTextSize(std::ssize(replaced));
      copied = groups[0].end();
    }
    return replaced.append(copied, text.end());
  });
}

NodePtr RegexpExtract(const Nodes& arguments) {
  const Nodes operands = CoerceArguments(arguments, "ssi");
  const RegexArgument regex(*operands[1]);
  return MakeScalar({TypeKind::kString}, operands, [regex](const Row& row) -> Constant {
    const Groups groups = regex.For(row.Text(1))->FindFirst(Subject(row));
    if (groups.empty()) return std::string();
    const int64_t group = row.size() > 2 ? row.Integer(2) : 1;
    if (group < 0 || group >= std::ssize(groups)) {
      Fail(ErrorCode::kInvalidValue, "the pattern {} has no group {}. The whole match is group 0.",
           Quoted(row.Text(1)), group);
    }
    return std::string(groups[group]);
  });
}

NodePtr RegexpSubstring(const Nodes& arguments) {
  const Nodes operands = CoerceArguments(arguments, "ss");
  const RegexArgument regex(*operands[1]);
  return MakeScalar({TypeKind::kString}, operands, [regex](const Row& row) -> Constant {
    const Groups groups = regex.For(row.Text(1))->FindFirst(Subject(row));
    return groups.empty() || groups[0].empty() ? Constant() : std::string(groups[0]);
  });
}

NodePtr RegexpCount(const Nodes& arguments) {
  const Nodes operands = CoerceArguments(arguments, "ss");
  const RegexArgument regex(*operands[1]);
  return MakeScalar({TypeKind::kInteger}, operands, [regex](const Row& row) -> Constant {
    return std::ssize(regex.For(row.Text(1))->FindAll(Subject(row)));
  });
}

/// The empty places between characters, at which Spark splits by an empty pattern.
std::vector<Groups> BetweenCharacters(string_view text) {
  std::vector<Groups> places;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (!IsUtf8Continuation(text[i])) places.push_back({text.substr(i, 0)});
  }
  return places;
}

/// Appends at most `limit` parts, if that is positive.
void AppendParts(string_view text, const std::vector<Groups>& separators, int64_t limit,
                 std::vector<Constant>& parts) {
  const auto* start = text.begin();
  for (const Groups& groups : separators) {
    if (groups[0].end() == text.begin()) continue;
    if (--limit == 0) break;
    parts.emplace_back(std::string(start, groups[0].begin()));
    start = groups[0].end();
  }
  parts.emplace_back(std::string(start, text.end()));
}

NodePtr SplitByRegex(const Nodes& arguments) {
  Nodes operands = CoerceArguments(arguments, "ssi");
  if (operands.size() == 2) operands.push_back(MakeLiteral({TypeKind::kInteger}, int64_t{-1}));
  const Type type = Type::Array({TypeKind::kString}, false);
  Kernel kernel = [type, regex = RegexArgument(*operands[1])](Arrays arrays) {
    const std::array readers{Reader(*arrays[0]), Reader(*arrays[1]), Reader(*arrays[2])};
    ListParts lists{.rows = RowCount(arrays)};
    lists.validity = Unwrap(arrow::AllocateEmptyBitmap(lists.rows));
    std::vector<Constant> parts;
    std::vector<std::int32_t> offsets{0};
    for (Row row{readers, 0}; row.index < lists.rows; ++row.index) {
      if (!row.is_null(0) && !row.is_null(1) && !row.is_null(2)) {
        arrow::bit_util::SetBit(lists.validity->mutable_data(), row.index);
        const string_view text = Subject(row);
        const string_view pattern = row.Text(1);
        AppendParts(text,
                    pattern.empty() ? BetweenCharacters(text) : regex.For(pattern)->FindAll(text),
                    row.Integer(2), parts);
      }
      offsets.push_back(ListOffset(std::ssize(parts)));
    }
    lists.offsets = arrow::Buffer::FromVector(std::move(offsets));
    lists.children = {ArrayOfConstants({TypeKind::kString}, parts)};
    return JoinLists(type, lists);
  };
  return MakeNode({.type = type,
                   .operands = std::move(operands),
                   .kernel = std::move(kernel),
                   .failure = Failure::kPossible});
}

NodePtr RegexpLike(const Nodes& arguments) { return MakeRlike(arguments[0], arguments[1]); }

constexpr auto kRegexFunctions = std::to_array<Function>({
    {"regexp_like", 2, 2, RegexpLike},
    {"regexp", 2, 2, RegexpLike},
    {"rlike", 2, 2, RegexpLike},
    {"regexp_substr", 2, 2, RegexpSubstring},
    {"regexp_count", 2, 2, RegexpCount},
    {"regexp_replace", 3, 3, RegexpReplace},
    {"regexp_extract", 2, 3, RegexpExtract},
    {"split", 2, 3, SplitByRegex},
});

}  // namespace

NodePtr MakeRlike(NodePtr text, NodePtr pattern) {
  Node node =
      MatchNode(std::move(text), std::move(pattern), [](string_view source, ErrorCode code) {
        return std::make_shared<const Regex>(source, Regex::Use::kTest, code);
      });
  node.failure = Failure::kPossible;
  return MakeNode(std::move(node));
}

std::span<const Function> RegexFunctions() { return kRegexFunctions; }

}  // namespace fluvial::expr
