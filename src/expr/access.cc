#include "expr/access.h"

#include <algorithm>
#include <optional>

#include <arrow/array.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "expr/cast.h"
#include "expr/coercion.h"
#include "expr/comparison.h"
#include "expr/lists.h"

namespace fluvial::expr {
namespace {

using std::int64_t;

/// The field's name if it, or a string in its arrays and maps, is not compared by bytes.
std::string NameIfCollated(const Field& field) {
  const auto found = field.metadata.find("__COLLATIONS");
  if (found == field.metadata.end()) return "";
  const auto collations = nlohmann::json::parse(found->second, nullptr, false);
  const bool binary =
      collations.is_object() &&
      std::all_of(collations.begin(), collations.end(), [](const nlohmann::json& collation) {
        const auto* name = collation.get_ptr<const std::string*>();
        return name != nullptr && (*name + ".").starts_with("spark.UTF8_BINARY.");
      });
  return binary ? "" : field.name;
}

/// The n of a field that was declared as CHAR(n), or 0.
int CharLength(const Field& field) {
  constexpr std::string_view kStart = "\"char(";
  const auto found = field.metadata.find("__CHAR_VARCHAR_TYPE_STRING");
  if (found == field.metadata.end() || !found->second.starts_with(kStart)) return 0;
  const std::string_view rest = std::string_view(found->second).substr(kStart.size());
  return ParseNumber<int>(rest.substr(0, rest.find(')'))).value_or(0);
}

Node NodeOfField(const Field& field) {
  return {.type = field.type,
          .collated_field = NameIfCollated(field),
          .char_length = CharLength(field)};
}

[[noreturn]] void FailNotA(std::string_view wanted, const Type& found,
                           std::string_view remedy = "Check the column's name.") {
  Fail(ErrorCode::kInvalidExpression, "expected {}, but found a value of type {}. {}", wanted,
       ToString(found), remedy);
}

NodePtr MakeField(NodePtr parent, std::string_view name) {
  const int index = RequireColumn(parent->type, name);
  Node node = NodeOfField(parent->type.children[index]);
  if (parent->operation == Operation::kColumn) {
    node.operation = Operation::kColumn;
    node.name = parent->name;
    node.path = parent->path;
    node.path.push_back(index);
  } else {
    node.operands = {std::move(parent)};
    node.kernel = [index](Arrays arrays) {
      return Unwrap(static_cast<const arrow::StructArray&>(*arrays[0]).GetFlattenedField(index));
    };
  }
  return MakeNode(std::move(node));
}

/// Where one row's array or map lies among the entries of all rows.
struct Entries {
  int64_t first;
  int64_t count;
};

/// As MapRows, where the first array holds lists or maps. `function` takes the entries and the row.
template <typename Function>
ArrayPtr MapEntries(TypeKind result, Arrays arrays, const Function& function) {
  const auto& lists = static_cast<const arrow::ListArray&>(*arrays.front());
  const Reader list_reader(lists);
  const Reader last_reader(*arrays.back());
  const int64_t rows = RowCount(arrays);
  Writer writer({result}, rows);
  for (int64_t row = 0; row < rows; ++row) {
    if (list_reader.is_null(row) || last_reader.is_null(row)) {
      writer.Append(std::monostate());
    } else {
      const int64_t index = list_reader.Index(row);
      writer.Append(function(Entries{lists.value_offset(index), lists.value_length(index)}, row));
    }
  }
  return writer.Finish();
}

/// Looks for each row's wanted value among its entries.
class EntrySearch {
 public:
  EntrySearch(const ArrayPtr& entries, const Type& entry_type, const arrow::Array& wanted,
              const Type& common_type)
      : entries_(entries->length() == 0 || entry_type.kind == TypeKind::kVoid
                     ? entries
                     : TryCast(entries, entry_type, common_type)),
        entry_reader_(*entries_),
        wanted_(wanted),
        equals_(WithRepresentation(common_type, []<typename T>() { return &Equals<T>; })) {}

  std::optional<int64_t> Find(Entries entries, int64_t row) const {
    for (int64_t entry = entries.first; entry < entries.first + entries.count; ++entry) {
      if (!entry_reader_.is_null(entry) && equals_(*this, entry, row)) return entry;
    }
    return std::nullopt;
  }

  bool HasNull(Entries entries) const {
    for (int64_t entry = entries.first; entry < entries.first + entries.count; ++entry) {
      if (entry_reader_.is_null(entry)) return true;
    }
    return false;
  }

 private:
  template <typename T>
  static bool Equals(const EntrySearch& self, int64_t entry, int64_t row) {
    return Holds(Comparison::kEqual, self.entry_reader_.Get<T>(entry), self.wanted_.Get<T>(row));
  }

  ArrayPtr entries_;
  Reader entry_reader_;
  Reader wanted_;
  bool (*equals_)(const EntrySearch&, int64_t, int64_t);
};

/// Brings `wanted` to the type in which it is compared with an array's elements or a map's keys.
NodePtr CoerceForSearch(const NodePtr& collection, NodePtr wanted) {
  const Type& entry_type = collection->type.children[0].type;
  // Strings among the entries might not convert, so they are never the side that is cast.
  if (entry_type.kind == TypeKind::kString) {
    if (wanted->type.kind != TypeKind::kString && wanted->type.kind != TypeKind::kVoid) {
      Fail(ErrorCode::kInvalidExpression, "cannot look for a {} in {}. Put it in single quotes.",
           ToString(wanted->type), ToString(collection->type));
    }
    RequireBinaryCollation({collection});
  }
  const Type type = ComparisonType({MakeLiteral(entry_type), wanted});
  if (wanted->type == type) return wanted;
  return Coerce(wanted, type);
}

NodePtr MakeMapValue(const NodePtr& map, NodePtr key) {
  key = CoerceForSearch(map, std::move(key));
  Kernel kernel = [key_type = map->type.children[0].type, common = key->type](Arrays arrays) {
    const auto& maps = static_cast<const arrow::MapArray&>(*arrays[0]);
    const auto& pairs = static_cast<const arrow::StructArray&>(*maps.values());
    const EntrySearch search(pairs.field(0), key_type, *arrays[1], common);
    return Take(pairs.field(1), MapEntries(TypeKind::kLong, arrays, [&](Entries in, int64_t row) {
                  return search.Find(in, row);
                }));
  };
  return MakeNode(
      {.type = map->type.children[1].type, .operands = {map, key}, .kernel = std::move(kernel)});
}

std::optional<int64_t> EntryAt(Entries entries, int64_t index, Indexing indexing) {
  const bool from_one = indexing == Indexing::kFromOne || indexing == Indexing::kFromOneOrNull;
  int64_t place = index;
  if (from_one) place = index < 0 ? entries.count + index : index - 1;
  if (place < 0 || place >= entries.count) {
    if (indexing >= Indexing::kFromZeroOrNull && (index != 0 || !from_one)) return std::nullopt;
    Fail(ErrorCode::kInvalidValue,
         "the index {} is outside an array of {} elements, where the first is {}. Test size() "
         "first.",
         index, entries.count, from_one ? 1 : 0);
  }
  return entries.first + place;
}

NodePtr MakeArrayElement(const NodePtr& array, NodePtr index, Indexing indexing) {
  const bool from_one = indexing == Indexing::kFromOne || indexing == Indexing::kFromOneOrNull;
  if ((index->type.is_numeric() && !index->type.is_integral()) ||
      (from_one && (!index->type.is_integral() || index->type.kind == TypeKind::kLong))) {
    Fail(ErrorCode::kInvalidExpression,
         "an array's index must be an integer, not {}. Cast it to INT.", ToString(index->type));
  }
  Kernel kernel = [indexing](Arrays arrays) {
    const Reader indices(*arrays[1]);
    return Take(static_cast<const arrow::ListArray&>(*arrays[0]).values(),
                MapEntries(TypeKind::kLong, arrays, [&](Entries entries, int64_t row) {
                  return EntryAt(entries, indices.Get<int64_t>(row), indexing);
                }));
  };
  return MakeNode({.type = array->type.children[0].type,
                   .operands = {array, CoerceArgument(std::move(index), TypeKind::kLong)},
                   .kernel = std::move(kernel),
                   .failure = Failure::kPossible});
}

}  // namespace

NodePtr MakeColumn(const Schema& schema, int index) {
  Node node = NodeOfField(schema.children[index]);
  node.operation = Operation::kColumn;
  node.name = schema.children[index].name;
  node.path = {index};
  return MakeNode(std::move(node));
}

NodePtr MakeMember(NodePtr parent, const std::string& name) {
  if (parent->type.kind == TypeKind::kMap) {
    return MakeMapValue(parent, MakeLiteral({TypeKind::kString}, name));
  }
  if (parent->type.kind != TypeKind::kStruct) {
    FailNotA("a struct or a map", parent->type, "If the dot is part of a name, use backticks.");
  }
  return MakeField(std::move(parent), name);
}

NodePtr MakeElement(NodePtr parent, NodePtr key, Indexing indexing) {
  const TypeKind kind = parent->type.kind;
  if (kind == TypeKind::kArray) return MakeArrayElement(parent, std::move(key), indexing);
  if (kind == TypeKind::kMap) return MakeMapValue(parent, std::move(key));
  const bool names_field = indexing == Indexing::kFromZero && key->is_literal() &&
                           key->type.kind == TypeKind::kString && !IsNull(key->value);
  if (kind != TypeKind::kStruct || !names_field) FailNotA("an array or a map", parent->type);
  return MakeField(std::move(parent), As<std::string_view>(key->value));
}

NodePtr MakeSize(NodePtr collection) {
  const TypeKind kind = collection->type.kind;
  if (kind == TypeKind::kVoid) return MakeLiteral({TypeKind::kInteger});
  if (kind != TypeKind::kArray && kind != TypeKind::kMap) {
    FailNotA("an array or a map", collection->type);
  }
  Kernel kernel = [](Arrays arrays) {
    return MapEntries(TypeKind::kInteger, arrays,
                      [](Entries entries, int64_t /*row*/) { return entries.count; });
  };
  return MakeNode({.type = {TypeKind::kInteger},
                   .operands = {std::move(collection)},
                   .kernel = std::move(kernel)});
}

NodePtr MakeMapPart(NodePtr map, int child) {
  if (map->type.kind != TypeKind::kMap) FailNotA("a map", map->type);
  const Type type = Type::Array(map->type.children[child].type);
  Kernel kernel = [type, child](Arrays arrays) {
    ListParts parts = SplitLists(*arrays[0]);
    parts.children = {parts.children[child]};
    return JoinLists(type, parts);
  };
  return MakeNode({.type = type, .operands = {std::move(map)}, .kernel = std::move(kernel)});
}

NodePtr MakeArrayContains(NodePtr array, NodePtr value) {
  if (array->type.kind != TypeKind::kArray) FailNotA("an array", array->type);
  value = CoerceForSearch(array, std::move(value));
  Kernel kernel = [element = array->type.children[0].type, common = value->type](Arrays arrays) {
    const EntrySearch search(static_cast<const arrow::ListArray&>(*arrays[0]).values(), element,
                             *arrays[1], common);
    return MapEntries(TypeKind::kBoolean, arrays, [&](Entries entries, int64_t row) {
      if (search.Find(entries, row)) return std::optional(true);
      return search.HasNull(entries) ? std::nullopt : std::optional(false);
    });
  };
  return MakeNode({.type = {TypeKind::kBoolean},
                   .operands = {std::move(array), std::move(value)},
                   .kernel = std::move(kernel)});
}

}  // namespace fluvial::expr
