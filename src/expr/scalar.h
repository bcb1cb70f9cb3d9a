#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "expr/node.h"

// Functions of one row that share a single loop. MakeRowFunction is faster, but compiles a loop
// for each function.

namespace fluvial::expr {

/// One row of a function's arguments.
struct Row {
  std::span<const Reader> readers;
  std::int64_t index;

  std::size_t size() const { return readers.size(); }
  bool is_null(std::size_t i) const { return readers[i].is_null(index); }
  std::int64_t Integer(std::size_t i) const { return readers[i].Get<std::int64_t>(index); }
  double Double(std::size_t i) const { return readers[i].Get<double>(index); }
  Int128 Decimal(std::size_t i) const { return readers[i].Get<Int128>(index); }
  std::string_view Text(std::size_t i) const { return readers[i].Get<std::string_view>(index); }
};

enum class NullArguments { kGiveNull, kArePassed };

/// `function` returns the representation of `type`, or null, and may throw kInvalidValue.
NodePtr MakeScalar(const Type& type, Nodes operands, std::function<Constant(const Row&)> function,
                   NullArguments nulls = NullArguments::kGiveNull);

/// Coerces each argument to the type that its letter names: (s)tring, (b)inary, (i)nteger, (l)ong,
/// (d)ouble, (D)ate, (T)imestamp or (t)ruth. Strings must have the binary collation.
Nodes CoerceArguments(Nodes arguments, std::string_view letters);

/// MakeScalar of CoerceArguments.
NodePtr MakeTyped(TypeKind result, std::string_view letters, const Nodes& arguments,
                  Constant (*function)(const Row&));

/// The text of an argument that must be a constant, or a null pointer if it is NULL.
const std::string* RequireConstantText(const Node& argument, std::string_view what);

/// Throws kLimitExceeded before a function fills the memory with one value.
void CheckTextSize(std::int64_t bytes);

}  // namespace fluvial::expr
