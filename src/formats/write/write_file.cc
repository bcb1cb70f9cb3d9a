#include "formats/write/write_file.h"

#include <arrow/io/buffered.h>
#include <arrow/io/compressed.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>

#include "base/control.h"
#include "base/text.h"
#include "formats/file_type.h"
#include "formats/write/output_file.h"
#include "formats/write/row_writer.h"
#include "protocol/arrow_types.h"
#include "protocol/conform.h"

namespace fluvial::formats {
namespace {

constexpr std::int64_t kBufferBytes = 64 << 10;

FileFormat ChooseFormat(const std::string& path, const WriteFileOptions& options) {
  if (options.format) return *options.format;
  if (const auto format = FileTypeOfPath(path).format) return *format;
  if (path == kStandardStream) return FileFormat::kCsv;
  Fail(ErrorCode::kInvalidArgument,
       "cannot tell a file type from the name {}. End it in .csv, .tsv, .json, .jsonl, .parquet or "
       ".arrow, or give --format.",
       Quoted(path));
}

std::unique_ptr<arrow::util::Codec> MakeCodec(arrow::Compression::type compression) {
  if (compression == arrow::Compression::UNCOMPRESSED) return nullptr;
  // The levels of the gzip and zstd commands. Arrow's own for gzip is far slower.
  const int level = compression == arrow::Compression::GZIP ? 6 : 3;
  return Unwrap(arrow::util::Codec::Create(compression, level));
}

/// Hands a writer its rows in the types that ToArrowType gives.
class ConformingWriter final : public RowWriter {
 public:
  ConformingWriter(Conformer conformer, std::unique_ptr<RowWriter> writer)
      : conformer_(std::move(conformer)), writer_(std::move(writer)) {}

  void Write(const BatchPtr& batch) override { writer_->Write(conformer_.Apply(*batch)); }
  void Finish() override { writer_->Finish(); }

 private:
  Conformer conformer_;
  std::unique_ptr<RowWriter> writer_;
};

std::unique_ptr<RowWriter> MakeWriter(FileFormat format, const ArrowSchemaPtr& schema,
                                      const OutputPtr& output, const WriteFileOptions& options) {
  if (format == FileFormat::kParquet) return MakeParquetWriter(schema, output);
  if (format == FileFormat::kArrow) return MakeArrowWriter(schema, output);

  const Schema columns = FromArrowSchema(*schema);
  const ArrowSchemaPtr canonical = ToArrowSchema(columns);
  std::unique_ptr<RowWriter> writer;
  if (format == FileFormat::kTable) {
    writer = MakeTableWriter(*canonical, options.detail_columns, output);
  } else if (format == FileFormat::kVertical) {
    writer = MakeVerticalWriter(output);
  } else {
    writer = MakeTextWriter(*canonical, format, options, output);
  }
  if (canonical->Equals(*schema)) return writer;
  return std::make_unique<ConformingWriter>(Conformer(*schema, columns), std::move(writer));
}

}  // namespace

std::int64_t WriteRowsToFile(BatchSource& rows, const std::string& path,
                             const WriteFileOptions& options) {
  const FileFormat format = ChooseFormat(path, options);
  if (options.inert_formulas && format != FileFormat::kCsv && format != FileFormat::kTsv)
    Fail(ErrorCode::kInvalidArgument,
         "--inert-formulas is only for CSV and TSV. Leave it out, or write one of those.");
  const auto codec = MakeCodec(FileTypeOfPath(path).compression);
  const auto file = std::make_shared<OutputFile>(path, options.control);
  OutputPtr output;
  std::unique_ptr<RowWriter> writer;
  std::int64_t count = 0;
  try {
    output = Unwrap(
        arrow::io::BufferedOutputStream::Create(kBufferBytes, arrow::default_memory_pool(), file));
    if (codec) output = Unwrap(arrow::io::CompressedOutputStream::Make(codec.get(), output));
    writer = MakeWriter(format, rows.schema(), output, options);
    while (const BatchPtr batch = rows.Next()) {
      writer->Write(batch);
      count += batch->num_rows();
      ReportProgress(options.control, {.activity = "writing", .rows = count});
    }
    writer->Finish();
    Check(output->Close());
  } catch (...) {
    file->Abandon();
    throw;
  }
  file->Publish();
  return count;
}

}  // namespace fluvial::formats
