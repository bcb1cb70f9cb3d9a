#include "columnar/encode/flat_encoder.h"

#include <algorithm>

#include <arrow/array.h>
#include <arrow/chunked_array.h>

#include "base/control.h"
#include "base/text.h"
#include "columnar/encode/chunk_bounds.h"
#include "columnar/encode/chunk_builder.h"
#include "columnar/encode/encoding_choice.h"
#include "columnar/encode/number_encodings.h"
#include "columnar/encode/value_dictionary.h"

namespace fluvial {
namespace {

/// As other writers have it. A page is the least that a lookup decodes.
constexpr std::size_t kRowsInPage = 20'000;
/// A page is copied several times on its way, which Arrow does better for huge strings.
constexpr std::int64_t kMaxFlatStringBytes = 64 << 20;

template <typename Value>
class FlatEncoder {
 public:
  FlatEncoder(const arrow::ChunkedArray& column, PageCompressor& compressor, EncodingChoice choice)
      : source_(column), builder_(compressor), uses_deltas_(choice.uses_deltas) {
    if (choice.max_dictionary_size > 0 && column.null_count() < column.length())
      dictionary_.emplace(choice.max_dictionary_size);
  }

  /// False if the dictionary filled up before it was of use, so that it is best to start again
  /// without one.
  bool Run(const std::stop_token& stop) {
    while (!source_.done()) {
      CheckStop({.stop = stop});
      const PageRows<Value> page = source_.Next(kRowsInPage);
      StartBody(page);
      if (dictionary_ && !AddIndices(page)) {
        if (value_count_ == 0 || 2 * dictionary_.value().size() > value_count_) return false;
        EndDictionary();
      }
      if (!dictionary_) AddValues(page);
      value_count_ += page.values.size();
      plain_bytes_ += page.plain.size();
    }
    if (dictionary_) EndDictionary();
    return true;
  }

  EncodedChunk Finish(const parquet::ColumnDescriptor& stored) {
    EncodedChunk chunk = std::move(builder_).Finish(stored);
    bounds_.StoreIn(chunk);
    if (kIsString<Value>) {
      const std::size_t bytes = plain_bytes_ - value_count_ * sizeof(std::uint32_t);
      chunk.metadata.Set(column_field::kSizes, ThriftValue::Struct().With(sizes_field::kStringBytes,
                                                                          ThriftValue::I64(bytes)));
    }
    return chunk;
  }

 private:
  void StartBody(const PageRows<Value>& page) {
    std::uint32_t length = 0;
    body_.Resize(0);
    body_.Room(page.plain.size() + page.count / 4);
    body_.Resize(sizeof length);
    if (page.levels.empty()) {
      AppendRepeated(1, page.count, body_);
    } else {
      AppendRuns(page.levels, 1, body_);
    }
    length = static_cast<std::uint32_t>(body_.size() - sizeof length);
    std::memcpy(body_.Room(0) - body_.size(), &length, sizeof length);
  }

  bool AddIndices(const PageRows<Value>& page) {
    ValueDictionary<Value>& dictionary = dictionary_.value();
    indices_.resize(page.values.size());
    if (!dictionary.Index(page.values, indices_.data())) return false;
    const auto width =
        static_cast<unsigned>(std::bit_width(std::max<std::size_t>(dictionary.size(), 2) - 1));
    *body_.Extend(1) = width;
    AppendRuns(indices_, width, body_);
    builder_.AddPage(body_.bytes(), page.count, PageEncoding::kRunsOfIndices);
    const std::size_t null_count = page.count - page.values.size();
    if (kIsString<Value> && dictionary.size() < page.values.size()) {
      bounds_.AddPage(IndexedValues(dictionary), null_count);
    } else {
      bounds_.AddPage(page.values, null_count);
    }
    return true;
  }

  /// Each once.
  std::vector<Value> IndexedValues(const ValueDictionary<Value>& dictionary) const {
    std::vector<std::uint16_t> is_used(dictionary.size());
    for (const std::uint32_t index : indices_) is_used[index] = 1;
    std::vector<Value> values;
    for (std::size_t index = 0; index < is_used.size(); ++index) {
      if (is_used[index] != 0) values.push_back(dictionary.at(index));
    }
    return values;
  }

  void EndDictionary() {
    builder_.SetDictionary(dictionary_.value().plain(), dictionary_.value().size());
    dictionary_.reset();
  }

  void AddValues(const PageRows<Value>& page) {
    if constexpr (std::is_integral_v<Value>) {
      if (uses_deltas_) AppendDeltas(page.values, body_);
    }
    if (!uses_deltas_) body_.Append(page.plain);
    builder_.AddPage(body_.bytes(), page.count,
                     uses_deltas_ ? PageEncoding::kDeltas : PageEncoding::kPlain);
    bounds_.AddPage(page.values, page.count - page.values.size());
  }

  PageSource<Value> source_;
  ChunkBuilder builder_;
  ChunkBounds<Value> bounds_;
  const bool uses_deltas_;
  std::optional<ValueDictionary<Value>> dictionary_;
  std::vector<std::uint32_t> indices_;
  PageBuffer body_;
  std::size_t value_count_ = 0;
  std::size_t plain_bytes_ = 0;
};

template <typename Value>
EncodedChunk EncodeAs(const arrow::ChunkedArray& column, const parquet::ColumnDescriptor& stored,
                      PageCompressor& compressor, bool allows_deltas, const std::stop_token& stop) {
  for (EncodingChoice choice = ChooseEncoding<Value>(column, compressor, allows_deltas);;
       choice.max_dictionary_size = 0) {
    if (FlatEncoder<Value> encoder(column, compressor, choice); encoder.Run(stop))
      return encoder.Finish(stored);
  }
}

bool HasHugeString(const ArrayPtr& chunk) {
  const auto& strings = static_cast<const arrow::BinaryArray&>(*chunk);
  return strings.total_values_length() > kMaxFlatStringBytes;
}

}  // namespace

bool SuitsFlatEncoder(const arrow::ChunkedArray& column, const parquet::ColumnDescriptor& stored) {
  if (stored.max_definition_level() != 1) return false;
  const arrow::DataType& type = *column.type();
  switch (type.id()) {
    case arrow::Type::INT8:
    case arrow::Type::INT16:
    case arrow::Type::INT32:
    case arrow::Type::INT64:
    case arrow::Type::DATE32:
    case arrow::Type::FLOAT:
    case arrow::Type::DOUBLE:
      return true;
    case arrow::Type::TIMESTAMP:
      return static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::MICRO;
    case arrow::Type::DECIMAL128:
      return stored.physical_type() != parquet::Type::FIXED_LEN_BYTE_ARRAY;
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return std::ranges::none_of(column.chunks(), HasHugeString);
    default:
      return false;
  }
}

EncodedChunk EncodeFlatColumn(const arrow::ChunkedArray& column,
                              const parquet::ColumnDescriptor& stored, PageCompressor& compressor,
                              bool allows_deltas, const std::stop_token& stop) {
  const parquet::Type::type type = stored.physical_type();
  auto* const encode = type == parquet::Type::INT32    ? &EncodeAs<std::int32_t>
                       : type == parquet::Type::INT64  ? &EncodeAs<std::int64_t>
                       : type == parquet::Type::FLOAT  ? &EncodeAs<float>
                       : type == parquet::Type::DOUBLE ? &EncodeAs<double>
                                                       : &EncodeAs<std::string_view>;
  try {
    return encode(column, stored, compressor, allows_deltas, stop);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidValue) throw;
    Fail(error.code(), "cannot store column {} as Parquet: {}.", Quoted(stored.name()),
         error.what());
  }
}

}  // namespace fluvial
