#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "storage/auth/lease.h"

namespace fluvial {

/// Keys from STS that can list and read one folder on S3 for 15 minutes, and do nothing else.
/// Amazon needs a `role`, which must be able to read the folder. `user` names the session.
Lease KeysToRead(const std::string& folder, const std::optional<std::string>& role,
                 const std::string& user, std::map<std::string, std::string> options,
                 const std::shared_ptr<Environment>& environment);

}  // namespace fluvial
