#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/file_descriptor.h"
#include "base/text.h"
#include "base/uri.h"
#include "catalog/registry/layout.h"
#include "catalog/registry/registry.h"

// A backup is a SQLite file with the catalog's tables, whichever database those came from.

namespace fluvial::catalog {
namespace {

std::string BackupPath(const std::string& file) {
  std::string path = LocationOf(file);
  if (IsRemote(path))
    Fail(ErrorCode::kInvalidArgument, "a backup is a local file, not {}. Give a path.",
         Quoted(path));
  return path;
}

}  // namespace

void Registry::Backup(const std::string& file) {
  const std::string path = BackupPath(file);
  const auto refuse_existing = [&] {
    Fail(ErrorCode::kInvalidArgument, "{} exists, and a backup replaces no file. Name a new one.",
         path);
  };
  if (access(path.c_str(), F_OK) == 0) refuse_existing();
  if (Newest() == 0) {
    Fail(ErrorCode::kInvalidArgument,
         "the catalog {} has never been used, so there is nothing to back up. Check its name.",
         shown());
  }
  const std::string draft = std::format("{}.{}.tmp", path, environment_->NewUuid());
  FileDescriptor::Open(draft, O_WRONLY | O_CREAT | O_EXCL).Close();
  const auto remove = [](const char* name) { unlink(name); };
  const std::unique_ptr<const char, decltype(remove)> remove_draft(draft.c_str());
  {
    const auto copy = ConnectToSqlite(draft, SqliteUse::kWriteBackup);
    copy->Begin(Access::kWrite);
    Migrate(*copy, path);
    database_->Transact(Access::kRead, [&](Connection& connection) {
      FormatVersionOf(connection, shown());
      CopyTables(connection, *copy, std::identity());
    });
    copy->Run("UPDATE fluvial_catalog SET backup_of = $1", {place_.folder});
    copy->Run("COMMIT");
  }
  if (renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) != 0 &&
      link(draft.c_str(), path.c_str()) != 0) {
    if (errno == EEXIST) refuse_existing();
    FailWithErrno(errno, "create", path);
  }
  FileDescriptor::Open(std::string(ParentOf(path)), O_RDONLY | O_DIRECTORY).Sync();
}

std::string Registry::Restore(const std::string& file) {
  const std::string path = BackupPath(file);
  if (access(path.c_str(), R_OK) != 0) FailWithErrno(errno, "read", path);
  const auto backup = ConnectToSqlite(path, SqliteUse::kReadBackup);
  backup->Begin(Access::kRead);
  if (FormatVersionOf(*backup, path) != std::ssize(Migrations()) ||
      !backup->First("SELECT 1 FROM fluvial_catalog WHERE backup_of IS NOT NULL") ||
      backup->Query("PRAGMA integrity_check(1)").at(0).at(0).text() != "ok") {
    Fail(ErrorCode::kCorruptCatalog,
         "{} is damaged, or is no backup. Give a file that `fluvial backup-catalog` wrote.", path);
  }
  const std::string old_folder =
      backup->Query("SELECT backup_of FROM fluvial_catalog").at(0).at(0).text();
  const std::vector<Row> relative =
      backup->Query("SELECT location FROM fluvial_tables WHERE location LIKE './%'");
  // The tables may have been moved or copied with the backup. Then the old ones are not ours.
  const bool are_here =
      !place_.folder.empty() &&
      (place_.folder == old_folder || std::ranges::any_of(relative, [this](const Row& row) {
         return access(Located(row[0].text()).c_str(), F_OK) == 0;
       }));
  database_->Transact(Access::kWrite, [&](Connection& connection) {
    if (connection.First("SELECT 1 FROM fluvial_names LIMIT 1")) {
      Fail(ErrorCode::kTableExists,
           "the catalog {} has been used, and a restore replaces nothing. Name a new file, or an "
           "empty database.",
           shown());
    }
    CopyTables(*backup, connection, [&](const std::string& stored) {
      return Stored(stored.starts_with("./") && !are_here ? old_folder + stored.substr(1) : stored);
    });
    connection.Run("UPDATE fluvial_catalog SET backup_of = NULL");
  });
  if (relative.empty() || place_.folder == old_folder) return "";
  return std::format("the tables that lay beside the old catalog are those under {}.",
                     are_here ? place_.folder : old_folder);
}

}  // namespace fluvial::catalog
