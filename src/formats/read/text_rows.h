#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/read/text_passes.h"

namespace fluvial::formats {

/// The rows of one CSV or JSON file: first looked at to choose types, then read in those types.
class TextRows {
 public:
  /// The arguments must outlive it. `known` is the struct of the columns whose types are set.
  TextRows(const InputFile& input, const ReadFileOptions& options, const ColumnPlan& known,
           Notices& notices);

  /// The file's columns. Their values are read only if the type of one is not known.
  ColumnProfile Survey(const PassProgress& progress);

  /// Prepares to read the file's columns in the types that `all` has for them, which `names` finds.
  void Start(const Schema& all, const NameIndex& names);

  /// The columns that the file has.
  const std::vector<std::string>& columns() const { return columns_; }

  /// A struct of columns(); or absent at the end, after giving the notices about the rows.
  std::optional<ConvertedBlock> Next();

 private:
  ColumnProfile ReadProfile(const PassProgress& progress);
  void StartConverting();
  std::optional<ConvertedBlock> ConvertNext();
  void Finish();

  const InputFile& input_;
  ReadFileOptions options_;  // With this file's encoding.
  const ColumnPlan& known_;
  Notices& notices_;
  std::unique_ptr<TextFile> file_;
  std::vector<std::string> columns_;
  std::optional<FileSpellings> spellings_;  // Once the values have been looked at.
  Field rows_;
  std::unique_ptr<ColumnPlan> plan_;
  std::unique_ptr<BlockConverter> converter_;
  std::int64_t blocks_done_ = 0;
  SkippedRows skipped_;
  ValueNotes value_notes_;
};

}  // namespace fluvial::formats
