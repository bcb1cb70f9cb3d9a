// Our own encoding and decoding of Parquet, held against Arrow's.

#include "columnar/decode/flat_column.h"

#include <random>

#include <arrow/builder.h>
#include <arrow/compute/cast.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <gtest/gtest.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/page_index.h>
#include <zlib.h>

#include "base/batches.h"
#include "columnar/decode/group_batches.h"
#include "columnar/page_codecs.h"
#include "columnar/parquet_reader.h"
#include "columnar/parquet_writer.h"
#include "protocol/arrow_types.h"

namespace fluvial {
namespace {

using Bytes = std::vector<std::uint8_t>;
using Compression = arrow::Compression;

std::mt19937 Dice(unsigned seed) { return std::mt19937(seed); }

/// Stretches of noise, and repeats of any length and distance.
Bytes Repetitive(std::mt19937& dice, std::size_t size) {
  Bytes bytes;
  while (bytes.size() < size) {
    const std::size_t distance = dice() % (2U << (dice() % 13)) + 1;
    const bool repeats = dice() % 2 == 0 && distance <= bytes.size();
    for (auto left = dice() % (4U << (dice() % 8)); left > 0; --left)
      bytes.push_back(repeats ? bytes[bytes.size() - distance] : static_cast<std::uint8_t>(dice()));
  }
  bytes.resize(size);
  return bytes;
}

std::optional<Bytes> OwnSnappy(const Bytes& packed, std::size_t size) {
  constexpr std::uint8_t kGuard = 0xA5;
  Bytes out(size + 2 * kPageSlackBytes, kGuard);
  const bool is_sound = DecompressSnappy(packed, std::span(out).first(size));
  EXPECT_EQ(std::ranges::count(std::span(out).last(kPageSlackBytes), kGuard), kPageSlackBytes);
  out.resize(size);
  return is_sound ? std::optional(out) : std::nullopt;
}

TEST(PageCodecs, SnappyAgreesWithTheLibraryOnSoundAndDamagedBytes) {
  const auto library = Unwrap(arrow::util::Codec::Create(Compression::SNAPPY));
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    auto dice = Dice(seed);
    const Bytes plain = Repetitive(dice, seed % 50 == 0 ? 100'000 : seed * 7);
    const auto size = std::ssize(plain);
    Bytes packed(library->MaxCompressedLen(size, nullptr));
    packed.resize(Unwrap(library->Compress(size, plain.data(), std::ssize(packed), packed.data())));
    ASSERT_EQ(OwnSnappy(packed, size), plain);
    EXPECT_FALSE(OwnSnappy(packed, size + 1));
    for (int attempt = 0; attempt < 20; ++attempt) {
      Bytes damaged = packed;
      damaged[dice() % damaged.size()] = dice();
      if (attempt == 0) damaged.resize(dice() % damaged.size());
      Bytes out(size);
      const auto length =
          library->Decompress(std::ssize(damaged), damaged.data(), size, out.data());
      ASSERT_EQ(OwnSnappy(damaged, size),
                length.ok() && *length == size ? std::optional(out) : std::nullopt);
    }
  }
}

TEST(PageCodecs, SnappyTakesDistancesOfFourBytes) {
  EXPECT_EQ(OwnSnappy({5, 0x04, 'a', 'b', 0x0B, 2, 0, 0, 0}, 5), (Bytes{'a', 'b', 'a', 'b', 'a'}));
}

TEST(PageCodecs, TheChecksumIsZlibsAtEveryLengthAndAlignment) {
  auto dice = Dice(1);
  const Bytes bytes = Repetitive(dice, 1000);
  for (std::size_t size = 0; size < 900; ++size) {
    const std::span part = std::span(bytes).subspan(size % 17, size);
    ASSERT_EQ(PageChecksum(part), crc32_z(0, part.data(), size)) << size;
  }
}

/// A column of each type that is decoded without Arrow. One in `null_period` values is null.
std::shared_ptr<arrow::Table> FlatSamples(std::mt19937& dice, int rows, unsigned null_period) {
  const unsigned variety = 1U << (dice() % 12);
  arrow::Int32Builder numbers;
  arrow::StringBuilder words;
  for (int row = 0; row < rows; ++row) {
    const auto number = static_cast<int>(row / 100 % 3 == 0 ? 7 : dice() % variety);
    const bool is_null = null_period > 0 && row / 300 != 1 && dice() % null_period == 0;
    Check(is_null ? numbers.AppendNull() : numbers.Append(number - 5));
    Check(is_null ? words.AppendNull()
                  : words.Append(std::string(number % 70, static_cast<char>('a' + number % 26))));
  }
  const auto cast = [](const ArrayPtr& values, const ArrowTypePtr& type) {
    return Unwrap(arrow::compute::Cast(*values, type, arrow::compute::CastOptions::Unsafe()));
  };
  const ArrayPtr integers = Unwrap(numbers.Finish());
  const ArrayPtr longs = cast(integers, arrow::int64());
  const ArrayPtr decimals = cast(integers, arrow::decimal128(18, 3));
  const ArrayPtr strings = Unwrap(words.Finish());
  const std::vector<ArrayPtr> columns = {integers,
                                         longs,
                                         cast(integers, arrow::int8()),
                                         cast(integers, arrow::int16()),
                                         cast(integers, arrow::date32()),
                                         cast(longs, ToArrowType({TypeKind::kTimestamp})),
                                         cast(integers, arrow::float32()),
                                         cast(integers, arrow::float64()),
                                         decimals,
                                         cast(decimals, arrow::decimal128(9, 3)),
                                         strings,
                                         cast(strings, arrow::binary())};
  arrow::FieldVector fields;
  for (const ArrayPtr& column : columns) {
    fields.push_back(arrow::field(std::format("c{}", fields.size()), column->type(),
                                  null_period > 0 || fields.size() % 2 == 0));
  }
  return arrow::Table::Make(arrow::schema(fields), columns);
}

class FileInMemory final : public ReadableFile {
 public:
  explicit FileInMemory(std::string bytes) : bytes_(std::move(bytes)) {}

  std::int64_t size() const override { return std::ssize(bytes_); }

  std::int64_t ReadAt(std::int64_t offset, std::span<char> out) override {
    return bytes_.copy(out.data(), out.size(), std::min(offset, size()));
  }

 private:
  std::string bytes_;
};

std::string AsParquet(const arrow::Table& rows, parquet::WriterProperties::Builder& settings) {
  const auto sink = Unwrap(arrow::io::BufferOutputStream::Create());
  Check(parquet::arrow::WriteTable(rows, arrow::default_memory_pool(), sink, rows.num_rows(),
                                   settings.enable_store_decimal_as_integer()->build()));
  return Unwrap(sink->Finish())->ToString();
}

/// Small pages, and a dictionary that may fill up.
std::string AsRandomParquet(const arrow::Table& rows, std::mt19937& dice, Compression::type codec) {
  parquet::WriterProperties::Builder settings;
  for (const auto& field : rows.fields()) {
    if (arrow::is_floating(field->type()->id()) || dice() % 2 == 0) continue;
    settings.disable_dictionary(field->name())
        ->encoding(field->name(), field->type()->byte_width() > 0
                                      ? parquet::Encoding::DELTA_BINARY_PACKED
                                      : parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY);
  }
  settings.compression(codec)->write_batch_size(dice() % 300 + 1)->data_pagesize(dice() % 4000);
  settings.dictionary_pagesize_limit(dice() % 4000);
  if (dice() % 3 == 0) settings.disable_dictionary();
  if (dice() % 2 == 0) settings.data_page_version(parquet::ParquetDataPageVersion::V2);
  if (dice() % 2 == 0) settings.enable_page_checksum();
  return AsParquet(rows, settings);
}

struct BothDecoders {
  explicit BothDecoders(std::string bytes)
      : input(std::make_shared<ArrowInput>(std::make_shared<FileInMemory>(std::move(bytes)))),
        file(Unwrap(parquet::arrow::OpenFile(input, arrow::default_memory_pool()))) {}

  std::unique_ptr<FlatColumn> Open(int column, bool lists_pages = false) const {
    const auto group = file->parquet_reader()->metadata()->RowGroup(0);
    ChunkListing listing;
    if (lists_pages) listing = ListPages(*input, *group->ColumnChunk(column), std::nullopt);
    EXPECT_TRUE(listing.has_footers_encodings);
    auto flat = FlatColumn::Open(*input, file->manifest().schema_fields[column], *group,
                                 /*read_bytes=*/1, std::move(listing.pages));
    if (!flat) throw std::logic_error("the column was left to Arrow");
    return flat;
  }

  ArrayPtr Own(int column, std::mt19937& dice) const {
    const auto group = file->parquet_reader()->metadata()->RowGroup(0);
    const auto flat = Open(column);
    std::vector<ArrayPtr> batches;
    for (std::int64_t left = group->num_rows(); left > 0; left -= batches.back()->length()) {
      batches.push_back(flat->Read(std::min<std::int64_t>(left, dice() % 1500 + 1)));
      Check(batches.back()->Validate());
    }
    return JoinArrays(batches);
  }

  std::shared_ptr<ArrowInput> input;
  std::unique_ptr<parquet::arrow::FileReader> file;
};

TEST(FlatColumn, GivesWhatWasWrittenInEveryLayout) {
  constexpr std::array kCodecs = {Compression::SNAPPY, Compression::UNCOMPRESSED, Compression::ZSTD,
                                  Compression::GZIP};
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    auto dice = Dice(seed);
    const auto rows = FlatSamples(dice, dice() % 3000 + 1, std::array{0, 1, 2, 9, 500}[seed % 5]);
    const BothDecoders decoders(AsRandomParquet(*rows, dice, kCodecs[seed % 4]));
    for (int column = 0; column < rows->num_columns(); ++column)
      ASSERT_TRUE(decoders.Own(column, dice)->Equals(rows->column(column)->chunk(0))) << column;
  }
}

TEST(FlatColumn, SkipsToAnyRow) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    auto dice = Dice(seed);
    const auto rows = FlatSamples(dice, 5000, seed % 3);
    const BothDecoders decoders(AsRandomParquet(*rows, dice, Compression::SNAPPY));
    for (int column = 0; column < rows->num_columns(); ++column) {
      const auto flat = decoders.Open(column, /*lists_pages=*/seed % 4 != 0);
      for (std::int64_t row = 0; row < 3500;) {
        const std::int64_t skipped = dice() % (2U << (dice() % 10));
        const std::int64_t count = dice() % 300 + 1;
        flat->Skip(skipped);
        ASSERT_TRUE(
            flat->Read(count)->Equals(rows->column(column)->chunk(0)->Slice(row + skipped, count)));
        row += skipped + count;
      }
    }
  }
}

TEST(GroupBatches, NoticeADamagedCountThoughOnlySomeRowsAreRead) {
  auto dice = Dice(1);
  const auto rows = Unwrap(FlatSamples(dice, 300, 0)->SelectColumns({0}));
  parquet::WriterProperties::Builder settings;
  settings.disable_dictionary()->max_rows_per_page(50)->enable_page_checksum();
  std::string bytes = AsParquet(*rows, settings);
  // The struct of a data page, and its first field, the count, doubled.
  const std::size_t count = bytes.find("\x1C\x15\x64") + 2;
  ASSERT_LT(count, 40);
  bytes[count] ^= 4;  // 48, which Arrow believes until the chunk ends.
  const BothDecoders decoders(bytes);
  constexpr std::array kLeaves = {0};
  EXPECT_THROW(GroupBatches(*decoders.file, *decoders.input, 0, kLeaves, {1}), Error);
  GroupBatches unlisted(*decoders.file, *decoders.input, 0, kLeaves, {1, /*may_seek=*/false});
  unlisted.Read(60, 1);
  EXPECT_ANY_THROW(unlisted.Finish());
}

class OutputInMemory final : public WritableFile {
 public:
  explicit OutputInMemory(std::string& bytes) : bytes_(bytes) {}
  void Append(std::string_view bytes) override { bytes_ += bytes; }
  void Close() override {}

 private:
  std::string& bytes_;
};

std::string AsOwnParquet(const arrow::Table& rows, std::int64_t batch_rows) {
  arrow::TableBatchReader batches(rows);
  batches.set_chunksize(batch_rows);
  std::string bytes;
  ParquetWriter writer(std::make_unique<OutputInMemory>(bytes));
  writer.Append(
      RowGroupEncoder(rows.schema(), Properties()).Encode(Unwrap(batches.ToRecordBatches())));
  writer.Close();
  return bytes;
}

TEST(FlatEncoder, BothDecodersGiveItsRowsAndItsPagesHaveArrowsBounds) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    auto dice = Dice(seed);
    const int count = seed % 15 == 0 ? 40'001 : static_cast<int>(dice() % (4U << (seed % 10)) + 1);
    const auto rows = FlatSamples(dice, count, std::array{100'000, 1, 2, 9}[seed % 4]);
    const BothDecoders ours(AsOwnParquet(*rows, dice() % count + 1));
    parquet::WriterProperties::Builder settings;
    const BothDecoders arrows(AsParquet(*rows, *settings.enable_write_page_index()));
    for (int column = 0; column < rows->num_columns(); ++column) {
      SCOPED_TRACE(column);
      ASSERT_TRUE(ours.Own(column, dice)->Equals(rows->column(column)->chunk(0)));
      std::shared_ptr<arrow::ChunkedArray> decoded;
      Check(ours.file->ReadColumn(column, &decoded));
      ASSERT_TRUE(decoded->Equals(rows->column(column)));
      const auto bounds = [&](const BothDecoders& both) {
        const auto index =
            both.file->parquet_reader()->GetPageIndexReader()->RowGroup(0)->GetColumnIndex(column);
        return std::tuple(index->null_pages(), index->null_counts(), index->encoded_min_values(),
                          index->encoded_max_values(), index->boundary_order());
      };
      EXPECT_EQ(bounds(ours), bounds(arrows));
    }
  }
}

TEST(FlatEncoder, LeavesOutTheBytesBehindANull) {
  const std::vector<std::int32_t> offsets = {0, 1, 7, 9};
  const auto words = std::make_shared<arrow::StringArray>(3, arrow::Buffer::FromVector(offsets),
                                                          arrow::Buffer::FromString("ahiddenbc"),
                                                          arrow::Buffer::FromString("\x05"));
  const auto schema = arrow::schema({{"word", words->type()}});
  auto dice = Dice(1);
  const std::string bytes = AsOwnParquet(*arrow::Table::Make(schema, {words}), 3);
  EXPECT_TRUE(BothDecoders(bytes).Own(0, dice)->Equals(*words));
  EXPECT_FALSE(bytes.contains("hidden"));
}

TEST(FlatEncoder, RefusesADecimalThatItWouldCut) {
  arrow::Decimal128Builder prices(arrow::decimal128(9, 0));
  Check(prices.Append(arrow::Decimal128(std::int64_t{1} << 40)));
  const ArrayPtr values = Unwrap(prices.Finish());
  const auto schema = arrow::schema({{"price", values->type()}});
  EXPECT_THROW(AsOwnParquet(*arrow::Table::Make(schema, {values}), 1), Error);
}

TEST(FlatColumn, GivesUpOnDamageOrElseAgreesWithArrow) {
  int refusals = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    auto dice = Dice(seed);
    const auto rows = FlatSamples(dice, 150, seed % 4);
    const std::string sound = AsRandomParquet(*rows, dice, Compression::UNCOMPRESSED);
    const auto footer = BothDecoders(sound).file->parquet_reader()->metadata();
    const auto group = footer->RowGroup(0);
    for (int attempt = 0; attempt < 100; ++attempt) {
      SCOPED_TRACE(std::format("{} {}", seed, attempt));
      const int column = attempt % rows->num_columns();
      const ByteRange chunk = RangeOfChunk(*group->ColumnChunk(column), std::ssize(sound)).value();
      std::string damaged = sound;
      damaged[chunk.start + dice() % chunk.size()] ^= static_cast<char>(1 << (dice() % 8));
      const BothDecoders decoders(damaged);
      try {
        const ArrayPtr own = decoders.Own(column, dice);
        std::shared_ptr<arrow::ChunkedArray> theirs;
        if (decoders.file->ReadColumn(column, &theirs).ok()) {
          EXPECT_TRUE(own->Equals(theirs->chunk(0), arrow::EqualOptions().nans_equal(true)));
        }
      } catch (const Error& error) {
        ASSERT_EQ(error.code(), ErrorCode::kCorruptData) << error.what();
        ++refusals;
      }
    }
  }
  EXPECT_GT(refusals, 500);
}

TEST(FlatColumn, ArrowTakesOverInTheMiddleOfARowGroup) {
  // A page with such long bounds in its header is sound, but beyond what a FlatColumn reads.
  constexpr int kRows = 150'000;
  arrow::StringBuilder words;
  arrow::BooleanBuilder flags;
  for (int row = 0; row < kRows; ++row) {
    Check(words.Append(row == 100'000 ? std::string(30'000, 'z') : std::to_string(row)));
    Check(flags.Append(row % 3 == 0));
  }
  const Schema schema =
      Type::Struct({{"word", {TypeKind::kString}}, {"flag", {TypeKind::kBoolean}}});
  const auto rows = arrow::RecordBatch::Make(ToArrowSchema(schema), kRows,
                                             {Unwrap(words.Finish()), Unwrap(flags.Finish())});
  parquet::WriterProperties::Builder settings;
  settings.disable_dictionary()->disable_write_page_index()->max_statistics_size(1 << 20);
  const std::string bytes = AsParquet(*Unwrap(arrow::Table::FromRecordBatches({rows})), settings);
  auto dice = Dice(1);
  EXPECT_THROW(BothDecoders(bytes).Own(0, dice), Error);

  ParquetReader reader(std::make_shared<FileInMemory>(bytes), "/memory");
  std::vector<BatchPtr> batches;
  reader.Read(reader.row_groups(), schema, ColumnMapping::kNone,
              [&](const BatchPtr& batch, std::int64_t /*first_row*/) {
                batches.push_back(batch);
                return true;
              });
  EXPECT_TRUE(Concatenated(batches)->Equals(*rows));
}

}  // namespace
}  // namespace fluvial
