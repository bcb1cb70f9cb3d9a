#pragma once

#include <stdexcept>
#include <string>

#define FLUVIAL_API __attribute__((visibility("default")))

namespace fluvial {

/// Why a call failed. A code keeps its number and its meaning in every release; more may be added.
enum class ErrorCode {
  // The request.
  kInvalidArgument = 1,    ///< An option or a table property has a value that cannot be used.
  kInvalidExpression = 2,  ///< An expression has a syntax or type error, or an unknown function.
  kColumnNotFound = 3,     ///< A column that was named does not exist.
  kLimitExceeded = 4,      ///< Input is larger or more deeply nested than a documented limit.
  kCancelled = 5,          ///< The caller asked to stop.
  kQueryFailed = 6,        ///< The query engine refused a SQL query, or failed to run it.

  // The table.
  kTableNotFound = 10,
  kTableExists = 11,
  kVersionNotFound = 12,     ///< No readable version has that number or time.
  kUnsupportedFeature = 13,  ///< The message names the feature.
  kAppendOnly = 14,          ///< Rows cannot be removed while `delta.appendOnly` is set.
  kTableReplaced = 15,       ///< The table was deleted or made anew under its reader or writer.
  kChangesUnavailable = 16,  ///< The change feed was off, or the schema replaced, in that range.
  kStillInUse = 17,   ///< The table needs the column or feature that was to be dropped or changed.
  kRowsChanged = 18,  ///< Rows were deleted or updated under a stream of appended rows.
  kSchemaChanged = 19,  ///< The columns changed in a way that a running stream cannot follow.

  // The rows.
  kInvalidSchema = 20,   ///< These columns cannot make a Delta table.
  kSchemaMismatch = 21,  ///< The rows' columns or types do not fit the table's.
  kConstraintViolated =
      22,                 ///< A row breaks NOT NULL, a CHECK, a key or a replace-where predicate.
  kInvalidValue = 23,     ///< A value overflows, is divided by zero or cannot be converted.
  kInvalidInput = 24,     ///< An input file is malformed, or an input stream failed.
  kAmbiguousInput = 25,   ///< An input file has several readings; an option settles it.
  kMultipleMatches = 26,  ///< Several source rows of a merge match one target row.

  // A lost race. Nothing was committed; the work can be redone on a new snapshot.
  kConcurrentAppend = 30,        ///< Rows were added where this transaction read.
  kConcurrentDeleteRead = 31,    ///< A file that this transaction read was removed.
  kConcurrentDeleteDelete = 32,  ///< A file that this transaction removes was removed.
  kConcurrentTransaction = 33,   ///< The same application id or metadata domain was written.
  kMetadataChanged = 34,         ///< The schema, partitioning or properties changed.
  kProtocolChanged = 35,         ///< The table was created, or its protocol changed.
  kTooManyRetries = 36,          ///< Other commits came first more often than `max_retries`.

  /// The commit may or may not be in the table. Look at the history before writing again.
  kCommitStateUnknown = 40,

  // Damage.
  kCorruptLog = 50,        ///< A log file is missing or unreadable.
  kChecksumMismatch = 51,  ///< The log disagrees with its version checksum.
  kCorruptData = 52,       ///< A data file or deletion vector is unreadable.

  // The machine.
  kFileNotFound = 60,
  kPermissionDenied = 61,
  kStorageFull = 62,
  kStorageFailure = 63,  ///< A read or write failed in the operating system or the store.
  kOutOfMemory = 64,
  kBucketNotFound = 65,    ///< The bucket or container does not exist.
  kNotAuthenticated = 66,  ///< There are no credentials, or the store does not accept them.
  kStoreUnreachable = 67,  ///< No trusted connection to the store could be made.

  kBug = 70,  ///< Fluvial broke one of its own invariants. Please report it.

  // The catalog.
  kSchemaNotFound = 80,
  kSchemaExists = 81,
  kCorruptCatalog = 82,      ///< The database is damaged, or is not a catalog.
  kCatalogBehind = 83,       ///< A table's log has commits that the catalog does not know.
  kTransactionAborted = 84,  ///< A statement of the transaction failed, so it must be rolled back.
};

/// What Fluvial throws. Programs branch on code(); what() tells people the cause and the remedy.
class FLUVIAL_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

  /// Whether a concurrent commit won: nothing was committed, and trying again may succeed.
  bool is_conflict() const noexcept {
    return code_ >= ErrorCode::kConcurrentAppend && code_ < ErrorCode::kCommitStateUnknown;
  }

 private:
  ErrorCode code_;
};

}  // namespace fluvial
