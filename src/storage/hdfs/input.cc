#include "storage/hdfs/input.h"

#include <algorithm>

namespace fluvial {
namespace {

constexpr std::int64_t kHdfsWholeFileBytes = 1 << 20;
constexpr std::int64_t kHdfsTailBytes = 128 << 10;

class HdfsInput final : public ReadableFile {
 public:
  HdfsInput(std::shared_ptr<WebHdfs> web, const std::string& file,
            std::optional<std::int64_t> expected_size)
      : web_(std::move(web)), subject_("cannot read " + file), path_(HdfsPathOf(file)) {
    const bool is_large = expected_size > kHdfsWholeFileBytes;
    if (!is_large && FetchWhole(expected_size)) return;
    const FileInfo info = Inspect();
    tag_ = info.tag;
    size_ = info.size;
    if (!is_large || size_ == 0) return;
    end_.resize(std::min(size_, kHdfsTailBytes));
    Fetch(size_ - std::ssize(end_), end_);
  }

  std::int64_t size() const override { return size_; }

  std::int64_t ReadAt(std::int64_t offset, std::span<char> out) override {
    if (offset >= size_) return 0;
    out = out.first(std::min(std::ssize(out), size_ - offset));
    const std::int64_t end_offset = size_ - std::ssize(end_);
    const std::int64_t missing = std::clamp<std::int64_t>(end_offset - offset, 0, std::ssize(out));
    if (missing > 0) Fetch(offset, out.first(missing));
    if (const std::span rest = out.subspan(missing); !rest.empty())
      end_.copy(rest.data(), rest.size(), offset + missing - end_offset);
    return std::ssize(out);
  }

 private:
  FileInfo Inspect() const {
    const auto entry = web_->Inspect(subject_, path_);
    if (!entry || entry->kind == HdfsEntry::Kind::kFolder)
      Fail(ErrorCode::kFileNotFound, "{}: there is no such file. Check the path.", subject_);
    return entry->info;
  }

  [[noreturn]] void FailAsReplaced() const {
    Fail(ErrorCode::kFileNotFound, "{}: it was replaced while it was being read. Try again.",
         subject_);
  }

  /// Whether the file is small, and has come. A reply does not tell a file's size, so one byte
  /// more is asked for.
  bool FetchWhole(std::optional<std::int64_t> expected_size) {
    HdfsReply reply = web_->Send(HdfsRangeCall(subject_, path_, 0, kHdfsWholeFileBytes + 1));
    reply.RequireOk();
    const std::int64_t got = std::ssize(reply.http.body);
    if (got > kHdfsWholeFileBytes) return false;
    // A data node announces the length. HttpFS ends a reply in good order even if its read failed.
    const bool is_whole = (reply.was_redirected && !reply.http.Header("content-length").empty()) ||
                          got == expected_size || got == Inspect().size;
    if (!is_whole) return false;
    end_ = std::move(reply.http.body);
    size_ = got;
    return true;
  }

  void Fetch(std::int64_t offset, std::span<char> out) const {
    HdfsCall call = HdfsRangeCall(subject_, path_, offset, std::ssize(out));
    call.sink = out;
    const HdfsReply reply = web_->Retrying(subject_, [&] {
      HdfsReply once = web_->SendOnce(call);
      if (once.ok() && once.http.sunk_bytes < std::ssize(out)) {
        once.trouble = Inspect().tag == tag_ ? HdfsTrouble::kPassing : HdfsTrouble::kBeyondEnd;
        once.reason = "the answer ends too soon";
      }
      return once;
    });
    if (reply.trouble == HdfsTrouble::kBeyondEnd) FailAsReplaced();
    reply.RequireOk();
    // WebHDFS has no conditional read.
    if (Inspect().tag != tag_) FailAsReplaced();
  }

  std::shared_ptr<WebHdfs> web_;
  std::string subject_;
  std::string path_;
  std::int64_t size_ = 0;
  std::string end_;  ///< The last bytes, or all.
  std::string tag_;
};

}  // namespace

std::unique_ptr<ReadableFile> OpenHdfsFile(std::shared_ptr<WebHdfs> web, const std::string& file,
                                           std::optional<std::int64_t> expected_size) {
  return std::make_unique<HdfsInput>(std::move(web), file, expected_size);
}

}  // namespace fluvial
