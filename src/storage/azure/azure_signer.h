#pragma once

#include <memory>

#include "storage/azure/azure_account.h"
#include "storage/azure/identity.h"
#include "storage/object/bucket.h"

namespace fluvial {

/// Addresses and authorises the requests for one container. Threads may share it.
class AzureSigner {
 public:
  AzureSigner(AzureAccount account, const StorageSettings& settings,
              std::shared_ptr<Environment> environment);

  HttpRequest Sign(const ObjectRequest& request) const;

  const AzureAccount& account() const { return account_; }

 private:
  std::string SharedKeyOf(const HttpRequest& request, std::string_view path,
                          const std::map<std::string, std::string>& query) const;

  AzureAccount account_;
  std::shared_ptr<Environment> environment_;
  std::unique_ptr<EntraTokenSource> entra_;
};

}  // namespace fluvial
