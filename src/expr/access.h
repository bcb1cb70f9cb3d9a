#pragma once

#include <string>

#include "expr/node.h"

// Columns, and the parts of nested values. Each coerces its operands, and throws
// kInvalidExpression or kColumnNotFound.

namespace fluvial::expr {

NodePtr MakeColumn(const Schema& schema, int index);

/// `parent.name`: a struct's field, or a map's value.
NodePtr MakeMember(NodePtr parent, const std::string& name);

enum class Indexing {
  kFromZero,        ///< `array[i]`
  kFromOne,         ///< `element_at(array, i)`, where a negative index counts from the end.
  kFromZeroOrNull,  ///< As kFromZero, but an index outside the array gives null.
  kFromOneOrNull,
};

/// An array's element, a map's value or, with a literal name, a struct's field.
NodePtr MakeElement(NodePtr parent, NodePtr key, Indexing indexing);

NodePtr MakeSize(NodePtr collection);

/// An array of a map's keys, if `child` is 0, or of its values.
NodePtr MakeMapPart(NodePtr map, int child);

NodePtr MakeArrayContains(NodePtr array, NodePtr value);

}  // namespace fluvial::expr
