#include "protocol/column_metadata.h"

#include "base/numbers.h"
#include "base/text.h"
#include "protocol/json.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

std::int64_t IdentityNumber(Int128 number, const Field& field) {
  if (number >= INT64_MIN && number <= INT64_MAX) return static_cast<std::int64_t>(number);
  Fail(ErrorCode::kInvalidValue,
       "the identity column {} has run out of numbers. Copy the rows to a table whose numbers "
       "start anew.",
       Quoted(field.name));
}

/// A change belongs to the nearest struct field, `owner`, and names the way from there.
void WidenPart(Type& type, const Type& wider, Field& owner, const std::string& way) {
  if (IsWidening(type, wider)) {
    Json change = {{"fromType", ToString(type)}, {"toType", ToString(wider)}};
    if (!way.empty()) change["fieldPath"] = way;
    std::string& recorded =
        owner.metadata.try_emplace(column_key::kTypeChanges, "[]").first->second;
    Json changes = ParseJson(recorded);
    changes.push_back(std::move(change));
    recorded = ToText(changes);
    type = wider;
  }
  if (type.kind != wider.kind) return;
  for (Field& child : type.children) {
    const auto index = wider.Find(child.name);
    if (!index) continue;
    if (type.kind == TypeKind::kStruct) {
      WidenField(child, wider.children[*index].type);
    } else {
      WidenPart(child.type, wider.children[*index].type, owner,
                way.empty() ? child.name : way + "." + child.name);
    }
  }
}

}  // namespace

std::optional<std::string> TextMetadata(const Field& field, std::string_view key) {
  const auto found = field.metadata.find(key);
  if (found == field.metadata.end()) return std::nullopt;
  const Json value = ParseJson(found->second);
  return value.is_string() ? value.get<std::string>() : found->second;
}

void SetTextMetadata(Field& field, const char* key, const std::string& text) {
  field.metadata[key] = ToText(text);
}

std::optional<std::string> InvariantOf(const Field& field) {
  return TextMetadata(field, column_key::kInvariant).transform([](const std::string& json) {
    return RequiredMember<std::string>(RequiredMember(ParseJson(json), "expression"), "expression");
  });
}

std::optional<IdentityColumn> IdentityColumn::Of(const Field& field) {
  if (!field.metadata.contains(column_key::kIdentityStart)) return std::nullopt;
  const auto number = [&](const char* key) {
    return TextMetadata(field, key).and_then(ParseNumber<std::int64_t>);
  };
  const auto start = number(column_key::kIdentityStart);
  const auto step = number(column_key::kIdentityStep);
  const auto last = number(column_key::kIdentityLast);
  if (!start || !step || *step == 0 ||
      (!last && field.metadata.contains(column_key::kIdentityLast))) {
    Fail(ErrorCode::kCorruptLog,
         "the identity column {} has no usable start, step or high-water mark. Restore the log "
         "from a backup.",
         Quoted(field.name));
  }
  return IdentityColumn{*start, *step, TextMetadata(field, column_key::kIdentityExplicit) == "true",
                        last};
}

void IdentityColumn::StoreIn(Field& field) const {
  field.metadata[column_key::kIdentityStart] = std::to_string(start);
  field.metadata[column_key::kIdentityStep] = std::to_string(step);
  field.metadata[column_key::kIdentityExplicit] = allows_explicit_values ? "true" : "false";
  if (last) field.metadata[column_key::kIdentityLast] = std::to_string(*last);
}

void IdentityColumn::MovePast(std::int64_t value, const Field& field) {
  const int direction = step > 0 ? 1 : -1;
  const Int128 distance = (Int128{value} - start) * direction;
  if (distance < 0 || (last && (Int128{value} - *last) * direction <= 0)) return;
  const Int128 stride = Int128{step} * direction;
  last = IdentityNumber(start + (distance + stride - 1) / stride * step, field);
}

std::int64_t IdentityColumn::TakeNext(const Field& field) {
  return last.emplace(last ? IdentityNumber(Int128{*last} + step, field) : start);
}

void WidenField(Field& field, const Type& type) { WidenPart(field.type, type, field, ""); }

}  // namespace fluvial
