#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/azure/azure_signer.h"

namespace fluvial {

/// The multipart body of a Blob Batch that deletes these keys.
std::string BatchOfDeletes(std::span<const std::string> keys, const AzureSigner& signer,
                           std::string_view boundary);

/// Those of `keys` that the answer to it does not show to be gone.
std::vector<std::string> KeysLeftByBatch(std::span<const std::string> keys,
                                         std::string_view answer);

}  // namespace fluvial
