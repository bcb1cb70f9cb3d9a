#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include <arrow/io/interfaces.h>

#include "base/arrow.h"
#include "storage/store.h"

namespace fluvial {

/// About what one connection carries in the time that a request waits for its first byte.
inline constexpr std::int64_t kMaxGapBytes = 1 << 20;

struct ByteRange {
  std::int64_t start;
  std::int64_t end;

  std::int64_t size() const { return end - start; }
};

/// Sorts the ranges, and joins those between which reading on is quicker than another request.
std::vector<ByteRange> JoinedRanges(std::vector<ByteRange> ranges);

/// Lets Arrow read from a store. One thread at a time.
class ArrowInput final : public arrow::io::RandomAccessFile {
 public:
  explicit ArrowInput(std::shared_ptr<ReadableFile> file) : file_(std::move(file)) {}

  std::int64_t size() const { return file_->size(); }

  /// Reads these ranges, up to `requests` at a time, and serves what lies in one from memory.
  void Fetch(std::span<const ByteRange> ranges, int requests);
  void DropFetched() { fetched_.clear(); }
  bool has_fetched() const { return !fetched_.empty(); }

  /// Throws what the store threw at Arrow, which in places takes any failure for a damaged file.
  void RethrowStoreFailure() const;

  arrow::Result<std::int64_t> GetSize() override { return size(); }
  arrow::Result<std::int64_t> ReadAt(std::int64_t offset, std::int64_t size, void* out) override;
  arrow::Result<BufferPtr> ReadAt(std::int64_t offset, std::int64_t size) override;

  // Parquet reads by position alone.
  arrow::Result<std::int64_t> Read(std::int64_t, void*) override { return NoCursor(); }
  arrow::Result<BufferPtr> Read(std::int64_t) override { return NoCursor(); }
  arrow::Result<std::int64_t> Tell() const override { return NoCursor(); }
  arrow::Status Seek(std::int64_t) override { return NoCursor(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  static arrow::Status NoCursor() {
    return arrow::Status::NotImplemented("a store's file has no cursor");
  }

  /// Null unless one fetched range holds all of these bytes.
  BufferPtr Fetched(std::int64_t offset, std::int64_t size) const;

  std::shared_ptr<ReadableFile> file_;
  std::map<std::int64_t, BufferPtr> fetched_;
  std::exception_ptr store_failure_;
};

}  // namespace fluvial
