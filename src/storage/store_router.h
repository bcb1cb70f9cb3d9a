#pragma once

#include <string_view>

namespace fluvial {

/// Throws kUnsupportedFeature unless the table at `table` may name `file` in its log. A local table
/// may name any; another, those of its own kind of store, and on HDFS of its own cluster.
void RequireReachable(std::string_view table, std::string_view file);

}  // namespace fluvial
