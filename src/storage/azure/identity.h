#pragma once

#include <memory>
#include <string>

#include "base/environment.h"
#include "storage/settings.h"

namespace fluvial {

/// Microsoft Entra's tokens for Azure Storage. Threads may share it, and a forked child may go on
/// using it.
class EntraTokenSource {
 public:
  virtual ~EntraTokenSource() = default;

  /// Renewed before it expires. Throws kNotAuthenticated, saying what it tried.
  virtual std::string Current() = 0;
};

/// It asks nothing before the first call of Current.
std::unique_ptr<EntraTokenSource> MakeEntraTokenSource(const StorageSettings& settings,
                                                       std::shared_ptr<Environment> environment);

}  // namespace fluvial
