#include "columnar/read_plan.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include <arrow/util/key_value_metadata.h>

#include "base/text.h"
#include "protocol/arrow_types.h"

namespace fluvial {
namespace {

using parquet::arrow::SchemaField;
using parquet::arrow::SchemaManifest;

std::optional<std::int32_t> StoredFieldId(const SchemaField& field) {
  const auto& metadata = field.field->metadata();
  const int index = metadata ? metadata->FindKey("PARQUET:field_id") : -1;
  return index < 0 ? std::nullopt : ParseNumber<std::int32_t>(metadata->value(index));
}

/// Finds a table's fields among the fields of one struct of a file.
class Siblings {
 public:
  Siblings(std::span<const SchemaField> fields, ColumnMapping mapping) : mapping_(mapping) {
    for (int i = 0; i < std::ssize(fields); ++i) {
      by_name_.emplace(fields[i].field->name(), i);
      by_folded_name_.emplace(FoldCase(fields[i].field->name()), i);
      if (const auto id = StoredFieldId(fields[i])) by_id_.emplace(*id, i);
    }
    if (mapping == ColumnMapping::kId && by_id_.empty()) {
      Fail(ErrorCode::kCorruptData, "the table maps columns by id, but the file has no field ids");
    }
  }

  std::optional<int> Find(const Field& field) const {
    // Hidden columns have no ids.
    if (const auto id = mapping_ == ColumnMapping::kId ? FieldId(field, mapping_) : std::nullopt)
      return Lookup(by_id_, *id);
    const std::string name = PhysicalName(field, mapping_);
    return Lookup(by_name_, name).or_else([&] { return Lookup(by_folded_name_, FoldCase(name)); });
  }

 private:
  template <typename Key>
  static std::optional<int> Lookup(const std::unordered_map<Key, int>& map, const Key& key) {
    const auto found = map.find(key);
    return found == map.end() ? std::nullopt : std::optional(found->second);
  }

  ColumnMapping mapping_;
  std::unordered_map<std::string, int> by_name_;
  std::unordered_map<std::string, int> by_folded_name_;
  std::unordered_map<std::int32_t, int> by_id_;
};

TypeKind NestedKind(const SchemaField& field) {
  const arrow::Type::type id = field.field->type()->storage_id();
  if (id == arrow::Type::STRUCT) return TypeKind::kStruct;
  return id == arrow::Type::MAP ? TypeKind::kMap : TypeKind::kArray;
}

/// A map's key and value lie one level down, in its entries.
std::span<const SchemaField> ChildrenOf(const SchemaField& field) {
  return NestedKind(field) == TypeKind::kMap ? field.children.at(0).children : field.children;
}

/// Wider than type widening: old writers stored bytes as integers, strings without saying so, and
/// instants without their zone. Each value is checked as it is converted.
bool CanRead(const Type& stored, const Type& wanted) {
  const auto is_bytes = [](const Type& type) {
    return type.kind == TypeKind::kString || type.kind == TypeKind::kBinary;
  };
  return stored.kind == wanted.kind || stored.kind == TypeKind::kVoid ||
         (stored.is_integral() && wanted.is_numeric()) ||
         (stored.kind == TypeKind::kFloat && wanted.kind == TypeKind::kDouble) ||
         (stored.kind == TypeKind::kDate && wanted.kind == TypeKind::kTimestampNtz) ||
         (stored.is_timestamp() && wanted.is_timestamp()) || (is_bytes(stored) && is_bytes(wanted));
}

class Planner {
 public:
  explicit Planner(const SchemaManifest& file) : file_(file) {}

  std::vector<Reshape> PlanFields(std::span<const SchemaField> stored, const Type& wanted,
                                  ColumnMapping mapping, const std::string& prefix) {
    const Siblings siblings(stored, mapping);
    std::vector<Reshape> plans;
    std::map<int, int> position_when_read;
    for (const Field& field : wanted.children) {
      const auto source = field.type.kind == TypeKind::kVoid ? std::nullopt : siblings.Find(field);
      if (source) {
        plans.push_back(Plan(stored[*source], field.type, mapping, prefix + field.name));
        position_when_read[*source] = 0;
      } else {
        plans.push_back({.type = ToArrowType(field.type)});
      }
      plans.back().source = source;
    }
    leaves_some_out_ |= position_when_read.size() < stored.size();
    // Arrow leaves out the fields of which no leaf is read.
    for (int next = 0; auto& [source, position] : position_when_read) position = next++;
    for (Reshape& plan : plans) {
      if (plan.source) plan.source = position_when_read[*plan.source];
    }
    return plans;
  }

  bool leaves_some_out() const { return leaves_some_out_; }

  std::vector<int> TakeLeaves() {
    std::ranges::sort(leaves_);
    leaves_.erase(std::ranges::unique(leaves_).begin(), leaves_.end());
    return std::move(leaves_);
  }

 private:
  Reshape Plan(const SchemaField& stored, const Type& wanted, ColumnMapping mapping,
               const std::string& path) {
    Reshape plan{.type = ToArrowType(wanted), .source = 0, .path = path};
    const std::size_t leaves_before = leaves_.size();
    const Type found = stored.is_leaf() ? StoredType(file_, stored) : Type{NestedKind(stored)};
    if (wanted.kind == TypeKind::kVariant && found.kind == TypeKind::kStruct) {
      plan.children = PlanVariant(stored, path);
    } else if (wanted.kind != TypeKind::kVoid && !CanRead(found, wanted)) {
      Fail(ErrorCode::kCorruptData, "its column {} is {}, where the table has {}", Quoted(path),
           ToString(StoredType(file_, stored)), ToString(wanted));
    } else if (found.kind == wanted.kind && wanted.kind == TypeKind::kStruct) {
      plan.children = PlanFields(stored.children, wanted, mapping, path + ".");
    } else if (found.kind == wanted.kind) {
      for (int i = 0; i < std::ssize(wanted.children); ++i) {
        const Field& child = wanted.children[i];
        plan.children.push_back(
            Plan(ChildrenOf(stored)[i], child.type, mapping, path + "." + child.name));
        plan.children.back().source = i;
      }
    }
    // A leaf; or a struct with none of the wanted fields, which any leaf shows to be null or not.
    if (leaves_.size() == leaves_before) AddSomeLeaves(stored);
    return plan;
  }

  std::vector<Reshape> PlanVariant(const SchemaField& stored, const std::string& path) {
    const Type found = StoredType(file_, stored);
    if (found.Find("typed_value")) {
      Fail(ErrorCode::kUnsupportedFeature,
           "its variant column {} is shredded (variantShredding), and Fluvial does not reassemble "
           "that. Read the other columns, or rewrite the file with delta.enableVariantShredding "
           "off.",
           Quoted(path));
    }
    const Type parts =
        Type::Struct({{"metadata", {TypeKind::kBinary}}, {"value", {TypeKind::kBinary}}});
    std::vector<Reshape> plans =
        PlanFields(stored.children, parts, ColumnMapping::kNone, path + ".");
    if (!plans[0].source || !plans[1].source) {
      Fail(ErrorCode::kCorruptData, "its column {} is {}, which is no variant", Quoted(path),
           ToString(found));
    }
    return plans;
  }

  void AddSomeLeaves(const SchemaField& stored) {
    if (stored.is_leaf()) {
      leaves_.push_back(stored.column_index);
      return;
    }
    for (const SchemaField& child : ChildrenOf(stored)) {
      AddSomeLeaves(child);
      if (NestedKind(stored) == TypeKind::kStruct) break;
    }
  }

  const SchemaManifest& file_;
  std::vector<int> leaves_;
  bool leaves_some_out_ = false;
};

}  // namespace

ReadPlan PlanRead(const SchemaManifest& file, const Schema& wanted, ColumnMapping mapping) {
  Planner planner(file);
  std::vector<Reshape> columns = planner.PlanFields(file.schema_fields, wanted, mapping, "");
  return {planner.TakeLeaves(), std::move(columns), planner.leaves_some_out()};
}

const SchemaField* FindField(const SchemaManifest& file, const Schema& schema,
                             const ColumnPath& path, ColumnMapping mapping) {
  const SchemaField* found = nullptr;
  for (std::size_t depth = 1; depth <= path.size(); ++depth) {
    if (found != nullptr && (found->is_leaf() || NestedKind(*found) != TypeKind::kStruct))
      return nullptr;
    const auto& fields = found != nullptr ? found->children : file.schema_fields;
    const auto index =
        Siblings(fields, mapping).Find(FieldAt(schema, std::span(path).first(depth)));
    if (!index) return nullptr;
    found = &fields[*index];
  }
  return found;
}

Type StoredType(const SchemaManifest& file, const SchemaField& field) {
  if (field.is_leaf()) {
    // Spark means an instant by INT96, though the file does not say so.
    const bool int96 =
        file.descr->Column(field.column_index)->physical_type() == parquet::Type::INT96;
    return int96 ? Type{TypeKind::kTimestamp} : FromArrowField(*field.field).type;
  }
  std::vector<Field> children;
  for (const SchemaField& child : ChildrenOf(field))
    children.push_back({child.field->name(), StoredType(file, child)});
  if (NestedKind(field) == TypeKind::kStruct) return Type::Struct(std::move(children));
  if (NestedKind(field) == TypeKind::kArray) return Type::Array(children.at(0).type);
  return Type::Map(children.at(0).type, children.at(1).type);
}

}  // namespace fluvial
