#include "sql/run/names.h"

#include "base/text.h"
#include "expr/literals.h"

namespace fluvial::sql {
namespace {

constexpr std::size_t kMaxOpenedTables = 32;

}  // namespace

const Names::Entry* Names::Find(std::string_view name) const {
  const auto found = entries_.find(FoldCase(name));
  return found == entries_.end() ? nullptr : &found->second;
}

const Names::Entry& Names::Require(std::string_view name) const {
  if (const Entry* entry = Find(name)) return *entry;
  Fail(ErrorCode::kTableNotFound,
       "{} is no temporary view, and tables have names only in a catalog. Give one (--catalog), or "
       "name the table by its path, "
       "as in delta.{}.",
       Quoted(name), expr::InBackticks(name));
}

std::vector<std::string> Names::All() const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : entries_) names.push_back(name);
  return names;
}

void Names::Define(std::string_view name, Entry entry) {
  entries_.insert_or_assign(FoldCase(name), std::move(entry));
}

bool Names::Drop(std::string_view name) { return entries_.erase(FoldCase(name)) > 0; }

Table Names::TableOf(const TableName& name) {
  if (name.kind == TableName::Kind::kName) {
    if (const auto* table = std::get_if<Table>(&Require(name.text))) return *table;
    Fail(ErrorCode::kInvalidArgument,
         "{} is a view, and this needs a Delta table. Name one by its path, as in delta.`PATH`.",
         Quoted(name.text));
  }
  if (name.kind != TableName::Kind::kDelta) {
    Fail(ErrorCode::kInvalidArgument,
         "{} is named as a plain file, and this needs a Delta table. Make one with CREATE TABLE "
         "... AS or CONVERT TO DELTA.",
         Quoted(name.text));
  }
  const Table table(name.text, options_);
  if (opened_.size() >= kMaxOpenedTables && !opened_.contains(table.location())) opened_.clear();
  return opened_.emplace(table.location(), table).first->second;
}

}  // namespace fluvial::sql
