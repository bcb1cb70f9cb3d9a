#pragma once

#include <string>

using X509_STORE = struct x509_store_st;

namespace fluvial {

/// Where the certificates of trusted authorities lie. Either may be empty.
struct TrustedCertificates {
  std::string bundle;
  std::string folder;  ///< With files named by their hashes, as OpenSSL looks them up.
};

/// The operating system's. The paths that libcurl was built with are of the machine that built it.
TrustedCertificates SystemCertificates();

/// libcurl would parse the bundle for each of its handles, at tens of milliseconds. This lives as
/// long as the process. Null if there is no bundle to parse, or libcurl does not use OpenSSL.
X509_STORE* ParsedOnce(const TrustedCertificates& trusted);

}  // namespace fluvial
