#include <map>
#include <memory>

#include <simdjson.h>

#include "base/text.h"
#include "protocol/statistics.h"

namespace fluvial {
namespace {

namespace json = simdjson::ondemand;

enum class Section { kMin, kMax, kNullCount, kNanCount };

/// The wanted columns as a tree of names.
struct Wanted {
  std::optional<std::size_t> column;
  std::map<std::string, Wanted, std::less<>> children;
};

std::optional<Section> SectionNamed(std::string_view key) {
  if (key == "minValues") return Section::kMin;
  if (key == "maxValues") return Section::kMax;
  if (key == "nullCount") return Section::kNullCount;
  if (key == "nanCount") return Section::kNanCount;
  return std::nullopt;
}

/// Numbers are taken as text, so that a decimal keeps every digit.
Value BoundOf(json::value& value, const Type& type) {
  const json::json_type found = value.type();
  std::optional<Value> bound;
  if (found == json::json_type::string && type.kind != TypeKind::kBinary) {
    bound = ParseValue(value.get_string().value(), type);
  } else if ((found == json::json_type::number && type.is_numeric()) ||
             (found == json::json_type::boolean && type.kind == TypeKind::kBoolean)) {
    bound = ParseValue(Trim(value.raw_json_token()), type);
  }
  return std::move(bound).value_or(Value());
}

std::optional<std::int64_t> CountOf(json::value& value) {
  const auto count = ParseNumber<std::int64_t>(Trim(value.raw_json_token()));
  return count >= 0 ? count : std::nullopt;
}

}  // namespace

class StatisticsParser::Impl {
 public:
  explicit Impl(std::vector<StatisticsColumn> columns) : columns_(std::move(columns)) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      Wanted* node = &wanted_;
      for (const std::string& name : columns_[i].physical_path) node = &node->children[name];
      node->column = i;
    }
  }

  FileStatistics& Parse(std::string_view text) {
    Forget();
    if (text.empty()) return result_;
    padded_.reserve(text.size() + simdjson::SIMDJSON_PADDING);
    padded_ = text;
    try {
      json::document document = parser_.iterate(padded_.data(), padded_.size(), padded_.capacity());
      for (json::field member : document.get_object()) ReadMember(member);
    } catch (const simdjson::simdjson_error&) {
      Forget();
    }
    return result_;
  }

 private:
  void Forget() {
    result_.row_count.reset();
    result_.tight_bounds.reset();
    result_.columns.assign(columns_.size(), {});
  }

  void ReadMember(json::field& member) {
    const std::string_view key = member.escaped_key();
    if (key == "numRecords") {
      result_.row_count = CountOf(member.value());
    } else if (bool tight = false;
               key == "tightBounds" && member.value().get(tight) == simdjson::SUCCESS) {
      result_.tight_bounds = tight;
    } else if (const auto section = SectionNamed(key); section && !columns_.empty()) {
      Read(member.value(), wanted_, *section);
    }
  }

  void Read(json::value& value, const Wanted& wanted, Section section) {
    if (wanted.column) {
      ColumnStatistics& column = result_.columns[*wanted.column];
      if (section == Section::kMin || section == Section::kMax) {
        (section == Section::kMin ? column.min : column.max) =
            BoundOf(value, columns_[*wanted.column].type);
      } else {
        (section == Section::kNullCount ? column.null_count : column.nan_count) = CountOf(value);
      }
    } else if (value.type() == json::json_type::object) {
      for (json::field member : value.get_object()) {
        const auto child = wanted.children.find(member.unescaped_key().value());
        if (child != wanted.children.end()) Read(member.value(), child->second, section);
      }
    }
  }

  std::vector<StatisticsColumn> columns_;
  Wanted wanted_;
  json::parser parser_;
  std::string padded_;
  FileStatistics result_;
};

StatisticsParser::StatisticsParser(std::vector<StatisticsColumn> columns)
    : impl_(std::make_unique<Impl>(std::move(columns))) {}

StatisticsParser::~StatisticsParser() = default;

FileStatistics& StatisticsParser::Parse(std::string_view json) { return impl_->Parse(json); }

}  // namespace fluvial
