#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/registry/access.h"
#include "catalog/registry/name.h"
#include "fluvial/catalog.h"
#include "log/listing.h"
#include "protocol/json.h"
#include "protocol/table_definition.h"

// What goes into a registry, and comes out of it.

namespace fluvial::catalog {

/// These numbers are stored.
enum class Care {
  kExternal = 0,
  /// A commit that makes it managed may be in its log, which is then to be taken in.
  kEntering = 1,
  kManaged = 2,
  /// Dropped, with its files.
  kPurged = 3,
  /// A folder that a server keeps for a client's new table, which has no commit yet.
  kStaged = 4,
};

struct TableRecord {
  std::int64_t id = 0;
  std::string location;
  /// Absent once it is dropped.
  std::optional<Name> name;
  /// The id in its metadata.
  std::string delta_id;
  Care care = Care::kExternal;
  /// Of an external table, the newest that the catalog has heard of.
  Version version = kNoVersion;
  /// The last at which its log was changed through the catalog.
  LakeVersion lake_version = 0;
  /// Storage has been given the commits up to this one.
  Version published = kNoVersion;
  /// The hash that the oldest held commit follows, and that of the newest.
  std::string chain_start;
  std::string chain;
  /// The one that it is to get, while it is staged.
  std::optional<Name> staged_name;

  bool is_managed() const { return care == Care::kManaged; }
  /// Whether the catalog has commits that a reader must take from it.
  bool holds_log() const { return is_managed() || published < version; }
};

struct ViewRecord {
  std::string query;
  /// In which its query's names are looked for.
  std::string schema;
  /// New names for the query's columns, or none.
  std::vector<std::string> columns;
  /// As they were when it was made.
  std::string schema_json;
  std::optional<std::string> comment;
  /// The query's columns as they were named then, by which they are picked. None means all.
  std::vector<std::string> selected;
  /// The lake version that first made it.
  LakeVersion id = 0;
};

Json ViewToJson(const ViewRecord& view);
ViewRecord ViewOfJson(const Json& view);

/// What a name stands for: a table or a view.
struct Entry {
  Name name;
  std::optional<TableRecord> table;
  std::optional<ViewRecord> view;
  /// The table's version at the lake version asked for. Absent unless it was managed then.
  std::optional<Version> version;
  /// With a version: the id that its metadata had.
  std::string delta_id;

  Securable securable() const {
    return view ? Securable::OfView(view->id, name) : Securable::OfTable(table.value().id, name);
  }
};

struct SchemaRecord {
  std::string name;
  /// Where its new tables go, if anywhere.
  std::optional<std::string> location;
  std::optional<std::string> comment;
};

/// A file of a table's log that the catalog holds.
struct HeldFile {
  Version version = 0;
  /// From `_delta_log`. Its tag is made of the digest.
  FileInfo file;
  /// SHA-256, in hex.
  std::string digest;
  /// Only a commit has one: see ChainAfter.
  std::optional<std::string> chain;

  /// Without its chain.
  static HeldFile Of(Version version, std::string name, std::int64_t millis,
                     std::string_view bytes);
  bool is_commit() const { return file.name == CommitName(version); }
  std::string ChainAfter(const std::string& previous) const;
};

struct NewLogFile {
  HeldFile held;
  std::string bytes;
};

struct HeldListing {
  std::optional<TableRecord> table;
  /// By version.
  std::vector<HeldFile> files;
};

/// One line of the audit trail.
struct Event {
  std::optional<Version> version;
  std::int64_t millis = 0;
  /// Fields of a commitInfo.
  Json info;
};

/// What listings say of a table, at one version.
struct Summary {
  Version version = kNoVersion;
  /// Null if there is no version yet.
  DefinitionPtr definition;
  bool is_new_definition = true;
  std::optional<std::int64_t> millis;
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  std::optional<std::int64_t> rows;
  /// `rows` is to be added to the count so far.
  bool counts_new_rows = false;
};

struct TableUpdate {
  std::string location;
  /// Enters the table. It is the dropped one at that location if `revives`.
  std::optional<Name> new_name;
  bool revives = false;
  /// The files take the place of all that is held.
  bool restarts_log = false;
  std::vector<NewLogFile> files;
  /// Whether storage has them already.
  bool is_published = true;
  std::vector<Event> events;
  /// Absent leaves the table as it is.
  std::optional<Summary> summary;
};

/// Something that must still be so.
struct Reliance {
  std::string location;
  /// Absent if no managed table with a name may be there.
  std::optional<Version> version;
  /// The locations of all tables with a foreign key onto it, sorted. Absent means any.
  std::optional<std::vector<std::string>> children;
  /// Its record's. Absent means any.
  std::optional<LakeVersion> lake_version;

  bool operator==(const Reliance&) const = default;
};

struct Drop {
  /// As they were seen.
  std::vector<TableRecord> tables;
  bool purges = false;
  /// It goes too, and must then be empty.
  std::optional<std::string> schema;
  bool drops_views = false;
};

/// All of it happens in one lake version, or none.
struct Ratification {
  std::vector<Reliance> relied;
  std::vector<TableUpdate> updates;
  Drop drop;
};

}  // namespace fluvial::catalog
