#include "expr/nested_cast.h"

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <arrow/array.h>

#include "base/text.h"
#include "expr/exact_cast.h"
#include "expr/lists.h"
#include "protocol/arrow_types.h"
#include "protocol/reshape.h"

namespace fluvial::expr {
namespace {

using Converter = std::function<ArrayPtr(const ArrayPtr&)>;

Converter ToNulls(const Type& to) {
  return [type = ToArrowType(to)](const ArrayPtr& values) {
    return Unwrap(arrow::MakeArrayOfNull(type, values->length()));
  };
}

/// Null where the struct is, so that what lies under a null cannot fail to convert.
ArrayPtr VisibleField(const ArrayPtr& structs, int index) {
  const auto& typed = static_cast<const arrow::StructArray&>(*structs);
  const ArrayPtr& field = typed.field(index);
  return field->type_id() == arrow::Type::NA ? field : Unwrap(typed.GetFlattenedField(index));
}

/// Spark's text for nested values, from the text of their children: [1, null], {1, a}, {a -> 1}.
ArrayPtr JoinTexts(const arrow::Array& parents, TypeKind kind, const std::int32_t* offsets,
                   const std::vector<ArrayPtr>& texts) {
  std::vector<Reader> readers;
  readers.reserve(texts.size());
  for (const ArrayPtr& child : texts) readers.emplace_back(*child);
  const auto entry_text = [&](std::int64_t entry) {
    std::vector<std::string> parts;
    parts.reserve(readers.size());
    for (const Reader& reader : readers) {
      parts.emplace_back(reader.is_null(entry) ? "null" : reader.Get<std::string_view>(entry));
    }
    return Join(parts, kind == TypeKind::kMap ? " -> " : ", ");
  };
  Writer writer({TypeKind::kString}, parents.length());
  for (std::int64_t row = 0; row < parents.length(); ++row) {
    if (parents.IsNull(row)) {
      writer.Append(std::monostate());
      continue;
    }
    std::vector<std::string> entries;
    const std::int64_t end = offsets == nullptr ? row + 1 : offsets[row + 1];
    for (std::int64_t entry = offsets == nullptr ? row : offsets[row]; entry < end; ++entry) {
      entries.push_back(entry_text(entry));
    }
    writer.Append(kind == TypeKind::kArray ? "[" + Join(entries) + "]" : "{" + Join(entries) + "}");
  }
  return writer.Finish();
}

/// Plans a conversion at every depth. A `path` names the place in a column; a CAST has none.
class CastPlanner {
 public:
  CastPlanner(FieldMatching matching, OnBadValue on_bad_value, bool assigns,
              Casts casts = Casts::kSpark)
      : matching_(matching), on_bad_value_(on_bad_value), assigns_(assigns), casts_(casts) {}

  Converter Plan(const Type& from, const Type& to, const std::string& path) const {
    if (from.kind == TypeKind::kVoid) return ToNulls(to);
    if (from == to) return [](const ArrayPtr& values) { return values; };
    if (IsPrimitive(from) && IsPrimitive(to)) return PlanPrimitive(from, to, path);
    if (from.is_nested() && to.kind == TypeKind::kString && !assigns_) return PlanText(from);
    if (from.kind != to.kind) Refuse(from, to, path, "Build a value of that type from its parts.");
    return to.kind == TypeKind::kStruct ? PlanStruct(from, to, path) : PlanLists(from, to, path);
  }

 private:
  [[noreturn]] void Refuse(const Type& from, const Type& to, const std::string& path,
                           std::string_view remedy) const {
    if (assigns_) {
      Fail(ErrorCode::kSchemaMismatch,
           "cannot store a value of type {} in column {} of type {}. {}", ToString(from),
           Quoted(path), ToString(to), remedy);
    }
    Fail(ErrorCode::kInvalidExpression, "there is no cast from {} to {}. {}", ToString(from),
         ToString(to), remedy);
  }

  Converter PlanPrimitive(const Type& from, const Type& to, const std::string& path) const {
    Kernel kernel = casts_ == Casts::kExact ? nullptr : PrimitiveCast(from, to, on_bad_value_);
    if (!kernel && casts_ != Casts::kSpark) kernel = ExactCast(from, to, on_bad_value_);
    if (!kernel) Refuse(from, to, path, "Convert it with a function.");
    return [kernel, path, assigns = assigns_](const ArrayPtr& values) {
      try {
        return kernel({&values, 1});
      } catch (const Error& error) {
        if (!assigns || error.code() != ErrorCode::kInvalidValue) throw;
        Fail(error.code(), "in column {}: {}", Quoted(path), error.what());
      }
    };
  }

  /// For each field of `to`, its index in `from`.
  std::vector<std::optional<int>> MatchFields(const Type& from, const Type& to,
                                              const std::string& path) const {
    std::vector<std::optional<int>> sources;
    if (matching_ == FieldMatching::kByPosition) {
      if (from.children.size() != to.children.size()) {
        Refuse(from, to, path, "Give it the same number of fields.");
      }
      for (int i = 0; i < std::ssize(to.children); ++i) sources.emplace_back(i);
      return sources;
    }
    for (int i = 0; i < std::ssize(from.children); ++i) {
      const std::string& name = from.children[i].name;
      if (to.Find(name) && from.Find(name) == i) continue;
      Refuse(from, to, path,
             std::format("Leave out the extra field {}, or add it to the column.", Quoted(name)));
    }
    for (const Field& field : to.children) {
      sources.push_back(from.Find(field.name));
      if (sources.back() || matching_ == FieldMatching::kByNameOrNull) continue;
      Refuse(from, to, path, std::format("Give it the missing field {}.", Quoted(field.name)));
    }
    return sources;
  }

  Converter PlanStruct(const Type& from, const Type& to, const std::string& path) const {
    const auto sources = MatchFields(from, to, path);
    std::vector<Converter> fields;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const Field& field = to.children[i];
      const auto source = sources[i];
      fields.push_back(
          Plan(source ? from.children[*source].type : Type(), field.type, path + "." + field.name));
    }
    return [sources, fields, type = ToArrowType(to)](const ArrayPtr& values) {
      std::vector<ArrayPtr> children;
      for (std::size_t i = 0; i < fields.size(); ++i) {
        const auto source = sources[i];
        children.push_back(fields[i](source ? VisibleField(values, *source) : values));
      }
      return StructLike(*values, type, children);
    };
  }

  Converter PlanLists(const Type& from, const Type& to, const std::string& path) const {
    const Type& key = from.children[0].type;
    if (to.kind == TypeKind::kMap && on_bad_value_ == OnBadValue::kNull && !assigns_ &&
        key != to.children[0].type && !IsLossless(key, to.children[0].type)) {
      Refuse(from, to, path, "A key cannot become null, so use CAST.");
    }
    std::vector<Converter> children;
    for (std::size_t i = 0; i < to.children.size(); ++i) {
      const Field& child = to.children[i];
      CastPlanner planner = *this;
      if (assigns_ && to.kind == TypeKind::kMap && i == 0)
        planner.on_bad_value_ = OnBadValue::kFail;
      children.push_back(planner.Plan(from.children[i].type, child.type, path + "." + child.name));
    }
    return [children, to](const ArrayPtr& values) {
      ListParts parts = SplitLists(*values);
      for (std::size_t i = 0; i < children.size(); ++i) {
        parts.children[i] = children[i](parts.children[i]);
      }
      return JoinLists(to, parts);
    };
  }

  Converter PlanText(const Type& from) const {
    std::vector<Converter> children;
    children.reserve(from.children.size());
    for (const Field& child : from.children) {
      children.push_back(Plan(child.type, {TypeKind::kString}, ""));
    }
    return [children, kind = from.kind](const ArrayPtr& values) {
      const bool is_struct = kind == TypeKind::kStruct;
      const ListParts parts = is_struct ? ListParts() : SplitLists(*values);
      std::vector<ArrayPtr> texts;
      texts.reserve(children.size());
      for (int i = 0; i < std::ssize(children); ++i) {
        texts.push_back(children[i](is_struct ? VisibleField(values, i) : parts.children[i]));
      }
      return JoinTexts(*values, kind, is_struct ? nullptr : parts.offsets->data_as<std::int32_t>(),
                       texts);
    };
  }

  FieldMatching matching_;
  OnBadValue on_bad_value_;
  bool assigns_;
  Casts casts_;
};

NodePtr MakeConversion(NodePtr operand, const Type& to, const Converter& convert) {
  return MakeNode({.type = to,
                   .operands = {std::move(operand)},
                   .kernel = [convert](Arrays arrays) { return convert(arrays[0]); },
                   .failure = Failure::kPossible});
}

}  // namespace

NodePtr MakeNestedCast(NodePtr operand, const Type& to, OnBadValue on_bad_value) {
  const Converter convert =
      CastPlanner(FieldMatching::kByPosition, on_bad_value, false).Plan(operand->type, to, "");
  return MakeConversion(std::move(operand), to, convert);
}

NodePtr MakeAssignment(NodePtr value, const Field& column, FieldMatching matching,
                       AssignmentRules rules) {
  if (value->type == column.type) return value;
  if (value->type.kind == TypeKind::kVoid) return MakeLiteral(column.type);
  const Converter convert = CastPlanner(matching, rules.on_bad_value, true, rules.casts)
                                .Plan(value->type, column.type, column.name);
  return MakeConversion(std::move(value), column.type, convert);
}

}  // namespace fluvial::expr
