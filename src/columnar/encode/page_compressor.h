#pragma once

#include <memory>
#include <optional>

#include <arrow/util/compression.h>

#include "columnar/page_bytes.h"

namespace fluvial {

/// Compresses one page after another.
class PageCompressor {
 public:
  PageCompressor(arrow::Compression::type compression, std::optional<int> level);

  /// Its number in parquet.thrift.
  int codec_number() const;

  /// What is stored is the two parts one after the other. They last until the next call.
  struct Stored {
    PageBytes start;
    PageBytes rest;
  };

  /// Snappy that would gain little is written as one literal, which costs no time to write or read.
  Stored Compress(PageBytes page);

  /// For pages that are unlike those before.
  void Forget() {
    last_gained_ = false;
    pause_pages_ = untried_pages_left_ = 0;
  }

  std::size_t CompressedSize(PageBytes bytes) { return Compressed(bytes).size(); }

 private:
  PageBytes Compressed(PageBytes bytes);
  std::optional<PageBytes> SnappyIfItGains(PageBytes page);

  const arrow::Compression::type compression_;
  /// Null without compression.
  const std::unique_ptr<arrow::util::Codec> codec_;
  PageBuffer out_;
  bool last_gained_ = false;
  /// After each try that gains too little, more pages go untried.
  int pause_pages_ = 0;
  int untried_pages_left_ = 0;
};

}  // namespace fluvial
