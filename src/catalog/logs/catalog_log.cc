#include "catalog/logs/catalog_log.h"

#include <algorithm>
#include <ranges>

#include "log/checkpoint.h"
#include "storage/forwarding_store.h"

namespace fluvial::catalog {
namespace {

class HeldBytes final : public ReadableFile {
 public:
  explicit HeldBytes(std::string bytes) : bytes_(std::move(bytes)) {}

  std::int64_t size() const override { return std::ssize(bytes_); }
  std::int64_t ReadAt(std::int64_t offset, std::span<char> out) override {
    return offset < size() ? bytes_.copy(out.data(), out.size(), offset) : 0;
  }

 private:
  std::string bytes_;
};

class HeldFilesFirst final : public ForwardingStore {
 public:
  explicit HeldFilesFirst(std::shared_ptr<CatalogLog> log)
      : ForwardingStore(log->by_path().store),
        folder_(log->by_path().LogFile("")),
        log_(std::move(log)) {}

  std::unique_ptr<ReadableFile> Open(const std::string& file,
                                     std::optional<std::int64_t> expected_size) override {
    if (auto bytes = log_->ReadHeld(NameInLog(file)))
      return std::make_unique<HeldBytes>(*std::move(bytes));
    return ForwardingStore::Open(file, expected_size);
  }

  std::optional<FileInfo> Stat(const std::string& file) override {
    return log_->StatHeld(NameInLog(file)).or_else([&] { return ForwardingStore::Stat(file); });
  }

 private:
  /// Empty for a file outside it.
  std::string_view NameInLog(std::string_view file) const {
    return file.starts_with(folder_) ? file.substr(folder_.size()) : "";
  }

  std::string folder_;
  std::shared_ptr<CatalogLog> log_;
};

class PublishedCommits final : public Committer {
 public:
  explicit PublishedCommits(std::shared_ptr<Committer> by_path) : by_path_(std::move(by_path)) {}

  LogListing List(Version first) override { return by_path_->List(first); }
  bool Manages(Version /*version*/) override { return true; }
  std::optional<FileInfo> Claim(Version /*version*/, std::string_view /*bytes*/) override {
    Fail(ErrorCode::kBug, "a commit was made past the table's catalog.");
  }

 private:
  std::shared_ptr<Committer> by_path_;
};

/// Storage has a say only in the checkpoints and checksums of the versions that are held.
LogListing ManagedListing(const HeldListing& held, LogListing stored, Version first) {
  const Version newest = held.table.value().version;
  LogListing listing(held.files | std::views::transform(&HeldFile::file) |
                     std::ranges::to<std::vector>());
  const Version oldest = held.files.empty() ? first : held.files.front().version;
  const Version copied =
      listing.checkpoints.empty() ? kNoVersion : listing.checkpoints.back().version;
  for (LogListing::Checkpoint& checkpoint : stored.checkpoints) {
    if (checkpoint.version >= oldest && checkpoint.version > copied && checkpoint.version <= newest)
      listing.checkpoints.push_back(std::move(checkpoint));
  }
  for (auto& [version, file] : stored.checksums) {
    if (version >= oldest && version <= newest) listing.checksums.emplace(version, std::move(file));
  }
  // If the catalog has lost its last rows, readers must not take an older version for the newest.
  if (newest >= first) listing.highest_mentioned = newest;
  if (stored.highest_mentioned > newest) listing.unratified = newest + 1;
  return listing;
}

}  // namespace

TableContext PublishedPart(TableContext by_path) {
  by_path.committer = std::make_shared<PublishedCommits>(by_path.committer);
  return by_path;
}

TableContext CatalogLog::Context() {
  TableContext context = by_path_;
  context.store = std::make_shared<HeldFilesFirst>(shared_from_this());
  context.committer = shared_from_this();
  return context;
}

LogListing CatalogLog::List(Version first) {
  // Storage comes first, so that whatever it has was ratified by the time the catalog is asked.
  LogListing stored = by_path_.committer->List(first);
  const HeldListing held = ListHeld(first);
  if (!held.table) return stored;
  if (held.table->is_managed()) return ManagedListing(held, std::move(stored), first);
  // The table may have left the catalog's care in between.
  if (held.table->published >= first && held.table->published > stored.newest())
    stored = by_path_.committer->List(first);
  for (const HeldFile& each : held.files) {
    if (!each.is_commit()) continue;
    stored.commits.insert_or_assign(each.version, each.file);
    stored.highest_mentioned = std::max(stored.highest_mentioned, each.version);
  }
  return stored;
}

HeldListing CatalogLog::ListHeld(Version first, Version last) {
  HeldListing held = registry_->ListLog(location(), first, last);
  See(held.table);
  if (!held.table) return {};
  const std::scoped_lock lock(mutex_);
  if (first <= 0) checkpoint_files_.clear();
  for (const HeldFile& each : held.files) {
    if (!each.is_commit()) checkpoint_files_[each.file.name] = each.version;
  }
  return held;
}

void CatalogLog::LookUp(const std::string& name) {
  const Version version = LogListing({FileInfo{name}}).highest_mentioned;
  if (version != kNoVersion) {
    ListHeld(version, version);
  } else if (name.starts_with(kSidecarFolder)) {
    ListHeld();
  }
}

std::optional<FileInfo> CatalogLog::Claim(Version version, std::string_view bytes) {
  Publish(version - 1);
  return by_path_.committer->Claim(version, bytes);
}

bool CatalogLog::Manages(Version version) {
  std::optional<TableRecord> table = record();
  if (table && table->is_managed()) return true;
  table = Reload();
  return table && (table->is_managed() || table->care == Care::kEntering ||
                   (table->lake_version > 0 && table->version > version));
}

void CatalogLog::Publish(Version version, std::string_view bytes) {
  std::optional<TableRecord> table = record();
  if (table && (table->published >= version || !table->holds_log())) return;
  if (!table || table->published + 1 < version || bytes.empty()) table = Reload();
  if (!table || !table->holds_log()) return;
  if (bytes.empty()) version = std::min(version, table->version);
  if (table->published >= version) return;
  for (Version next = table->published + 1; next <= version; ++next) {
    const bool is_at_hand = next == version && !bytes.empty();
    const auto held =
        is_at_hand ? std::nullopt : registry_->ReadLogFile(table->id, next, CommitName(next));
    // One that is no longer held has been published by someone else.
    if (!is_at_hand && !held) continue;
    std::optional<FileInfo> published;
    try {
      published = by_path_.committer->Claim(next, held ? *held : bytes);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCommitStateUnknown) throw;
      Fail(ErrorCode::kStorageFailure, "the store did not say whether it took {}. Check the store.",
           by_path_.LogFile(CommitName(next)));
    }
    if (published) continue;
    Fail(ErrorCode::kCorruptLog,
         "{} is not the commit that the catalog ratified. Replace it with `fluvial rebuild-log`.",
         by_path_.LogFile(CommitName(next)));
  }
  registry_->MarkPublished(table->id, version);
  const std::scoped_lock lock(mutex_);
  if (record_ && record_->id == table->id)
    record_->published = std::max(record_->published, version);
}

std::optional<TableRecord> CatalogLog::record() const {
  const std::scoped_lock lock(mutex_);
  return record_;
}

std::optional<TableRecord> CatalogLog::Reload() {
  std::optional<TableRecord> table = registry_->TableAt(location());
  See(table);
  return table;
}

void CatalogLog::See(std::optional<TableRecord>& record) {
  if (record && !record->name && is_new_) record.reset();
  const std::scoped_lock lock(mutex_);
  // Another thread may have seen a later one.
  if (!record || !record_ || record->id != record_->id ||
      record->lake_version >= record_->lake_version)
    record_ = record;
}

std::optional<Version> CatalogLog::HeldVersionOf(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  if (name.empty() || !record_ || !record_->holds_log()) return std::nullopt;
  if (const auto found = checkpoint_files_.find(name); found != checkpoint_files_.end())
    return found->second;
  const LogListing alone({FileInfo{std::string(name)}});
  return alone.commits.empty() ? std::nullopt : std::optional(alone.newest());
}

std::optional<std::string> CatalogLog::ReadHeld(std::string_view name) {
  const auto version = HeldVersionOf(name);
  const auto table = version ? record() : std::nullopt;
  return table ? registry_->ReadLogFile(table->id, version.value(), std::string(name))
               : std::nullopt;
}

std::optional<FileInfo> CatalogLog::StatHeld(std::string_view name) {
  const auto version = HeldVersionOf(name);
  if (!version) return std::nullopt;
  for (HeldFile& each : registry_->ListLog(location(), *version, *version).files) {
    if (each.file.name == name) return std::move(each.file);
  }
  return std::nullopt;
}

}  // namespace fluvial::catalog
