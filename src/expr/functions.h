#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string_view>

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

// The table, in parts.
std::span<const Function> StringFunctions();
std::span<const Function> MathFunctions();
std::span<const Function> DateFunctions();
std::span<const Function> ConstructorFunctions();

}  // namespace fluvial::expr
