#include "storage/hdfs/hdfs_store.h"

#include <algorithm>
#include <set>

#include "base/uri.h"
#include "base/work_queue.h"
#include "storage/hdfs/draft.h"
#include "storage/hdfs/input.h"
#include "storage/hdfs/output.h"
#include "storage/hdfs/web_hdfs.h"
#include "storage/process_lock.h"

namespace fluvial {
namespace {

/// Empty for what lies in the root.
std::string HdfsFolderOf(const std::string& path) { return path.substr(0, path.rfind('/')); }

bool IsHdfsLogFolder(std::string_view folder) { return folder.ends_with("/_delta_log"); }

class HdfsStore final : public Store {
 public:
  explicit HdfsStore(std::shared_ptr<WebHdfs> web) : web_(std::move(web)) {}

  std::unique_ptr<ReadableFile> Open(const std::string& file,
                                     std::optional<std::int64_t> expected_size) override {
    return OpenHdfsFile(web_, file, expected_size);
  }

  std::optional<FileInfo> Stat(const std::string& file) override {
    auto entry = web_->Inspect("cannot inspect " + file, HdfsPathOf(file));
    if (!entry || entry->kind == HdfsEntry::Kind::kFolder) return std::nullopt;
    entry->info.name = file.substr(file.rfind('/') + 1);
    return entry->info;
  }

  std::vector<FileInfo> List(const std::string& folder, std::string_view start_after) override {
    // HDFS sorts by signed bytes. So it cannot start at a name that is not ASCII, and it passes
    // over one that first differs from the start in such a byte, as no file of a log does.
    const bool is_ascii =
        std::ranges::all_of(start_after, [](unsigned char c) { return c < 0x80; });
    std::vector<FileInfo> files;
    for (HdfsEntry& entry : Entries(folder, std::string(is_ascii ? start_after : ""))) {
      if (entry.kind == HdfsEntry::Kind::kFile && entry.info.name > start_after)
        files.push_back(std::move(entry.info));
    }
    std::ranges::sort(files, {}, &FileInfo::name);
    return files;
  }

  std::vector<FileInfo> ListTree(const std::string& folder,
                                 const std::function<bool(std::string_view)>& skip) override {
    using Listing = std::pair<std::string, std::vector<HdfsEntry>>;
    WorkQueue<Listing> listings(kRequestsInFlight);
    const auto list = [&](const std::string& prefix) {
      listings.Push([this, &folder, prefix] {
        return Listing(prefix, Entries(prefix.empty() ? folder : folder + "/" + prefix, ""));
      });
    };
    std::vector<FileInfo> files;
    for (list(""); !listings.empty();) {
      auto [prefix, entries] = listings.Pop();
      for (HdfsEntry& entry : entries) {
        if (skip(entry.info.name)) continue;
        entry.info.name.insert(0, prefix);
        entry.info.is_link = entry.kind == HdfsEntry::Kind::kLink;
        if (entry.kind == HdfsEntry::Kind::kFolder) {
          list(entry.info.name + "/");
        } else {
          files.push_back(std::move(entry.info));
        }
      }
    }
    std::ranges::sort(files, {}, &FileInfo::name);
    return files;
  }

  void Delete(const std::string& folder, std::span<const std::string> paths) override {
    const std::string top = HdfsPathOf(folder);
    const std::string below = top == "/" ? top : top + "/";
    std::vector<std::string> parents(paths.size());
    // An interrupted cleanup of a log must leave no gap in it.
    ParallelFor(paths.size(), IsHdfsLogFolder(folder) ? 1 : kRequestsInFlight, [&](std::size_t i) {
      const std::string file = std::format("{}/{}", folder, paths[i]);
      if (DeleteFile(file)) parents[i] = HdfsFolderOf(HdfsPathOf(file));
    });

    std::map<std::ptrdiff_t, std::set<std::string>, std::greater<>> by_depth;
    const auto add = [&](const std::string& path) {
      if (path.starts_with(below)) by_depth[std::ranges::count(path, '/')].insert(path);
    };
    std::ranges::for_each(parents, add);
    while (!by_depth.empty()) {
      std::vector<std::string> level(std::from_range, by_depth.extract(by_depth.begin()).mapped());
      ParallelFor(level.size(), kRequestsInFlight, [&](std::size_t i) {
        level[i] = DeleteIfEmpty(level[i]) ? HdfsFolderOf(level[i]) : "";
      });
      std::ranges::for_each(level, add);
    }
  }

  std::unique_ptr<WritableFile> Create(const std::string& file, Publish publish) override {
    NoteNewFolders(file);
    return CreateHdfsFile(web_, file, publish);
  }

  std::optional<FileInfo> PutIfAbsent(const std::string& file, std::string_view bytes,
                                      Durability) override {
    NoteNewFolders(file);
    return HdfsDraft(web_, file, Publish::kAtomically).Claim(bytes);
  }

  /// A name node answers only when a change is in its journal, and a file brings its folders.
  void SyncFolder(const std::string&) override {}

  void Discard(const std::string& file) override {
    DeleteFile(file);
    for (std::string folder = HdfsFolderOf(HdfsPathOf(file));
         OriginOfFolder(folder) == FolderOrigin::kOurs && DeleteIfEmpty(folder);)
      folder = HdfsFolderOf(folder);
  }

 private:
  enum class FolderOrigin { kUnknown, kFound, kOurs };

  /// A missing folder is empty, and so is a file.
  std::vector<HdfsEntry> Entries(const std::string& folder, std::string start_after) {
    HdfsCall call{.subject = "cannot list " + folder,
                  .operation = "LISTSTATUS_BATCH",
                  .path = HdfsPathOf(folder)};
    std::vector<HdfsEntry> entries;
    while (true) {
      if (!start_after.empty()) call.parameters["startAfter"] = start_after;
      const HdfsReply reply = web_->Send(call);
      if (reply.trouble == HdfsTrouble::kMissing) return {};
      HdfsPage page = reply.Page();
      if (!page.entries.empty() && page.entries.back().info.name.empty()) return {};
      if (!page.is_last && (page.entries.empty() || page.entries.back().info.name == start_after)) {
        Fail(ErrorCode::kStorageFailure,
             "{}: its pages do not advance. Check that the gateway passes startAfter on.",
             call.subject);
      }
      entries.append_range(std::views::as_rvalue(page.entries));
      if (page.is_last) break;
      start_after = entries.back().info.name;
    }
    // This spares the next commit a request.
    if (IsHdfsLogFolder(folder)) NoteFound(call.path);
    return entries;
  }

  /// Whether its folder is there, and may have become empty.
  bool DeleteFile(const std::string& file) {
    const HdfsCall call{.subject = "cannot delete " + file,
                        .method = "DELETE",
                        .operation = "DELETE",
                        .path = HdfsPathOf(file)};
    const HdfsReply reply = web_->Send(call);
    if (reply.trouble == HdfsTrouble::kMissing) return false;
    if (reply.Boolean()) return true;
    if (!reply.http.is_repeat) return false;
    // The same request deletes a file and an empty folder, so the folder must be known to be one.
    const auto above = web_->Inspect(call.subject, HdfsFolderOf(call.path) + "/");
    return above && above->kind == HdfsEntry::Kind::kFolder;
  }

  /// Whether it is gone. The name node looks and deletes in one step.
  bool DeleteIfEmpty(const std::string& path) {
    const HdfsCall call{.subject = "cannot delete the folder " + path,
                        .method = "DELETE",
                        .operation = "DELETE",
                        .path = path,
                        .parameters = {{"recursive", "false"}}};
    if (!web_->Send(call).ok()) return false;
    const auto lock = LockProcessState();
    folders_.erase(path);
    return true;
  }

  FolderOrigin OriginOfFolder(const std::string& path) const {
    if (path.empty()) return FolderOrigin::kFound;
    const auto lock = LockProcessState();
    const auto found = folders_.find(path);
    return found == folders_.end() ? FolderOrigin::kUnknown : found->second;
  }

  void NoteFound(std::string path) {
    const auto lock = LockProcessState();
    while (!path.empty() && folders_.emplace(path, FolderOrigin::kFound).second)
      path = HdfsFolderOf(path);
  }

  /// Creating a file makes its folders without saying which, and Discard must know.
  void NoteNewFolders(const std::string& file) {
    for (std::string folder = HdfsFolderOf(HdfsPathOf(file));
         OriginOfFolder(folder) == FolderOrigin::kUnknown; folder = HdfsFolderOf(folder)) {
      if (web_->Inspect("cannot write " + file, folder)) {
        NoteFound(folder);
        return;
      }
      const auto lock = LockProcessState();
      folders_[folder] = FolderOrigin::kOurs;
    }
  }

  std::shared_ptr<WebHdfs> web_;
  std::map<std::string, FolderOrigin> folders_;  ///< By path. Under LockProcessState.
};

}  // namespace

std::shared_ptr<Store> MakeHdfsStore(std::string_view location, const StorageSettings& settings,
                                     std::shared_ptr<Environment> environment) {
  return std::make_shared<HdfsStore>(std::make_shared<WebHdfs>(
      location, settings, HadoopConfiguration(settings), std::move(environment)));
}

}  // namespace fluvial
