#include "sql/query/query.h"

#include <algorithm>
#include <map>

#include <arrow/record_batch.h>

#include "base/control.h"
#include "base/text.h"
#include "protocol/arrow_types.h"
#include "sql/parse/parse.h"
#include "sql/query/connection.h"
#include "sql/query/pushdown.h"

namespace fluvial::sql {
namespace {

constexpr std::size_t kMaxViewDepth = 32;

/// Thrown on meeting an untrusted view, which only a confined engine may even plan.
struct NeedsConfinement : std::exception {};

[[noreturn]] void FailConfined() {
  Fail(ErrorCode::kPermissionDenied,
       "a server's view runs in its reader's process, so it opens no paths, and a query that uses "
       "one cannot call DuckDB's readers of files. Put the rows in a table of the catalog, or name "
       "the path outside the view, as in delta.`PATH` or csv.`PATH`.");
}

/// A query as DuckDB gets it.
struct EngineSql {
  std::string text;
  /// From an offset in the text to that in the statement, at each place where they part.
  std::map<std::size_t, std::size_t> origins;
  std::shared_ptr<const SqlStatement> statement;

  [[noreturn]] void FailWith(const EngineFailure& failure) const {
    if (failure.kind == "Out of Memory") {
      Fail(ErrorCode::kOutOfMemory,
           "the query ran out of memory: {}. Raise the memory budget, or use fewer threads.",
           failure.message.substr(0, failure.message.find('\n')));
    }
    const ErrorCode code =
        failure.kind == "Parser" ? ErrorCode::kInvalidExpression : ErrorCode::kQueryFailed;
    std::string message(Trim(failure.message));
    std::ranges::replace(message, '\n', ' ');
    if (message.starts_with("Table with name"))
      message += " Name a table by its path, as in delta.`PATH`";
    if (!failure.offset || !statement || origins.upper_bound(*failure.offset) == origins.begin())
      throw Error(code, message);
    const auto [start, origin] = *std::prev(origins.upper_bound(*failure.offset));
    FailInStatement(*statement, std::min(origin + *failure.offset - start, statement->text.size()),
                    code, message);
  }
};

/// Types that Arrow would give as bytes or as a wrong number.
bool IsOpaque(std::string_view type_name) {
  // At any depth. A field's name is followed by a space or a quote, which a type is not.
  return std::ranges::any_of(
      std::array<std::string_view, 4>{"BIT", "BIGNUM", "UHUGEINT", "GEOMETRY"},
      [&](std::string_view name) {
        for (auto at = type_name.find(name); at != std::string_view::npos;
             at = type_name.find(name, at + 1)) {
          const std::string_view rest = type_name.substr(at + name.size());
          if ((at == 0 || std::string_view(" (").contains(type_name[at - 1])) &&
              (rest.empty() || std::string_view("[(),").contains(rest[0])))
            return true;
        }
        return false;
      });
}

/// DuckDB would not miss such a name, but read a view of its own.
bool MayBeBuiltIn(std::string_view name) {
  return std::ranges::any_of(std::array{"pg_", "duckdb_", "sqlite_", "pragma_"},
                             [&](const char* prefix) { return name.starts_with(prefix); });
}

std::string NamesInDoubleQuotes(std::vector<std::string> names) {
  for (std::string& name : names) name = InDoubleQuotes(name);
  return Join(names);
}

/// In WITH t AS (FROM t), DuckDB misses the table t under another message.
std::optional<std::string> MissedTable(const EngineFailure& failure, const QueryContext& context) {
  constexpr std::string_view kCircular = "Circular reference to CTE \"";
  if (!failure.message.starts_with(kCircular)) return failure.missing_table;
  const std::string rest = failure.message.substr(kCircular.size());
  const std::string name = rest.substr(0, rest.find("\","));
  const bool is_known = std::ranges::contains(context.names, FoldCase(name)) ||
                        (context.is_in_catalog && context.is_in_catalog(name));
  return is_known ? std::optional(name) : std::nullopt;
}

class RunningQuery final : public BatchSource {
 public:
  RunningQuery(const Query& query, const QueryContext& context, bool is_confined)
      : engine_(context.engine(is_confined)),
        is_confined_(is_confined),
        control_(StoppingOnThrow(context.control)),
        forward_stop_(control_.stop, [this] { stop_.request_stop(); }) {
    Guarded([&] {
      connection_.emplace(*engine_, Control{stop_.get_token(), control_.on_progress});
      sql_ = Rewrite(query, "", context);
      statement_ = PrepareWithViews(sql_, context);
      if (duck::Api().prepared_statement_type(statement_.get()) != duck::StatementType::kSelect)
        Fail(ErrorCode::kUnsupportedFeature,
             "only a query may stand here, and this is another kind of statement.");
      if (duck::Api().nparams(statement_.get()) > 0)
        Fail(ErrorCode::kUnsupportedFeature,
             "parameters such as ? and $1 are not supported. Write the values out.");
      PlanScans(context.pushes_filters);
      PlanColumns();
    });
  }

  RunningQuery(const RunningQuery&) = delete;
  RunningQuery& operator=(const RunningQuery&) = delete;
  ~RunningQuery() override { stop_.request_stop(); }

  ArrowSchemaPtr schema() const override { return schema_; }

  BatchPtr Next() override {
    BatchPtr batch;
    if (ended_) return batch;
    Guarded([&] {
      CheckStop({.stop = stop_.get_token()});
      if (!cursor_) cursor_.emplace(connection_.value(), statement_.get());
      const duck::OwnedChunk chunk = cursor_->Next();
      CheckStop({.stop = stop_.get_token()});  // Rows that were cut short must not seem complete.
      if (chunk.get() == nullptr) return;
      const BatchPtr received = receiver_.value().Receive(chunk.get());
      batch = arrow::RecordBatch::Make(schema_, received->num_rows(),
                                       ApplyReshape(columns_, *received));
      if (!reads_variants_) return;
      for (const auto& column : batch->column_data()) RefuseCastVariants(*column);
    });
    ended_ = !batch;
    return batch;
  }

 private:
  void Guarded(const std::function<void()>& work) {
    try {
      work();
    } catch (const EngineFailure& failure) {
      FailWith(failure, sql_);
    }
  }

  [[noreturn]] void FailWith(const EngineFailure& failure, const EngineSql& sql) {
    CheckStop({.stop = stop_.get_token()});
    if (const std::exception_ptr of_scan = ScanFailure()) std::rethrow_exception(of_scan);
    if (failure.kind == "INTERRUPT") FindLostCause();
    if (is_confined_ && failure.kind == "Permission") FailConfined();
    sql.FailWith(failure);
  }

  /// While rows are streamed, DuckDB reports a failure on another of its threads as an interrupt.
  /// It keeps the cause if the query has to end before its first row.
  [[noreturn]] void FindLostCause() {
    try {
      Connection again(*engine_, Control{stop_.get_token(), control_.on_progress});
      for (const std::string& definition : view_definitions_) again.Run(definition);
      again.FirstRow(
          std::format("SELECT bit_xor(hash(*COLUMNS(*)))::VARCHAR FROM ({})", sql_.text));
    } catch (const EngineFailure& failure) {
      CheckStop({.stop = stop_.get_token()});
      if (!ScanFailure()) EngineSql().FailWith(failure);
    }
    Fail(ErrorCode::kQueryFailed,
         "the query failed, and DuckDB lost the cause. Run it with one thread to see that.");
  }

  std::exception_ptr ScanFailure() const {
    for (const auto& [number, scan] : scans_) {
      const std::scoped_lock lock(scan->mutex);
      if (scan->failure) return scan->failure;
    }
    return nullptr;
  }

  std::string AddScan(Input input) {
    const auto scan = std::make_shared<Scan>(std::move(input), stop_.get_token());
    for (const Field& column : scan->input.schema.children)
      scan->columns.emplace_back(engine_->idle_connection(), column.type);
    reads_variants_ |= ContainsKind(scan->input.schema, TypeKind::kVariant);
    const std::int64_t number = engine_->scans().Add(scan);
    scans_.emplace(number, scan);
    return std::format(" {}({})", kScanFunction, number);
  }

  /// For a name with a schema: one name that DuckDB will miss, and cannot take for that of a file.
  std::string OwnSpelling(const std::string& name) {
    return spellings_.emplace(name + " ", name).first->first;
  }

  /// A stored view's names mean what they did where it was made, whatever the session has.
  EngineSql RewriteView(const View& view, const std::string& head, const QueryContext& context) {
    const auto reads_path = [](const Query::Edit& edit) {
      return edit.relation && edit.relation->table.kind != TableName::Kind::kName;
    };
    if (view.is_untrusted && std::ranges::any_of(view.query.edits, reads_path)) FailConfined();
    if (view.is_untrusted && !is_confined_) throw NeedsConfinement();
    std::vector<std::string> bindings;
    for (const std::string& name : view.query.bare_names) {
      if (!view.schema || name.contains('.')) continue;
      bindings.push_back(std::format("{} AS NOT MATERIALIZED (FROM {})", InDoubleQuotes(name),
                                     InDoubleQuotes(OwnSpelling(*view.schema + "." + name))));
    }
    if (!view.schema) return Rewrite(view.query, head, context);
    const std::string with = bindings.empty() ? "" : "WITH " + Join(bindings);
    const std::string picked = view.selected.empty() ? "*" : NamesInDoubleQuotes(view.selected);
    EngineSql sql =
        Rewrite(view.query, std::format("{}{} SELECT {} FROM (", head, with, picked), context);
    sql.text += ")";
    return sql;
  }

  bool IsDefined(const std::string& name) const {
    return std::ranges::contains(defined_views_, name) || std::ranges::contains(open_views_, name);
  }

  EngineSql Rewrite(const Query& query, std::string prefix, const QueryContext& context) {
    EngineSql sql{.text = std::move(prefix), .statement = query.statement};
    std::size_t copied = query.begin;
    const auto copy_until = [&](std::size_t end) {
      sql.origins[sql.text.size()] = copied;
      sql.text.append(query.statement->text, copied, end - copied);
    };
    for (const Query::Edit& edit : query.edits) {
      copy_until(edit.begin);
      copied = edit.begin;
      if (edit.qualified_name && !context.is_in_catalog) continue;
      if (edit.qualified_name) sql.text += InDoubleQuotes(OwnSpelling(*edit.qualified_name));
      if (edit.relation) sql.text += AddScan(context.open(*edit.relation));
      sql.text += edit.text;
      copied = edit.end;
    }
    for (const std::string& name : query.bare_names) {
      if (MayBeBuiltIn(name) && context.is_in_catalog && !IsDefined(name) &&
          context.is_in_catalog(name))
        DefineView(name, context);
    }
    copy_until(query.end);
    sql.text += '\n';  // It may end in a comment.
    return sql;
  }

  /// Only DuckDB can tell the name of a table from that of a CTE or a column, so a name is looked
  /// up once DuckDB has missed it.
  duck::OwnedPrepared PrepareWithViews(const EngineSql& sql, const QueryContext& context) {
    for (const std::string& name : context.names) {
      if (!IsDefined(name) && MayBeBuiltIn(name) && FoldCase(sql.text).contains(name))
        DefineView(name, context);
    }
    while (true) {
      try {
        return connection_.value().Prepare(sql.text);
      } catch (const EngineFailure& failure) {
        const std::optional<std::string> missed = MissedTable(failure, context);
        if (!missed || std::ranges::contains(defined_views_, *missed)) FailWith(failure, sql);
        DefineView(*missed, context);
      }
    }
  }

  void DefineView(const std::string& spelled, const QueryContext& context) {
    const std::string name = spellings_.contains(spelled) ? spellings_.at(spelled) : spelled;
    if (std::ranges::contains(open_views_, FoldCase(name)))
      Fail(ErrorCode::kQueryFailed,
           "the view {} would read itself. Give it another name, or another query.", Quoted(name));
    if (open_views_.size() == kMaxViewDepth)
      Fail(ErrorCode::kLimitExceeded,
           "views are built on one another more than {} levels deep. Store one as a table.",
           kMaxViewDepth);
    open_views_.push_back(FoldCase(name));
    std::string head = "CREATE TEMP VIEW " + InDoubleQuotes(spelled);
    if (const std::optional<View> view = context.find_view(name)) {
      if (!view->columns.empty()) head += " (" + NamesInDoubleQuotes(view->columns) + ")";
      try {
        const EngineSql sql = RewriteView(*view, head + " AS ", context);
        const Connection::Cursor created(connection_.value(), PrepareWithViews(sql, context).get());
        view_definitions_.push_back(sql.text);
      } catch (const Error& error) {
        if (!view->schema) throw;
        Fail(error.code(), "in the view {}: {}", Quoted(name), error.what());
      }
    } else {
      view_definitions_.push_back(head + " AS FROM" +
                                  AddScan(context.open({.table = {.text = name}})));
      connection_.value().Run(view_definitions_.back());
    }
    open_views_.pop_back();
    defined_views_.push_back(spelled);
  }

  void PlanScans(bool pushes_filters) {
    std::map<std::int64_t, const Schema*> filterable;
    for (const auto& [number, scan] : scans_) {
      if (pushes_filters && scan->input.takes_filter)
        filterable.emplace(number, &scan->input.schema);
    }
    if (!filterable.empty()) {
      for (auto& [number, filter] : FiltersOfScans(connection_.value(), sql_.text, filterable))
        scans_.at(number)->filter = std::move(filter);
    }
    for (const auto& [number, scan] : scans_) {
      if (const auto on_planned = std::exchange(scan->input.on_planned, nullptr))
        on_planned(scan->filter);
    }
  }

  /// What typeof() says of each column. It computes no row of the query.
  std::vector<std::string> TypeNames() {
    std::vector<std::string> calls;
    for (duck::Index i = 1; i <= duck::Api().prepared_statement_column_count(statement_.get()); ++i)
      calls.push_back(std::format("typeof(#{})", i));
    return connection_.value().FirstRow(
        std::format("SELECT {} FROM (FROM ({}) LIMIT 0) RIGHT JOIN (SELECT 1) ON true", Join(calls),
                    sql_.text));
  }

  /// Absent if Delta has no such type.
  std::optional<Type> ColumnType(duck::Index column, const std::string& type_name) {
    try {
      if (IsOpaque(type_name)) return std::nullopt;
      return ReceivedType(
          *connection_.value().ReceiverFor(statement_.get(), column, 1).schema()->field(0),
          type_name);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kLimitExceeded) throw;
      return std::nullopt;
    }
  }

  void PlanColumns() {
    const std::vector<std::string> type_names = TypeNames();
    Schema schema = Type::Struct({});
    std::vector<std::string> selected;
    bool converts = false;
    for (std::size_t i = 0; i < type_names.size(); ++i) {
      const std::unique_ptr<char, duck::Call<void(void*)>> name(
          duck::Api().prepared_statement_column_name(statement_.get(), i), duck::Api().free);
      const bool is_own_variant = type_names[i] == "VARIANT";
      const auto type = is_own_variant ? std::nullopt : ColumnType(i, type_names[i]);
      schema.children.push_back(
          {name.get(),
           type.value_or(Type{is_own_variant ? TypeKind::kVariant : TypeKind::kString})});
      columns_.push_back(ReshapeReceived(schema.children.back(), static_cast<int>(i)));
      const std::string column = std::format("#{}", i + 1);
      selected.push_back(
          is_own_variant
              ? std::format("parse_json(CASE WHEN {0} IS NOT NULL THEN {0}::JSON::VARCHAR END)",
                            column)
              : column + (type ? "" : "::VARCHAR"));
      converts |= !type;
    }
    if (converts) {
      sql_ = {std::format("SELECT {} FROM ({})", Join(selected), sql_.text)};
      statement_ = connection_.value().Prepare(sql_.text);
    }
    schema_ = ToArrowSchema(schema);
    receiver_ = connection_.value().ReceiverFor(statement_.get(), 0, type_names.size());
  }

  std::shared_ptr<Engine> engine_;
  bool is_confined_;
  Control control_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> forward_stop_;
  std::map<std::int64_t, std::shared_ptr<Scan>> scans_;
  std::map<std::string, std::string> spellings_;
  std::vector<std::string> open_views_;
  std::vector<std::string> defined_views_;
  std::vector<std::string> view_definitions_;
  std::optional<Connection> connection_;
  EngineSql sql_;
  duck::OwnedPrepared statement_;
  ArrowSchemaPtr schema_;
  std::vector<Reshape> columns_;
  std::optional<ChunkReceiver> receiver_;
  std::optional<Connection::Cursor> cursor_;
  bool reads_variants_ = false;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<BatchSource> StartQuery(const Query& query, const QueryContext& context) {
  // A pipe can be opened only once, so the second start takes over the first one's files.
  std::multimap<std::pair<TableName::Kind, std::string>, Input> files;
  bool is_confined = false;
  QueryContext reusing = context;
  reusing.open = [&](const Relation& relation) {
    const TableName& table = relation.table;
    if (table.kind == TableName::Kind::kName || table.kind == TableName::Kind::kDelta ||
        relation.kind != Relation::Kind::kRows || relation.as_of.index() != 0)
      return context.open(relation);
    const std::pair key(table.kind, table.text);
    if (!is_confined) return files.emplace(key, context.open(relation))->second;
    const auto opened = files.extract(key);
    return opened ? opened.mapped() : context.open(relation);
  };
  try {
    return std::make_unique<RunningQuery>(query, reusing, is_confined);
  } catch (const NeedsConfinement&) {
    is_confined = true;
    return std::make_unique<RunningQuery>(query, reusing, is_confined);
  }
}

}  // namespace fluvial::sql
