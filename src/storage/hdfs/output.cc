#include "storage/hdfs/output.h"

#include <sys/mman.h>

#include <cerrno>
#include <future>

#include "base/file_descriptor.h"
#include "storage/hdfs/draft.h"

namespace fluvial {
namespace {

constexpr std::size_t kHdfsPieceBytes = 8 << 20;

/// Takes a file's pieces in order, and appends each. Once an append fails, it gathers the file on
/// the local disk for one request, which can be repeated. Appends always fail with erasure coding,
/// and with fewer data nodes than replicas.
class HdfsUpload {
 public:
  HdfsUpload(std::shared_ptr<WebHdfs> web, const std::string& file, Publish publish)
      : draft_(std::move(web), file, publish) {}

  void Add(std::string_view piece) {
    if (size_ == 0) {
      draft_.Write(piece);
    } else if (!gathered_ && !draft_.Extend(piece)) {
      gathered_.emplace(FileDescriptor::Temporary());
      draft_.TakeBack([this](std::string_view bytes) { gathered_->WriteAll(bytes); });
    }
    if (gathered_) gathered_->WriteAll(piece);
    size_ += piece.size();
  }

  void Finish(std::string_view last_piece) {
    Add(last_piece);
    if (gathered_) {
      void* start = mmap(nullptr, size_, PROT_READ, MAP_SHARED, gathered_->get(), 0);
      if (start == MAP_FAILED) FailWithErrno(errno, "read", gathered_->path());
      const auto unmap = [this](char* mapped) { munmap(mapped, size_); };
      const std::unique_ptr<char, decltype(unmap)> bytes(static_cast<char*>(start), unmap);
      draft_.Write({bytes.get(), size_});
    }
    draft_.Finish();
  }

 private:
  HdfsDraft draft_;
  std::size_t size_ = 0;
  std::optional<FileDescriptor> gathered_;
};

/// Fills one piece while a thread sends the one before.
class HdfsOutput final : public WritableFile {
 public:
  HdfsOutput(std::shared_ptr<WebHdfs> web, const std::string& file, Publish publish)
      : work_(std::make_unique<Work>(std::move(web), file, publish)) {}
  HdfsOutput(const HdfsOutput&) = delete;
  HdfsOutput& operator=(const HdfsOutput&) = delete;
  ~HdfsOutput() override {
    // A forked child has no such thread to wait for.
    if (getpid() != owner_) std::ignore = work_.release();
  }

  void Append(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (filling_.size() == kHdfsPieceBytes) {
        AwaitSending();
        std::swap(filling_, work_->piece);
        filling_.clear();
        filling_.reserve(kHdfsPieceBytes);
        work_->sending =
            std::async(std::launch::async, [&work = *work_] { work.upload.Add(work.piece); });
      }
      const std::string_view some = bytes.substr(0, kHdfsPieceBytes - filling_.size());
      filling_ += some;
      bytes.remove_prefix(some.size());
    }
  }

  void Close() override {
    AwaitSending();
    work_->sending = std::async(std::launch::deferred, [this] { work_->upload.Finish(filling_); });
    AwaitSending();
  }

 private:
  struct Work {
    Work(std::shared_ptr<WebHdfs> web, const std::string& file, Publish publish)
        : upload(std::move(web), file, publish) {}

    HdfsUpload upload;
    std::string piece;
    std::shared_future<void> sending;  // Last, so that the thread ends before the rest goes.
  };

  /// Once it has thrown it always does, so a file with a piece missing is never closed.
  void AwaitSending() const {
    if (work_->sending.valid()) work_->sending.get();
  }

  std::unique_ptr<Work> work_;
  std::string filling_;
  pid_t owner_ = getpid();
};

}  // namespace

std::unique_ptr<WritableFile> CreateHdfsFile(std::shared_ptr<WebHdfs> web, const std::string& file,
                                             Publish publish) {
  return std::make_unique<HdfsOutput>(std::move(web), file, publish);
}

}  // namespace fluvial
