#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "expr/node.h"

namespace fluvial::expr {

inline constexpr std::size_t kAnyNumber = std::numeric_limits<std::size_t>::max();

struct Function {
  std::string_view name;  ///< In lower case.
  std::size_t min_arguments;
  std::size_t max_arguments;
  /// Coerces the arguments. Throws kInvalidExpression or kUnsupportedFeature.
  NodePtr (*bind)(const Nodes& arguments);
  /// Called without arguments, it is bound to the current timestamp as its only one.
  bool reads_clock = false;
};

/// Throws kInvalidExpression for an unknown name or a wrong number of arguments.
const Function& RequireFunction(std::string_view name, std::size_t arguments);

const std::vector<Function>& AllFunctions();

// The table, in parts.
std::span<const Function> StringFunctions();
std::span<const Function> MathFunctions();
std::span<const Function> DateFunctions();
std::span<const Function> ConstructorFunctions();
std::span<const Function> TextFunctions();
std::span<const Function> RegexFunctions();
std::span<const Function> BinaryFunctions();
std::span<const Function> RealFunctions();
std::span<const Function> TimestampFunctions();

}  // namespace fluvial::expr
