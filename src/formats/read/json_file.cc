#include <algorithm>

#include "base/text.h"
#include "formats/read/text_file.h"

namespace fluvial::formats {
namespace {

constexpr std::size_t kLayoutSampleBytes = 64 << 10;

/// The position after the string that is open at `position`, or the end.
std::size_t SkipString(std::string_view text, std::size_t position) {
  for (; position < text.size(); ++position) {
    if (text[position] == '"') return position + 1;
    if (text[position] == '\\') ++position;
  }
  return text.size();
}

/// Adds JSON values to profiles.
class JsonProfiler {
 public:
  JsonProfiler(const std::string& file, const ReadFileOptions& options, const Spelling& given)
      : file_(file), options_(options), given_(given) {}

  void Add(JsonCursor& json, ColumnProfile& column) {
    column.CountOccurrence();
    const JsonKind kind = json.Peek();
    const Place place{&file_, json.line()};
    const TypeKind known =
        column.known() != nullptr ? column.known()->field->type.kind : TypeKind::kVoid;
    const bool is_open = known == TypeKind::kVoid;
    ValueProfile& values = column.values();
    if (kind == JsonKind::kString) {
      const std::string_view text = json.ReadString();
      if (std::ranges::contains(options_.null_values, text)) return;
      // Where the type is known, numbers in strings are read, so their spelling matters.
      is_open ? values.AddString(text, place, given_) : values.AddText(text, place, given_);
    } else if (kind == JsonKind::kObject && (is_open || known == TypeKind::kStruct)) {
      values.Add(ValueKind::kObject, "{...}", place);
      json.ReadObject([&](std::string_view key) { Add(json, Child(column, key)); });
    } else if (kind == JsonKind::kObject && known == TypeKind::kMap) {
      json.ReadObject([&](std::string_view) { Add(json, column.Element()); });
    } else if (kind == JsonKind::kArray && (is_open || known == TypeKind::kArray)) {
      values.Add(ValueKind::kArray, "[...]", place);
      json.ReadArray([&] { Add(json, column.Element()); });
    } else {
      const std::string_view text = json.ReadRaw();
      if (std::ranges::contains(options_.null_values, text)) return;
      if (is_open && kind == JsonKind::kNumber) values.AddNumber(text, place);
      if (is_open && kind == JsonKind::kBoolean) values.Add(ValueKind::kBoolean, text, place);
    }
  }

 private:
  ColumnProfile& Child(ColumnProfile& parent, std::string_view key) {
    const std::size_t before = parent.children().size();
    ColumnProfile& child = parent.Child(key);
    if (parent.children().size() > before) RequireFewColumns(++columns_);
    return child;
  }

  const std::string& file_;
  const ReadFileOptions& options_;
  Spelling given_;
  int columns_ = 0;
};

class JsonFile final : public TextFile {
 public:
  JsonFile(const InputFile& file, const ReadFileOptions& options) : file_(file), options_(options) {
    const DecodedText text = OpenAsText(file, options.encoding);
    encoding_ = text.encoding;
    if (file.excerpt() != nullptr) return;
    std::string head;
    text.reader->Fill(head, kLayoutSampleBytes);
    is_array_ = Trim(head).starts_with('[');
    if (Trim(head).empty() && head.size() < kLayoutSampleBytes) {
      Fail(ErrorCode::kInvalidInput, "{} is blank. Check the program that wrote it.", file.name());
    }
  }

  BlockReader OpenBlocks(std::size_t block_bytes) const override {
    const std::int64_t first_line = file_.excerpt() != nullptr ? file_.excerpt()->first_line : 1;
    return {OpenAsText(file_, options_.encoding), 0, first_line, block_bytes};
  }

  Spelling given_spelling() const override {
    return SpellingOfOptions(options_, DecimalMark::kProbablyPoint, false);
  }

  std::optional<std::vector<std::string>> header() const override { return std::nullopt; }

  // Blocks end with the closing brace of a row, whether or not the rows are in an array.
  std::size_t FindCut(std::string_view text, std::int64_t max_records) const override {
    std::size_t cut = 0;
    std::int64_t depth = 0;
    for (std::size_t position = 0; position < text.size() && max_records > 0;) {
      const char c = text[position++];
      if (c == '"') {
        position = SkipString(text, position);
      } else if (c == '{') {
        ++depth;
      } else if (c == '}' && --depth <= 0) {
        cut = position;
        --max_records;
      }
    }
    return cut;
  }

  void Profile(const TextBlock& block, ColumnProfile& rows) const override {
    JsonProfiler profiler(file_.name(), options_, given_spelling());
    ForEachRow(block, [&](JsonCursor& json) { profiler.Add(json, rows); });
  }

  SkippedRows Convert(const TextBlock& block, const ColumnPlan& /*plan*/,
                      ColumnBuilder& rows) const override {
    ForEachRow(block, [&](JsonCursor& json) { rows.AppendJson(json); });
    return {};
  }

 private:
  using RowFunction = std::function<void(JsonCursor&)>;

  void ForEachRow(const TextBlock& block, const RowFunction& on_row) const {
    RequireUtf8(file_.name(), encoding_, block);
    JsonCursor json(block.text, block.first_line);
    try {
      is_array_ ? ReadElements(block, json, on_row) : ReadSequence(json, on_row);
      if (block.is_cut_short) json.FailExpecting("a row");
    } catch (const Error& error) {
      if (block.is_cut_short && json.position() + 16 > block.text.size()) {
        Fail(ErrorCode::kLimitExceeded,
             "{}, line {}: an object is larger than {} MiB. If the rows are an array inside it, "
             "take that out first, as with: jq -c '.rows[]'.",
             file_.name(), block.first_line, kMaxRecordBytes >> 20);
      }
      const auto* about_value = dynamic_cast<const ValueError*>(&error);
      Fail(error.code(), "{}{}: {}", DescribePosition(file_.name(), block, json.position()),
           about_value != nullptr ? " (" + Quoted(about_value->column()) + ")" : "", error.what());
    }
  }

  static void ReadRow(JsonCursor& json, const RowFunction& on_row) {
    if (json.PeekCharacter() != '{') json.FailExpecting("a row, which is an object in braces,");
    on_row(json);
  }

  static void ReadSequence(JsonCursor& json, const RowFunction& on_row) {
    while (!json.AtEnd()) {
      // Each of several files that were joined may have had one.
      if (!json.TakeWord(kByteOrderMark)) ReadRow(json, on_row);
    }
  }

  static void ReadElements(const TextBlock& block, JsonCursor& json, const RowFunction& on_row) {
    if (block.is_first && json.Take('[') && json.PeekCharacter() != ']') ReadRow(json, on_row);
    while (json.Take(',')) ReadRow(json, on_row);
    if (!block.is_last && json.AtEnd()) return;
    if (!json.Take(']')) json.FailExpecting("',' or ']'");
    if (!json.AtEnd()) json.FailExpecting("nothing after the array");
  }

  const InputFile& file_;
  const ReadFileOptions& options_;
  std::string encoding_;
  bool is_array_ = false;
};

}  // namespace

std::unique_ptr<TextFile> OpenJsonFile(const InputFile& file, const ReadFileOptions& options) {
  return std::make_unique<JsonFile>(file, options);
}

}  // namespace fluvial::formats
