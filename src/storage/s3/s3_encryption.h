#pragma once

#include "storage/http/message.h"
#include "storage/settings.h"

namespace fluvial {

/// The headers by which S3 encrypts objects otherwise than their bucket says.
struct S3Encryption {
  /// Throws kInvalidArgument for settings that do not go together.
  explicit S3Encryption(const StorageSettings& settings);

  HttpHeaders on_creation;
  HttpHeaders on_access;  ///< The customer's key, which each read and write must bring.
};

}  // namespace fluvial
