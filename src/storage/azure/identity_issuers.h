#pragma once

#include <memory>
#include <optional>
#include <string>

#include "storage/auth/lease.h"
#include "storage/auth/program.h"
#include "storage/http/client.h"
#include "storage/settings.h"

// Those who hand out Entra's tokens. Each Fetch throws kNotAuthenticated.

namespace fluvial {

/// An application that proves who it is to Entra.
struct EntraApplication {
  Lease Fetch(HttpClient& client) const;

  std::string authority;
  std::string tenant_id;
  std::string client_id;
  Setting proof_kind;  ///< kAzureClientSecret, kAzureClientCertificate or kAzureFederatedTokenFile.
  std::string proof;   ///< The secret, or the file's path.
  std::string proof_name;
};

/// This machine has no managed identity, as opposed to one that fails.
class NoManagedIdentity : public Error {
 public:
  explicit NoManagedIdentity(const std::string& message)
      : Error(ErrorCode::kNotAuthenticated, message) {}
};

struct ManagedIdentity {
  static constexpr const char* kOrigin = "the managed identity";

  Lease Fetch(HttpClient& client) const;

  /// kAzureClientId, kAzureObjectId or kAzureResourceId. Absent for the machine's own identity.
  std::optional<Setting> id_kind;
  std::string id;
  std::optional<std::string> endpoint;
};

struct AzureCli {
  static constexpr const char* kOrigin = "the Azure CLI";

  AzureCli(const StorageSettings& settings, const std::optional<std::string>& tenant_id);

  Lease Fetch(Environment& environment) const;

  CredentialProgram program;
};

}  // namespace fluvial
