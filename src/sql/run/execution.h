#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/batch_source.h"
#include "sql/query/input.h"
#include "sql/run/lake_view.h"

namespace fluvial::sql {

/// Each notice once. Threads may share it.
class NoticeList {
 public:
  void Add(std::string_view notice);
  std::vector<std::string> all() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> notices_;
};

/// One statement at work. It sees one version of each table, and of the lake. What it reads of the
/// table that it changes counts in that table's conflict check, and inside a transaction so does
/// all that it reads of managed tables.
class Execution {
 public:
  Execution(SessionState& session, Control control)
      : session_(session), control_(std::move(control)) {}
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution();

  SessionState& session() { return session_; }
  const TransactionOptions& transaction_options() const { return session_.options.transaction; }
  std::vector<std::string> notices() const { return notices_->all(); }
  const Control& control() const { return control_; }

  template <typename Options>
  Options WithControl(Options options) const {
    options.control = control_;
    return options;
  }

  LakeView& lake() { return lake_; }
  /// Whether it is for the catalog to say what the name means.
  bool IsOfCatalog(const TableName& name) const;
  /// As opposed to a view, or rows of another kind.
  bool IsTable(const TableName& name);
  /// Throws kUnsupportedFeature.
  void RequireNoTransaction() const;

  Table TableOf(const TableName& name);
  /// One that may not exist yet.
  Table TargetOf(const TableName& name, const std::optional<std::string>& location);
  Snapshot SnapshotOf(const TableName& name, const AsOf& as_of = {});

  /// At most once, and before anything is read.
  Transaction& Begin(const TableName& name);
  Transaction& BeginCreating(const TableName& name, const std::optional<std::string>& location);
  /// Inside a transaction it only returns the statement's metrics.
  CommitResult Commit();

  std::unique_ptr<BatchSource> Read(const Query& query);
  std::unique_ptr<BatchSource> Read(const Relation& relation);
  std::unique_ptr<BatchSource> Read(const std::variant<Relation, Query>& either);

  /// For the options' pairs of a version and a time.
  void Resolve(const AsOf& as_of, std::optional<Version>& version,
               std::optional<Timestamp>& time) const;

 private:
  /// For rows that DuckDB may read on its own threads: it reports only on the statement's, and only
  /// while that runs.
  Control ControlForInputs() const;
  Transaction& BeginInTransaction(const TableName& name,
                                  const std::optional<std::string>& location);
  Transaction& Changing(Transaction& transaction);
  /// The one in whose conflict check a read of the table counts. It may be null.
  Transaction* TransactionReading(const TableName& name);
  Snapshot NewestOf(const TableName& name);
  std::optional<View> ViewOf(const std::string& name);
  Input Open(const Relation& relation);
  Input OpenUnrecorded(const Relation& relation);
  Input OpenRows(const Relation& relation);
  Input OpenChanges(const Relation& relation);
  expr::Context::Column RunSubquery(std::string_view text);

  SessionState& session_;
  LakeView lake_{session_};
  Control control_;
  std::shared_ptr<const Control> shared_control_ = std::make_shared<Control>(control_);
  /// Shared with streams, which may outlive the statement.
  std::shared_ptr<NoticeList> notices_ = std::make_shared<NoticeList>();
  /// The newest version that the statement sees, by the table's real location.
  std::map<std::string, Snapshot> newest_;
  /// Histories by location, and tables of information_schema by name.
  std::map<std::string, std::shared_ptr<const HeldRows>> held_;
  /// An operation may bind an expression more than once, and must get the same values.
  std::map<std::string, expr::Context::Column, std::less<>> subqueries_;
  std::string changed_location_;
  std::optional<Transaction> own_transaction_;
  /// That one, or a part of the session's.
  Transaction* transaction_ = nullptr;
  expr::Context* changed_expressions_ = nullptr;
  std::map<std::string, std::int64_t> metrics_before_;
};

/// Reads all the rows into memory.
std::shared_ptr<const HeldRows> Hold(Stream rows);

}  // namespace fluvial::sql
