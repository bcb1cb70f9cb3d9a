#pragma once

#include <cstdint>

// The numbers of parquet.thrift: the ids of its structs' fields, and the values of its enums.

namespace fluvial {

namespace file_field {
enum : std::uint8_t { kRowCount = 3, kRowGroups };
}
namespace group_field {
enum : std::uint8_t { kColumns = 1, kSize, kRowCount, kFileOffset = 5, kStoredSize };
}
/// ColumnChunk.
namespace chunk_field {
enum : std::uint8_t {
  kFileOffset = 2,
  kMetadata,
  kOffsetIndexOffset,
  kOffsetIndexLength,
  kColumnIndexOffset,
  kColumnIndexLength
};
}
/// ColumnMetaData.
namespace column_field {
enum : std::uint8_t {
  kType = 1,
  kEncodings,
  kPath,
  kCodec,
  kValueCount,
  kSize,
  kStoredSize,
  kDataOffset = 9,
  kDictionaryOffset = 11,
  kStatistics,
  kPageCounts,
  kBloomOffset,
  kBloomLength,
  kSizes
};
}
namespace statistics_field {
enum : std::uint8_t { kOldMax = 1, kOldMin, kNullCount, kMax = 5, kMin, kMaxIsExact, kMinIsExact };
}
/// SizeStatistics.
namespace sizes_field {
enum : std::uint8_t { kStringBytes = 1 };
}
/// PageEncodingStats.
namespace page_count_field {
enum : std::uint8_t { kKind = 1, kEncoding, kCount };
}
namespace column_index_field {
enum : std::uint8_t { kNullPages = 1, kMins, kMaxes, kOrder, kNullCounts };
}
namespace bounds_order {
enum : std::uint8_t { kNone, kAscending, kDescending };
}
namespace offset_index_field {
enum : std::uint8_t { kLocations = 1 };
}
namespace page_location_field {
enum : std::uint8_t { kOffset = 1, kStoredSize, kFirstRow };
}

namespace page_kind {
enum : std::uint8_t { kData = 0, kDictionary = 2, kDataV2 = 3 };
}
enum class PageEncoding : std::uint8_t {
  kPlain = 0,
  kPlainDictionary = 2,
  kRuns = 3,
  kDeltas = 5,
  /// Of strings: their lengths as kDeltas, and then all their bytes.
  kLengthDeltas = 6,
  kRunsOfIndices = 8
};
namespace page_field {
enum : std::uint8_t { kKind = 1, kSize, kStoredSize, kChecksum, kData, kDictionary = 7, kDataV2 };
}
/// The first two are a dictionary page's too.
namespace page_v1_field {
enum : std::uint8_t { kCount = 1, kEncoding, kLevelEncoding, kRepetitionEncoding };
}
namespace page_v2_field {
enum : std::uint8_t { kCount = 1, kEncoding = 4, kLevelBytes, kRepetitionBytes, kIsCompressed };
}

}  // namespace fluvial
