#pragma once

#include <string_view>

#include "base/error.h"
#include "base/uri.h"

namespace fluvial::formats {

/// Tables may lie in a remote store, but the plain files that are imported and exported may not.
inline void RequireLocalFile(std::string_view path) {
  const std::string_view scheme = SchemeOf(path);
  if (scheme.empty() || !path.substr(scheme.size()).starts_with("://")) return;
  Fail(
      ErrorCode::kUnsupportedFeature,
      "a plain file cannot be named by a {}:// URI; only a table can. Give a path on this machine, "
      "or pipe the file. A remote folder of Parquet files can be converted where it lies.",
      scheme);
}

}  // namespace fluvial::formats
