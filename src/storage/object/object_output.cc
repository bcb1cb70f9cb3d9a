#include "storage/object/object_output.h"

#include <unistd.h>

#include <deque>
#include <future>
#include <utility>

namespace fluvial {
namespace {

constexpr std::size_t kFirstPartBytes = 8 << 20;
/// S3 takes 10,000 parts. Growing, they make an object of 500 GB.
constexpr int kPartsOfOneSize = 2000;
constexpr int kMaxPartDoublings = 4;
/// These bound the memory of parts under way.
constexpr std::size_t kMaxPartsOfOneObject = 4;
constexpr int kMaxPartsOfOneBucket = 12;

class ObjectOutput final : public WritableFile {
 public:
  ObjectOutput(std::shared_ptr<ObjectWriters> writers, std::string key, Publish publish)
      : writers_(std::move(writers)), key_(std::move(key)), publish_(publish) {}
  ObjectOutput(const ObjectOutput&) = delete;
  ObjectOutput& operator=(const ObjectOutput&) = delete;

  ~ObjectOutput() override {
    if (getpid() != owner_) {
      // A forked child has no such threads to wait for.
      std::ignore = std::make_unique<decltype(under_way_)>(std::move(under_way_)).release();
      return;
    }
    if (is_closed_) return;
    under_way_.clear();
    try {
      if (may_exist_ && publish_ == Publish::kUnderNewName) writers_->bucket->Delete(key_);
      if (upload_) upload_->Abort();
    } catch (const std::exception&) {
      return;  // The first failure is the one to report. No commit names what is left.
    }
  }

  void Append(std::string_view bytes) override {
    size_ += std::ssize(bytes);
    while (buffer_.size() + bytes.size() > PartBytes()) {
      const std::size_t room = PartBytes() - buffer_.size();
      buffer_ += bytes.substr(0, room);
      bytes.remove_prefix(room);
      SendBuffer();
    }
    buffer_ += bytes;
  }

  void Close() override {
    if (upload_) {
      SendBuffer();
      while (!under_way_.empty()) AwaitOldest();
      if (std::ssize(sent_) != parts_)
        Fail(ErrorCode::kBug, "{} was closed after a part of it had failed.", key_);
      may_exist_ = true;
      upload_->Complete(sent_, size_);
    } else {
      PutWhole();
    }
    is_closed_ = true;
  }

 private:
  std::size_t PartBytes() const {
    return kFirstPartBytes << std::min(parts_ / kPartsOfOneSize, kMaxPartDoublings);
  }

  void PutWhole() {
    const std::string bytes = std::move(buffer_);
    try {
      writers_->bucket->Put(key_, bytes);
    } catch (const Error& error) {
      // After a plain refusal there is nothing to delete.
      may_exist_ = error.code() == ErrorCode::kStorageFailure;
      throw;
    }
    may_exist_ = true;
    if (publish_ == Publish::kUnderNewName) writers_->proof.TryWith(key_, bytes);
  }

  void SendBuffer() {
    if (!upload_) upload_ = writers_->bucket->StartUpload(key_);
    std::atomic<int>& of_bucket = writers_->parts_under_way;
    while (!under_way_.empty() &&
           (under_way_.size() >= kMaxPartsOfOneObject || of_bucket >= kMaxPartsOfOneBucket))
      AwaitOldest();
    const bool is_crowded = ++of_bucket > kMaxPartsOfOneBucket;
    std::unique_ptr<std::atomic<int>, void (*)(std::atomic<int>*)> slot(
        &of_bucket, [](std::atomic<int>* count) { --*count; });
    under_way_.push_back(
        std::async(std::launch::async, [this, number = ++parts_, bytes = std::exchange(buffer_, {}),
                                        held = std::move(slot)]() mutable {
          // A future keeps its function, and so these, until it is awaited.
          const auto released = std::move(held);
          const std::string part = std::move(bytes);
          return upload_->SendPart(number, part);
        }));
    if (is_crowded) AwaitOldest();
  }

  void AwaitOldest() {
    std::future<std::string> oldest = std::move(under_way_.front());
    under_way_.pop_front();
    sent_.push_back(oldest.get());
  }

  std::shared_ptr<ObjectWriters> writers_;
  std::string key_;
  Publish publish_;
  pid_t owner_ = getpid();
  std::string buffer_;
  std::int64_t size_ = 0;
  int parts_ = 0;
  bool may_exist_ = false;
  bool is_closed_ = false;
  std::unique_ptr<PartUpload> upload_;
  std::vector<std::string> sent_;
  std::deque<std::future<std::string>> under_way_;
};

}  // namespace

std::unique_ptr<WritableFile> CreateObject(std::shared_ptr<ObjectWriters> writers, std::string key,
                                           Publish publish) {
  return std::make_unique<ObjectOutput>(std::move(writers), std::move(key), publish);
}

}  // namespace fluvial
