#include "formats/read/text_rows.h"

#include <algorithm>

#include "base/text.h"

namespace fluvial::formats {

TextRows::TextRows(const InputFile& input, const ReadFileOptions& options, const ColumnPlan& known,
                   Notices& notices)
    : input_(input), options_(options), known_(known), notices_(notices) {
  const bool is_csv = input.format() == FileFormat::kCsv || input.format() == FileFormat::kTsv;
  file_ = is_csv ? OpenCsvFile(input, options, known, notices) : OpenJsonFile(input, options);
}

ColumnProfile TextRows::ReadProfile(const PassProgress& progress) {
  ColumnProfile profile = ProfileFile(*file_, known_, options_, progress);
  spellings_ = profile.Settle(file_->given_spelling());
  return profile;
}

ColumnProfile TextRows::Survey(const PassProgress& progress) {
  const auto header = file_->header();
  const auto is_typed = [&](const std::string& name) {
    const auto index = known_.names.FindExact(name);
    return index && known_.children[*index].field->type.kind != TypeKind::kVoid;
  };
  ColumnProfile profile("", &known_);
  if (header && std::ranges::all_of(*header, is_typed)) {
    for (const std::string& name : *header) profile.ExactChild(name);
  } else {
    profile = ReadProfile(progress);
  }
  for (const ColumnProfile& column : profile.children()) columns_.push_back(column.name());
  return profile;
}

void TextRows::Start(const Schema& all, const NameIndex& names) {
  rows_.type = Type::Struct({});
  for (const std::string& name : columns_) {
    if (const auto index = names.FindExact(name))
      rows_.type.children.push_back(all.children[*index]);
  }
  StartConverting();
}

void TextRows::StartConverting() {
  converter_.reset();
  plan_ = std::make_unique<ColumnPlan>(rows_,
                                       spellings_.value_or(FileSpellings{file_->given_spelling()}));
  for (const auto& [name, type] : options_.column_types) {
    if (const auto index = plan_->names.FindExact(name))
      plan_->children[*index].may_drop_nanos = true;
  }
  converter_ = std::make_unique<BlockConverter>(*file_, *plan_, options_, blocks_done_);
}

std::optional<ConvertedBlock> TextRows::ConvertNext() {
  try {
    return converter_->Next();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kAmbiguousInput || spellings_) throw;
  }
  // The rest of the file may settle it. The rows so far read the same however it does.
  converter_.reset();
  ReadProfile({.activity = "analyzing", .bytes_total = input_.stored_bytes()});
  StartConverting();
  return converter_->Next();
}

std::optional<ConvertedBlock> TextRows::Next() {
  std::optional<ConvertedBlock> block = ConvertNext();
  if (!block) {
    Finish();
    return block;
  }
  ++blocks_done_;
  if (empty_rows_.count == 0) empty_rows_.first_line = block->empty_rows.first_line;
  empty_rows_.count += block->empty_rows.count;
  for (const auto& [marker, columns] : block->null_markers) {
    null_markers_[marker].insert(columns.begin(), columns.end());
  }
  return block;
}

void TextRows::Finish() {
  converter_.reset();
  plan_.reset();
  if (empty_rows_.count > 0) {
    notices_.Add(
        std::format("{}: left out {} empty row{}, from line {} on. To keep rows of nulls, give "
                    "--keep-empty-rows.",
                    input_.name(), empty_rows_.count, empty_rows_.count == 1 ? "" : "s",
                    empty_rows_.first_line));
  }
  for (const auto& [marker, columns] : null_markers_) {
    notices_.Add(std::format("{}: read {} as null in {}.", input_.name(), Quoted(marker),
                             ListNames({columns.begin(), columns.end()})));
  }
}

}  // namespace fluvial::formats
