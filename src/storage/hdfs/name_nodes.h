#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "storage/hdfs/configuration.h"
#include "storage/settings.h"

namespace fluvial {

/// The web addresses, such as "http://host:9870", of which one serves `location` at any time.
/// Throws kInvalidArgument if they cannot be known.
std::vector<std::string> NameNodesOf(std::string_view location, const StorageSettings& settings,
                                     const HadoopConfiguration& hadoop);

}  // namespace fluvial
