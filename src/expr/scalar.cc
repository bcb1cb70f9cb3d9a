#include "expr/scalar.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "expr/coercion.h"

namespace fluvial::expr {

NodePtr MakeScalar(const Type& type, Nodes operands, std::function<Constant(const Row&)> function,
                   NullArguments nulls) {
  Kernel kernel = [type, function = std::move(function), nulls](Arrays arrays) {
    std::vector<Reader> readers;
    for (const ArrayPtr& array : arrays) readers.emplace_back(*array);
    const std::int64_t rows = RowCount(arrays);
    Writer writer(type, rows);
    for (std::int64_t row = 0; row < rows; ++row) {
      const bool is_null =
          nulls == NullArguments::kGiveNull &&
          std::ranges::any_of(readers, [&](const Reader& reader) { return reader.is_null(row); });
      std::visit([&](const auto& value) { writer.Append(value); },
                 is_null ? Constant() : function({readers, row}));
    }
    return writer.Finish();
  };
  return MakeNode({.type = type,
                   .operands = std::move(operands),
                   .kernel = std::move(kernel),
                   .failure = Failure::kPossible});
}

Nodes CoerceArguments(Nodes arguments, std::string_view letters) {
  using enum TypeKind;
  constexpr std::string_view kLetters = "sbildDTt";
  constexpr std::array kKinds = {kString, kBinary, kInteger,   kLong,
                                 kDouble, kDate,   kTimestamp, kBoolean};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (letters[i] == 's') RequireBinaryCollation({arguments[i]});
    arguments[i] = CoerceArgument(arguments[i], kKinds[kLetters.find(letters[i])]);
  }
  return arguments;
}

NodePtr MakeTyped(TypeKind result, std::string_view letters, const Nodes& arguments,
                  Constant (*function)(const Row&)) {
  return MakeScalar({result}, CoerceArguments(arguments, letters), function);
}

const std::string* RequireConstantText(const Node& argument, std::string_view what) {
  if (!argument.is_literal() ||
      (argument.type.kind != TypeKind::kString && argument.type.kind != TypeKind::kVoid)) {
    Fail(ErrorCode::kInvalidExpression, "{} must be a constant. Write it in single quotes.", what);
  }
  return std::get_if<std::string>(&argument.value);
}

void CheckTextSize(std::int64_t bytes) {
  if (bytes <= 0 || std::in_range<std::int32_t>(bytes)) return;
  Fail(ErrorCode::kLimitExceeded, "an expression makes more than 2 GiB of text. Make less.");
}

}  // namespace fluvial::expr
