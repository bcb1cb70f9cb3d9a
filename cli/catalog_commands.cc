#include "arguments.h"
#include "session.h"

namespace fluvial::cli {
namespace {

struct RegisterTables {
  TableArguments lake;
  std::string location;
  RegisterOptions options;

  void AddTo(Command& command) {
    command.arguments = {
        Text("FOLDER", "", "A folder or URI, which is searched to any depth", location),
        Text("--schema", "NAME", "Put all the tables in this schema", options.schema),
        Switch("--take-over", "Also take the managed tables of a catalog that is lost for good",
               options.take_over),
    };
    lake.AddCatalogTo(command);
  }

  void Run(Session& session) {
    options.control = session.control();
    session.SetInterruptionNote("some of the tables may be registered. Run it again for the rest.");
    const RegisterResult result =
        lake.RequireCatalog(/*may_be_new=*/true).Register(location, options);
    for (const std::string& name : result.names) session.PrintResult(name);
    session.PrintResult("Registered " + Counted(std::ssize(result.names), "table") +
                        (result.known > 0
                             ? "; the catalog had " + Counted(result.known, "table") + " already."
                             : "."));
    for (const Problem& problem : result.problems)
      session.PrintMessage("problem", problem.location + ": " + problem.message);
    if (!result.problems.empty())
      throw Error(result.problems[0].code,
                  "found " + Counted(std::ssize(result.problems), "problem") +
                      ". A table that is not listed as registered is left out.");
  }
};

struct RebuildLog {
  TableArguments table;
  RebuildLogOptions options;

  void AddTo(Command& command) {
    table.AddTo(command);
    command.arguments.push_back(Switch(
        "--adopt-newer", "First take in the commits that only storage has", options.adopt_newer));
  }

  void Run(Session& session) {
    options.control = session.control();
    session.SetInterruptionNote("some of the log may be rebuilt. Run it again for the rest.");
    const RebuildLogResult result = table.Open().RebuildLog(options);
    session.PrintResult("Wrote " + Counted(result.files, "file") + ": the log of " +
                        table.location() + " is whole, up to version " +
                        std::to_string(result.version) + ".");
  }
};

struct BackupFile {
  TableArguments lake;
  std::string file;

  void AddTo(Command& command) {
    command.arguments.push_back(Text("FILE", "", "The backup, a local file", file));
    lake.AddCatalogTo(command);
  }
};

struct BackupCatalog : BackupFile {
  void Run(Session& session) const {
    lake.RequireCatalog(/*may_be_new=*/false).Backup(file);
    session.PrintResult("Wrote the backup " + file + ".");
  }
};

struct RestoreCatalog : BackupFile {
  void Run(Session& session) const {
    const Catalog catalog = lake.RequireCatalog(/*may_be_new=*/true);
    for (const std::string& notice : catalog.Restore(file)) session.PrintMessage("note", notice);
    session.PrintResult("Restored the catalog, at lake version " +
                        std::to_string(catalog.Latest().version()) + ".");
  }
};

}  // namespace

Command RegisterCommand() {
  return CommandOf<RegisterTables>(
      "register", "Enter all the Delta tables under a folder in a catalog",
      R"(FOLDER/orders becomes default.orders, and FOLDER/shop/orders becomes shop.orders. No table is
changed. For those that the catalog has, it takes note of what other engines have written.

Examples:
  fluvial register /data/lake --catalog lake.db
  fluvial register s3://bucket/raw --schema raw --catalog lake.db)");
}

Command RebuildLogCommand() {
  return CommandOf<RebuildLog>(
      "rebuild-log", "Write a managed table's _delta_log again, from the catalog",
      R"(It replaces the files that are missing or differ, and leaves the others.

Examples:
  fluvial rebuild-log accounts --catalog lake.db)");
}

Command BackupCatalogCommand() {
  return CommandOf<BackupCatalog>(
      "backup-catalog", "Copy a catalog to a new file",
      R"(Writers may go on meanwhile. The backup has the logs of managed tables, but no data files.

Examples:
  fluvial backup-catalog monday.backup --catalog lake.db)");
}

Command RestoreCatalogCommand() {
  return CommandOf<RestoreCatalog>(
      "restore-catalog", "Fill a new catalog from a backup",
      R"(Commits that managed tables have published since the backup are taken in. Stop using the old
catalog first. The new one may be of the other kind, SQLite or PostgreSQL.

Examples:
  fluvial restore-catalog monday.backup --catalog new.db)");
}

}  // namespace fluvial::cli
