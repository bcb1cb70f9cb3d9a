#include "formats/read/text_rows.h"

#include <algorithm>

#include "base/text.h"

namespace fluvial::formats {

TextRows::TextRows(const InputFile& input, const ReadFileOptions& options, const ColumnPlan& known,
                   Notices& notices)
    : input_(input), options_(options), known_(known), notices_(notices) {
  options_.encoding = ChooseEncoding(input, options, notices);
  file_ =
      input.is_csv() ? OpenCsvFile(input, options_, known, notices) : OpenJsonFile(input, options_);
}

ColumnProfile TextRows::ReadProfile(const PassProgress& progress) {
  ColumnProfile profile = ProfileFile(*file_, known_, options_, progress);
  Spelling spelling = file_->given_spelling();
  if (const Excerpt* excerpt = input_.excerpt()) {
    spelling = excerpt->spelling->Learn(profile.FindEvidence(spelling), spelling);
    profile.Settle(spelling);
    spellings_ = FileSpellings{spelling};
  } else {
    spellings_ = profile.Settle(spelling);
  }
  return profile;
}

ColumnProfile TextRows::Survey(const PassProgress& progress) {
  const auto header = file_->header();
  const auto is_typed = [&](const std::string& name) {
    const auto index = known_.names.FindExact(name);
    return index && known_.children[*index].field->type.kind != TypeKind::kVoid;
  };
  ColumnProfile profile("", &known_);
  if (header && input_.excerpt() == nullptr && std::ranges::all_of(*header, is_typed)) {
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
  // Until the whole file has been seen, a later 2,5 could still make thousands of 1.234.
  Spelling unseen = file_->given_spelling();
  if (unseen.mark == DecimalMark::kProbablyPoint && unseen.may_detect_comma)
    unseen.mark = DecimalMark::kUnknown;
  plan_ = std::make_unique<ColumnPlan>(rows_, spellings_.value_or(FileSpellings{unseen}));
  plan_->TakeOrigins(&known_, options_.column_types);
  if (input_.excerpt() != nullptr) plan_->SetInExcerpt();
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
  skipped_.empty.Add(block->skipped.empty);
  skipped_.headers.Add(block->skipped.headers);
  for (const auto& [reading, columns] : block->value_notes) {
    value_notes_[reading].insert(columns.begin(), columns.end());
  }
  return block;
}

void TextRows::Finish() {
  converter_.reset();
  plan_.reset();
  if (const auto [count, line] = skipped_.empty; count > 0) {
    notices_.Add(
        std::format("{}: left out {} empty row{}, from line {} on. To keep rows of nulls, give "
                    "--keep-empty-rows.",
                    input_.name(), count, count == 1 ? "" : "s", line));
  }
  if (const auto [count, line] = skipped_.headers; count > 0) {
    notices_.Add(std::format("{}: left out {} repeat{} of the header, from line {} on.",
                             input_.name(), count, count == 1 ? "" : "s", line));
  }
  notices_.Add(input_.name(), value_notes_);
}

}  // namespace fluvial::formats
