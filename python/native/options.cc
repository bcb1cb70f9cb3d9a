#include "options.h"

#include <type_traits>

#include "fluvial/streaming.h"

namespace fluvial::python {
namespace {

template <typename T, template <typename...> typename Template>
constexpr bool kIsA = false;
template <template <typename...> typename Template, typename... Arguments>
constexpr bool kIsA<Template<Arguments...>, Template> = true;

template <typename T>
constexpr const char* KindOf() {
  if (std::is_same_v<T, bool>) return "True or False";
  if (std::is_integral_v<T>) return "a whole number in range";
  return std::is_floating_point_v<T> ? "a number" : "a string";
}

[[noreturn]] void FailType(nb::handle value, const char* name, const char* expected) {
  nb::raise_type_error("%.200s is not %s, as is needed for \"%s\".", nb::repr(value).c_str(),
                       expected, name);
}

template <typename T>
T ValueFrom(nb::handle value, const char* name) {
  T result{};
  if constexpr (kIsA<T, std::optional>) {
    if (!value.is_none()) result = ValueFrom<typename T::value_type>(value, name);
  } else if constexpr (kIsA<T, std::vector>) {
    // The letters of a string would pass for names.
    if (nb::isinstance<nb::str>(value) || !nb::isinstance<nb::iterable>(value))
      FailType(value, name, "a list");
    for (const nb::handle item : value)
      result.push_back(ValueFrom<typename T::value_type>(item, name));
  } else if constexpr (kIsA<T, std::map>) {
    if (!nb::isinstance<nb::dict>(value)) FailType(value, name, "a dict");
    for (const auto [key, item] : nb::borrow<nb::dict>(value))
      result[ValueFrom<std::string>(key, name)] = ValueFrom<typename T::mapped_type>(item, name);
  } else if constexpr (kIsA<T, std::shared_ptr>) {
    result = std::make_shared<const Snapshot>(nb::cast<const Snapshot&>(value));
  } else if constexpr (std::is_enum_v<T>) {
    result = static_cast<T>(ValueFrom<int>(value, name));
  } else if constexpr (std::is_same_v<T, Timestamp> || kIsA<T, std::chrono::duration>) {
    result = T(std::chrono::milliseconds(ValueFrom<std::int64_t>(value, name)));
  } else if constexpr (std::is_aggregate_v<T>) {
    result = OptionsFrom<T>(value);
  } else if (!nb::try_cast(value, result)) {
    FailType(value, name, KindOf<T>());
  }
  return result;
}

class Fields {
 public:
  explicit Fields(nb::handle fields) : fields_(nb::cast<nb::dict>(fields)) {}

  template <typename T>
  void Read(const char* name, T& into) {
    if (!fields_.contains(name)) return;
    ++read_;
    const nb::object value = fields_[name];
    if (!value.is_none()) into = ValueFrom<T>(value, name);
  }

  /// So that a misspelt name cannot make an option go unheard.
  void RequireAllRead() const {
    if (read_ != fields_.size())
      nb::raise("an option is unknown among %s.", nb::repr(fields_.keys()).c_str());
  }

 private:
  nb::dict fields_;
  std::size_t read_ = 0;
};

void Fill(Fields& from, Resources& into) {
  from.Read("threads", into.threads);
  from.Read("memory_budget_bytes", into.memory_budget_bytes);
}

void Fill(Fields& from, AppVersion& into) {
  from.Read("app_id", into.app_id);
  from.Read("version", into.version);
  from.Read("updated", into.updated);
}

void Fill(Fields& from, ParquetColumnOptions& into) {
  from.Read("dictionary", into.dictionary);
  from.Read("encoding", into.encoding);
  from.Read("statistics", into.statistics);
  from.Read("bloom_filter", into.bloom_filter);
  from.Read("bloom_filter_false_positives", into.bloom_filter_false_positives);
  from.Read("bloom_filter_distinct_values", into.bloom_filter_distinct_values);
}

void Fill(Fields& from, ParquetOptions& into) {
  from.Read("compression", into.compression);
  from.Read("compression_level", into.compression_level);
  from.Read("max_row_group_rows", into.max_row_group_rows);
  from.Read("page_bytes", into.page_bytes);
  from.Read("max_page_rows", into.max_page_rows);
  from.Read("dictionary_page_bytes", into.dictionary_page_bytes);
  from.Read("batch_rows", into.batch_rows);
  from.Read("max_bound_bytes", into.max_bound_bytes);
  from.Read("page_version", into.page_version);
  from.Read("all_columns", into.all_columns);
  from.Read("columns", into.columns);
}

void Fill(Fields& from, TransactionOptions& into) {
  from.Read("base", into.base);
  from.Read("app_version", into.app_version);
  from.Read("more_app_versions", into.more_app_versions);
  from.Read("commit_info", into.commit_info);
  from.Read("max_retries", into.max_retries);
  from.Read("checkpoint", into.checkpoint);
  from.Read("clean_log", into.clean_log);
  from.Read("parquet", into.parquet);
  from.Read("resources", into.resources);
}

void Fill(Fields& from, ScanOptions& into) {
  from.Read("columns", into.columns);
  from.Read("filter", into.filter);
  from.Read("limit", into.limit);
}

void Fill(Fields& from, ChangesOptions& into) {
  from.Read("from_version", into.from_version);
  from.Read("to_version", into.to_version);
  from.Read("from_timestamp", into.from_timestamp);
  from.Read("to_timestamp", into.to_timestamp);
  from.Read("allow_out_of_range", into.allow_out_of_range);
}

void Fill(Fields& from, SourceOptions& into) {
  from.Read("offset", into.offset);
  from.Read("from_version", into.from_version);
  from.Read("from_timestamp", into.from_timestamp);
  from.Read("from_latest", into.from_latest);
  from.Read("change_feed", into.change_feed);
  from.Read("skip_change_commits", into.skip_change_commits);
  from.Read("allow_schema_changes", into.allow_schema_changes);
  from.Read("max_files", into.max_files);
  from.Read("max_bytes", into.max_bytes);
  from.Read("poll_interval", into.poll_interval);
}

void Fill(Fields& from, WriteOptions& into) {
  from.Read("mode", into.mode);
  from.Read("schema_mode", into.schema_mode);
  from.Read("partition_by", into.partition_by);
  from.Read("replace_where", into.replace_where);
  from.Read("properties", into.properties);
  from.Read("target_file_bytes", into.target_file_bytes);
  from.Read("name", into.name);
  from.Read("comment", into.comment);
  from.Read("require_all_columns", into.require_all_columns);
  from.Read("convert_values", into.convert_values);
  from.Read("keep_field_metadata", into.keep_field_metadata);
}

void Fill(Fields& from, CreateOptions& into) {
  from.Read("if_exists", into.if_exists);
  from.Read("schema_json", into.schema_json);
  from.Read("partition_by", into.partition_by);
  from.Read("properties", into.properties);
  from.Read("name", into.name);
  from.Read("comment", into.comment);
}

void Fill(Fields& from, Assignment& into) {
  from.Read("column", into.column);
  from.Read("value", into.value);
}

void Fill(Fields& from, DeleteOptions& into) { from.Read("where", into.where); }

void Fill(Fields& from, UpdateOptions& into) {
  from.Read("set", into.set);
  from.Read("where", into.where);
  from.Read("null_on_failed_cast", into.null_on_failed_cast);
}

void Fill(Fields& from, MergeClause& into) {
  from.Read("when", into.when);
  from.Read("action", into.action);
  from.Read("condition", into.condition);
  from.Read("set", into.set);
  from.Read("except", into.except);
}

void Fill(Fields& from, MergeOptions& into) {
  from.Read("on", into.on);
  from.Read("clauses", into.clauses);
  from.Read("target_alias", into.target_alias);
  from.Read("source_alias", into.source_alias);
  from.Read("evolve_schema", into.evolve_schema);
  from.Read("allow_missing_columns", into.allow_missing_columns);
  from.Read("null_on_failed_cast", into.null_on_failed_cast);
  from.Read("convert_values", into.convert_values);
}

void Fill(Fields& from, OptimizeOptions& into) {
  from.Read("where", into.where);
  from.Read("zorder_by", into.zorder_by);
  from.Read("target_file_bytes", into.target_file_bytes);
}

void Fill(Fields& from, VacuumOptions& into) {
  from.Read("dry_run", into.dry_run);
  from.Read("retention", into.retention);
  from.Read("force", into.force);
  from.Read("unlisted_files", into.unlisted_files);
  from.Read("keep_versions", into.keep_versions);
}

void Fill(Fields& from, RestoreOptions& into) {
  from.Read("version", into.version);
  from.Read("timestamp", into.timestamp);
  from.Read("ignore_missing_files", into.ignore_missing_files);
}

void Fill(Fields& from, RepairOptions& into) { from.Read("dry_run", into.dry_run); }

void Fill(Fields& from, CloneOptions& into) {
  from.Read("if_exists", into.if_exists);
  from.Read("properties", into.properties);
}

void Fill(Fields& from, ColumnDefinition& into) {
  from.Read("name", into.name);
  from.Read("type", into.type);
  from.Read("nullable", into.nullable);
}

void Fill(Fields& from, ConvertOptions& into) {
  from.Read("partition_by", into.partition_by);
  from.Read("collect_statistics", into.collect_statistics);
  from.Read("properties", into.properties);
  from.Read("bare_folder_names", into.bare_folder_names);
  from.Read("name", into.name);
  from.Read("comment", into.comment);
}

void Fill(Fields& from, VerifyOptions& into) { from.Read("read_data", into.read_data); }

void Fill(Fields& from, bridge::FileChange& into) {
  from.Read("is_removal", into.is_removal);
  from.Read("path", into.path);
  from.Read("size_bytes", into.size_bytes);
  from.Read("partition_values", into.partition_values);
  from.Read("time_millis", into.time_millis);
  from.Read("data_change", into.data_change);
  from.Read("statistics_json", into.statistics_json);
}

void Fill(Fields& from, bridge::FileCommit& into) {
  from.Read("files", into.files);
  from.Read("mode", into.mode);
  from.Read("replace_where", into.replace_where);
  from.Read("table", into.table);
}

void Fill(Fields& from, alter::MergeSchema& into) { from.Read("schema_json", into.schema_json); }

void Fill(Fields& from, alter::DropColumns& into) {
  from.Read("columns", into.columns);
  from.Read("if_exists", into.if_exists);
}

void Fill(Fields& from, alter::RenameColumn& into) {
  from.Read("column", into.column);
  from.Read("new_name", into.new_name);
}

void Fill(Fields& from, alter::ChangeColumn& into) {
  from.Read("column", into.column);
  from.Read("nullable", into.nullable);
  from.Read("metadata", into.metadata);
}

void Fill(Fields& from, alter::AddConstraint& into) {
  from.Read("name", into.name);
  from.Read("condition", into.condition);
}

void Fill(Fields& from, alter::DropConstraint& into) {
  from.Read("name", into.name);
  from.Read("if_exists", into.if_exists);
}

void Fill(Fields& from, alter::SetProperties& into) { from.Read("properties", into.properties); }

void Fill(Fields& from, alter::SetComment& into) { from.Read("comment", into.comment); }

void Fill(Fields& from, alter::SetName& into) { from.Read("name", into.name); }

void Fill(Fields& from, alter::AddFeatures& into) {
  from.Read("features", into.features);
  from.Read("may_raise_versions", into.may_raise_versions);
}

}  // namespace

template <typename Options>
Options OptionsFrom(nb::handle fields) {
  Options options;
  Fields from(fields);
  Fill(from, options);
  from.RequireAllRead();
  if constexpr (requires { options.control; }) options.control = Interruptible();
  return options;
}

template TransactionOptions OptionsFrom(nb::handle);
template ScanOptions OptionsFrom(nb::handle);
template ChangesOptions OptionsFrom(nb::handle);
template SourceOptions OptionsFrom(nb::handle);
template WriteOptions OptionsFrom(nb::handle);
template CreateOptions OptionsFrom(nb::handle);
template DeleteOptions OptionsFrom(nb::handle);
template UpdateOptions OptionsFrom(nb::handle);
template MergeOptions OptionsFrom(nb::handle);
template OptimizeOptions OptionsFrom(nb::handle);
template VacuumOptions OptionsFrom(nb::handle);
template RestoreOptions OptionsFrom(nb::handle);
template RepairOptions OptionsFrom(nb::handle);
template CloneOptions OptionsFrom(nb::handle);
template ConvertOptions OptionsFrom(nb::handle);
template VerifyOptions OptionsFrom(nb::handle);
template bridge::FileCommit OptionsFrom(nb::handle);

Alteration AlterationFrom(const std::string& kind, nb::handle fields) {
  if (kind == "MergeSchema") return OptionsFrom<alter::MergeSchema>(fields);
  if (kind == "DropColumns") return OptionsFrom<alter::DropColumns>(fields);
  if (kind == "RenameColumn") return OptionsFrom<alter::RenameColumn>(fields);
  if (kind == "ChangeColumn") return OptionsFrom<alter::ChangeColumn>(fields);
  if (kind == "AddConstraint") return OptionsFrom<alter::AddConstraint>(fields);
  if (kind == "DropConstraint") return OptionsFrom<alter::DropConstraint>(fields);
  if (kind == "SetProperties") return OptionsFrom<alter::SetProperties>(fields);
  if (kind == "SetComment") return OptionsFrom<alter::SetComment>(fields);
  if (kind == "SetName") return OptionsFrom<alter::SetName>(fields);
  if (kind == "AddFeatures") return OptionsFrom<alter::AddFeatures>(fields);
  nb::raise("there is no alteration %s.", kind.c_str());
}

}  // namespace fluvial::python
