#pragma once

#include <string>
#include <string_view>

#include "storage/settings.h"

namespace fluvial {

/// A container, and how to be let in, as a location and the settings say together.
struct AzureAccount {
  enum class Access { kAnonymous, kKey, kSas, kToken, kEntra };

  /// `authority` is "container" or "container@account.dfs.core.windows.net". Throws
  /// kInvalidArgument.
  AzureAccount(std::string_view authority, const StorageSettings& settings);

  std::string name;
  std::string container;
  std::string endpoint;  ///< Of the Blob service, which also serves Data Lake accounts.
  Access access = Access::kEntra;
  std::string secret;  ///< The key's bytes, the signature as a query, or the token.
};

}  // namespace fluvial
