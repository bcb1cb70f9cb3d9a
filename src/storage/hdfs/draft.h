#pragma once

#include <unistd.h>

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "storage/hdfs/web_hdfs.h"
#include "storage/store.h"

namespace fluvial {

/// A file that is written under temporary names beside its own, and then renamed. A request whose
/// fate is unknown may still arrive at any time, so the name that it went to is never used again.
/// What is left under such names is deleted with this object, unless this is a forked child.
class HdfsDraft {
 public:
  HdfsDraft(std::shared_ptr<WebHdfs> web, const std::string& file, Publish publish);
  HdfsDraft(const HdfsDraft&) = delete;
  HdfsDraft& operator=(const HdfsDraft&) = delete;
  ~HdfsDraft();

  /// Makes `bytes` all of the contents.
  void Write(std::string_view bytes);

  /// Adds to what Write began. False if that cannot be done or is in doubt, for an append must
  /// never be repeated: then only TakeBack and a new Write can follow.
  [[nodiscard]] bool Extend(std::string_view bytes);

  /// Hands over, piece by piece, what was surely written, and deletes it.
  void TakeBack(const std::function<void(std::string_view)>& take);

  /// Gives it its name.
  void Finish();

  /// All of Store::PutIfAbsent.
  std::optional<FileInfo> Claim(std::string_view bytes);

 private:
  void Tidy() noexcept;
  std::string NewTemporaryPath();
  HdfsCall RenameCall(const std::string& from, const std::string& to, bool replaces) const;
  std::string Read(const std::string& path, std::int64_t offset, std::int64_t length);
  FileInfo InspectWhole();
  /// Whether `from` has become `to`.
  bool Rename(const std::string& from, const std::string& to, bool replaces);
  void ReplaceInTwoSteps();
  std::optional<FileInfo> SettleClaim(const FileInfo& ours, std::string_view bytes,
                                      const Error& failure);

  std::shared_ptr<WebHdfs> web_;
  std::string subject_;
  std::string final_path_;
  Publish publish_;
  std::string path_;
  std::int64_t size_ = 0;
  bool was_extended_ = false;
  bool may_have_name_ = false;  ///< A rename failed, and may have worked.
  std::set<std::string> leftovers_;
  pid_t owner_ = getpid();
};

}  // namespace fluvial
