#include "storage/http/certificates.h"

#include <curl/curl.h>
#include <openssl/err.h>
#include <openssl/x509_vfy.h>
#include <unistd.h>

#include <filesystem>
#include <format>
#include <map>

#include "storage/process_lock.h"

namespace fluvial {
namespace {

/// Debian, Ubuntu and Arch; Red Hat and Amazon Linux, new and old; SUSE; Alpine.
constexpr const char* kSystemBundles[] = {
    "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
constexpr const char* kSystemCertificateFolder = "/etc/ssl/certs";

}  // namespace

TrustedCertificates SystemCertificates() {
  for (const char* bundle : kSystemBundles) {
    if (access(bundle, R_OK) == 0) return {.bundle = bundle};
  }
  std::error_code ignored;
  if (std::filesystem::is_directory(kSystemCertificateFolder, ignored))
    return {.folder = kSystemCertificateFolder};
  return {};
}

X509_STORE* ParsedOnce(const TrustedCertificates& trusted) {
  const char* library = curl_version_info(CURLVERSION_NOW)->ssl_version;
  std::error_code error;
  const auto written = std::filesystem::last_write_time(trusted.bundle, error);
  if (error || library == nullptr || !std::string_view(library).starts_with("OpenSSL"))
    return nullptr;
  // A forked child may find its parent's locked.
  const std::string key = std::format("{}\n{}\n{}\n{}", getpid(), trusted.bundle,
                                      written.time_since_epoch().count(), trusted.folder);
  // The one long hold of this lock: the threads that wait for it would each do the same work.
  const auto lock = LockProcessState();
  static auto* const parsed = new std::map<std::string, X509_STORE*>;
  if (const auto found = parsed->find(key); found != parsed->end()) return found->second;
  X509_STORE* store = X509_STORE_new();
  if (store == nullptr || X509_STORE_load_file(store, trusted.bundle.c_str()) != 1 ||
      (!trusted.folder.empty() && X509_STORE_load_path(store, trusted.folder.c_str()) != 1)) {
    // libcurl will say what is wrong with it.
    X509_STORE_free(store);
    ERR_clear_error();
    return nullptr;
  }
  // As libcurl has it: a certificate in the bundle need not be a root.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  return (*parsed)[key] = store;
}

}  // namespace fluvial
