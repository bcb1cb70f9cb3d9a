#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "storage/settings.h"

namespace fluvial {

struct SettingNames {
  Setting setting;
  /// Its keys, of which the first that is given counts. One that starts with aws_, azure_ or hdfs_,
  /// or stands here in capitals, is in capitals also an environment variable.
  std::vector<std::string_view> keys;
};

/// These may also have a store's prefix: "aws_timeout".
std::span<const SettingNames> SharedSettingNames();
std::span<const SettingNames> StoreSettingNames();

/// Keys of deltalake that tune its own client, or ask for what Fluvial always does.
std::span<const std::string_view> KeysWithoutEffect();

}  // namespace fluvial
