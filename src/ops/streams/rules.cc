#include "ops/streams/rules.h"

#include "base/text.h"
#include "ops/changes/feed_rules.h"
#include "protocol/properties.h"
#include "protocol/schema_rules.h"

namespace fluvial {
namespace {

/// A field of `old` that `type` lacks, names otherwise or has in a type that cannot hold it.
std::optional<std::string> FieldLostIn(const Type& old, ColumnMapping old_mapping, const Type& type,
                                       ColumnMapping mapping) {
  for (const Field& was : old.children) {
    const auto field = std::ranges::find(type.children, was.name, &Field::name);
    if (field == type.children.end() ||
        PhysicalName(*field, mapping) != PhysicalName(was, old_mapping))
      return was.name;
    if (was.type.is_nested() && was.type.kind == field->type.kind) {
      if (const auto lost = FieldLostIn(was.type, old_mapping, field->type, mapping))
        return was.name + "." + *lost;
    } else if (!ReadsAs(was.type, old_mapping, field->type, mapping)) {
      return was.name;
    }
  }
  return std::nullopt;
}

/// For messages. Absent if `table` holds all that `old` does.
std::optional<std::string> PartLostIn(const TableDefinition& old, const TableDefinition& table) {
  if (const auto field = FieldLostIn(old.schema, old.mapping, table.schema, table.mapping))
    return "the column " + Quoted(*field);
  if (PhysicalPartitions(old) != PhysicalPartitions(table)) return "the partitioning";
  return std::nullopt;
}

}  // namespace

bool StreamColumns::CanRead(const TableDefinition& written, Version at) const {
  if (!PartLostIn(written, *table)) return true;
  // Only with column mapping is a stored name sure to mean the same column in both.
  return allows_changes && at <= version && table->mapping != ColumnMapping::kNone &&
         PhysicalPartitions(written) == PhysicalPartitions(*table) &&
         ReadsAs(written.schema, written.mapping, table->schema, table->mapping);
}

void StreamColumns::RequireCanRead(const TableDefinition& written, Version at) const {
  if (CanRead(written, at)) return;
  Fail(ErrorCode::kSchemaChanged,
       "the stream cannot go on: it has the columns of version {}, and the rows of version {} "
       "differ in {}. Open it again at its offset{}, or start a new stream from a snapshot.",
       version, at, PartLostIn(written, *table).value(),
       allows_changes ? "" : ", if need be allowing schema changes");
}

void StreamColumns::RequireCanFollow(const TableDefinition& before, const TableDefinition& after,
                                     Version at) const {
  if (const auto lost = PartLostIn(before, after); lost && (at > version || !allows_changes)) {
    Fail(ErrorCode::kSchemaChanged,
         "the stream cannot go on: version {} dropped, renamed or replaced {}. Make its consumer "
         "ready for that, and open it again at its offset, allowing schema changes. Or start a new "
         "stream from a snapshot.",
         at, *lost);
  }
  if (const auto added = at > version ? PartLostIn(after, *table) : std::nullopt) {
    Fail(ErrorCode::kSchemaChanged,
         "the stream cannot go on: version {} added or widened {}. Open it again at its offset, "
         "and it has the new columns.",
         at, *added);
  }
}

void RequireFeedForStream(const TableDefinition& table, Version version) {
  if (FlagProperty(table.metadata.properties, property::kChangeDataFeed)) return;
  Fail(ErrorCode::kChangesUnavailable,
       "cannot follow the changes of version {}: the table's change data feed was off. Set the "
       "property {} to true, and start a new stream from then on.",
       version, property::kChangeDataFeed);
}

}  // namespace fluvial
