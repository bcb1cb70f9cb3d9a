#include "formats/read/column_profile.h"

#include <set>

#include "base/text.h"
#include "formats/read/type_names.h"

namespace fluvial::formats {

ColumnProfile& ColumnProfile::Child(std::string_view name) {
  // Objects mostly have the same keys in the same order.
  if (expected_child_ >= children_.size()) expected_child_ = 0;
  if (!children_.empty() && children_[expected_child_].name_ == name) {
    return children_[expected_child_++];
  }
  const bool may_be_loose = known_ != nullptr && !known_->names.FindExact(name);
  const auto index = may_be_loose ? known_->names.Find(name) : std::nullopt;
  ColumnProfile& child =
      ExactChild(index ? known_->children[*index].field->name : std::string(name));
  expected_child_ = &child - children_.data() + 1;
  return child;
}

ColumnProfile& ColumnProfile::ExactChild(const std::string& name) {
  const auto [entry, is_new] = child_by_folded_name_.try_emplace(FoldCase(name), children_.size());
  if (is_new) {
    const auto index = known_ != nullptr ? known_->names.FindExact(name) : std::nullopt;
    children_.emplace_back(name, index ? &known_->children[*index] : nullptr);
  }
  return children_[entry->second];
}

ColumnProfile& ColumnProfile::Element() {
  if (element_.empty()) {
    const TypeKind kind = known_ != nullptr ? known_->field->type.kind : TypeKind::kVoid;
    const bool is_known = kind == TypeKind::kArray || kind == TypeKind::kMap;
    element_.emplace_back(kind == TypeKind::kMap ? "value" : "element",
                          is_known ? &known_->children.back() : nullptr);
  }
  return element_.front();
}

void ColumnProfile::Merge(const ColumnProfile& later) {
  values_.Merge(later.values_);
  occurrences_ += later.occurrences_;
  for (const ColumnProfile& child : later.children_) ExactChild(child.name_).Merge(child);
  for (const ColumnProfile& element : later.element_) Element().Merge(element);
}

int ColumnProfile::CountColumns() const {
  int count = 1;
  for (const ColumnProfile& child : children_) count += child.CountColumns();
  for (const ColumnProfile& element : element_) count += element.CountColumns() - 1;
  return count;
}

void ColumnProfile::ForEach(const std::string& path,
                            const std::function<void(const std::string&, ColumnProfile&)>& visit) {
  visit(path, *this);
  for (auto* list : {&children_, &element_}) {
    for (ColumnProfile& inner : *list) inner.ForEach(ChildPath(path, inner.name_), visit);
  }
}

SpellingEvidence ColumnProfile::FindEvidence(Spelling given) {
  given.may_detect_comma = true;
  SpellingEvidence evidence;
  ForEach("", [&](const std::string&, const ColumnProfile& column) {
    if (column.known_ != nullptr && column.known_->field->type.kind == TypeKind::kString) return;
    const Spelling own = column.values_.Detect(given);
    if (own.mark >= DecimalMark::kPoint) evidence.marks.insert(own.mark);
    if (own.date_order) evidence.orders.insert(*own.date_order);
    evidence.has_fractions |= column.values_.has_fractions();
  });
  return evidence;
}

FileSpellings ColumnProfile::Settle(const Spelling& given) {
  const auto [marks, orders, has_fractions] = FindEvidence(given);
  FileSpellings spellings{given};
  Spelling& usual = spellings.usual;
  if (orders.size() == 1) usual.date_order = *orders.begin();
  if (marks == std::set{DecimalMark::kPoint}) {
    usual.mark = DecimalMark::kPoint;
  } else if (marks == std::set{DecimalMark::kComma} && given.mark == DecimalMark::kUnknown) {
    usual.mark = DecimalMark::kComma;
  } else if (marks.contains(DecimalMark::kComma) && given.mark == DecimalMark::kProbablyPoint) {
    usual.mark = DecimalMark::kUnknown;
  }
  ForEach("", [&](const std::string& path, ColumnProfile& column) {
    Spelling own = column.values_.Detect(given);
    if (own.mark < DecimalMark::kPoint) own.mark = usual.mark;
    if (own.mark == DecimalMark::kProbablyPoint && column.known_ != nullptr &&
        column.known_->field->type.is_integral() && column.values_.IsWholeOnlyWithPoint()) {
      own.mark = DecimalMark::kPoint;
    }
    if (!own.date_order) own.date_order = usual.date_order;
    column.values_.Settle(own);
    if (own.mark != usual.mark || own.date_order != usual.date_order) {
      spellings.by_path.emplace(FoldCase(path), own);
    }
  });
  return spellings;
}

Field ColumnProfile::InferField(const ReadFileOptions& options, Notices& notices,
                                const std::string& path) const {
  if (auto chosen = FindChosenType(options.column_types, path)) {
    Field field = known_ != nullptr ? *known_->field : Field{name_};
    field.type = std::move(*chosen);
    return field;
  }
  if (known_ == nullptr || known_->field->type.kind == TypeKind::kVoid) {
    if (known_ != nullptr && values_.is_empty()) return *known_->field;
    return InferUnknownField(options, notices, path);
  }
  Field field = *known_->field;
  std::vector<Field>& fields = field.type.children;
  for (const ColumnProfile& child : children_) {
    Field inferred = child.InferField(options, notices, ChildPath(path, child.name_));
    if (child.known_ != nullptr) {
      fields[child.known_ - known_->children.data()] = std::move(inferred);
    } else if (field.type.kind == TypeKind::kStruct) {
      fields.push_back(std::move(inferred));
    }
  }
  for (const ColumnProfile& element : element_) {
    if (element.known_ == nullptr) continue;
    fields.back() = element.InferField(options, notices, ChildPath(path, element.name_));
  }
  return field;
}

Field ColumnProfile::InferUnknownField(const ReadFileOptions& options, Notices& notices,
                                       const std::string& path) const {
  const ValueKind kind = values_.kind();
  if (kind == ValueKind::kArray) {
    if (element_.empty()) return {name_, Type::Array({TypeKind::kString})};
    return {name_,
            Type::Array(element_[0].InferField(options, notices, ChildPath(path, "element")).type)};
  }
  // A struct needs a field, so objects that are all empty stay text.
  if (kind == ValueKind::kObject && !children_.empty()) {
    std::vector<Field> fields;
    fields.reserve(children_.size());
    for (const ColumnProfile& child : children_) {
      fields.push_back(child.InferField(options, notices, ChildPath(path, child.name_)));
    }
    return {name_, Type::Struct(std::move(fields))};
  }
  if (const auto reason = values_.ExplainText()) {
    notices.Add(std::format("column {} is text, {}.", Quoted(path), *reason));
  }
  if (const auto doubt = values_.ExplainDoubt(name_)) {
    notices.Add(std::format("column {} {}.", Quoted(path), *doubt));
  }
  return {name_, values_.ScalarType()};
}

}  // namespace fluvial::formats
