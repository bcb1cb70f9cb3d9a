#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

#include "protocol/json.h"
#include "sql/run/execution.h"

// What each statement does.

namespace fluvial::sql {

SqlResult Run(const Query& query, Execution& execution);
SqlResult Run(const CreateView& create, Execution& execution);
SqlResult Run(const DropView& drop, Execution& execution);
SqlResult Run(const Set& set, Execution& execution);
SqlResult Run(const DescribeColumns& describe, Execution& execution);
SqlResult Run(const DescribeHistory& describe, Execution& execution);
SqlResult Run(const DescribeDetail& describe, Execution& execution);
SqlResult Run(const ShowProperties& show, Execution& execution);

SqlResult Run(const Insert& insert, Execution& execution);

SqlResult Run(const CreateTable& create, Execution& execution);
SqlResult Run(const Alter& alter, Execution& execution);
SqlResult Run(const Truncate& truncate, Execution& execution);
SqlResult Run(const Delete& statement, Execution& execution);
SqlResult Run(const Update& update, Execution& execution);
SqlResult Run(const Merge& merge, Execution& execution);

SqlResult Run(const DropFeature& drop, Execution& execution);
SqlResult Run(const Optimize& optimize, Execution& execution);
SqlResult Run(const Purge& purge, Execution& execution);
SqlResult Run(const Vacuum& vacuum, Execution& execution);
SqlResult Run(const Restore& restore, Execution& execution);
SqlResult Run(const Convert& convert, Execution& execution);
SqlResult Run(const GenerateManifests& generate, Execution& execution);

SqlResult Run(const Begin& begin, Execution& execution);
SqlResult Run(const End& end, Execution& execution);

SqlResult Run(const Use& use, Execution& execution);
SqlResult Run(const Show& show, Execution& execution);
SqlResult Run(const CreateSchema& create, Execution& execution);
SqlResult Run(const DropSchema& drop, Execution& execution);
SqlResult Run(const SetLocation& set, Execution& execution);
SqlResult Run(const DropTable& drop, Execution& execution);
SqlResult Run(const Rename& rename, Execution& execution);
SqlResult Run(const Refresh& refresh, Execution& execution);
SqlResult Run(const Register& statement, Execution& execution);

SqlResult Run(const ChangePrincipal& change, Execution& execution);
SqlResult Run(const AlterGroup& alter, Execution& execution);
SqlResult Run(const CreateToken& create, Execution& execution);
SqlResult Run(const DropToken& drop, Execution& execution);
SqlResult Run(const Grant& grant, Execution& execution);
SqlResult Run(const SetOwner& set, Execution& execution);
SqlResult Run(const ShowAccess& show, Execution& execution);

Stream RowsOfJson(std::span<const Json> rows, const Schema& columns);

/// Each value is a string or null.
Stream RowsOfText(std::initializer_list<const char*> columns,
                  const std::vector<std::vector<Json>>& rows);

/// The name of a column, and the metrics whose sum it shows.
using MetricColumn = std::pair<const char*, std::initializer_list<const char*>>;

/// The commit, with one row of its metrics.
SqlResult WithMetrics(const CommitResult& commit, std::initializer_list<MetricColumn> columns);

}  // namespace fluvial::sql
