#include "storage/http/digest.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <unistd.h>

#include "base/error.h"
#include "storage/http/transport.h"

namespace fluvial {
namespace {

const unsigned char* AsOctets(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

unsigned char* AsWritableOctets(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

/// `compute` is given where the digest and its length go, and returns whether it succeeded.
std::string ComputeDigest(const auto& compute) {
  StartNetworkLibraries();
  std::string digest(EVP_MAX_MD_SIZE, '\0');
  unsigned length = 0;
  if (!compute(AsWritableOctets(digest), &length))
    Fail(ErrorCode::kStorageFailure, "OpenSSL computes no digest. Check its configuration.");
  digest.resize(length);
  return digest;
}

std::string DigestBy(const EVP_MD* algorithm, std::string_view bytes) {
  return ComputeDigest([&](unsigned char* out, unsigned* length) {
    return EVP_Digest(bytes.data(), bytes.size(), out, length, algorithm, nullptr) == 1;
  });
}

}  // namespace

std::string Md5(std::string_view bytes) { return DigestBy(EVP_md5(), bytes); }
std::string Sha1(std::string_view bytes) { return DigestBy(EVP_sha1(), bytes); }
std::string Sha256(std::string_view bytes) { return DigestBy(EVP_sha256(), bytes); }

std::string HmacSha256(std::string_view key, std::string_view bytes) {
  return ComputeDigest([&](unsigned char* out, unsigned* length) {
    return HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), AsOctets(bytes),
                bytes.size(), out, length) != nullptr;
  });
}

std::string UnguessableBytes(std::size_t count) {
  std::string bytes(count, '\0');
  if (getentropy(bytes.data(), count) != 0) FailWithErrno(errno, "read", "the system's randomness");
  return bytes;
}

std::string ToHex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += std::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

std::string ToBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(
      EVP_EncodeBlock(AsWritableOctets(text), AsOctets(bytes), static_cast<int>(bytes.size())));
  return text;
}

std::optional<std::string> FromBase64(std::string_view text) {
  const std::size_t padding = text.size() - (text.find_last_not_of('=') + 1);
  if (text.size() % 4 != 0 || padding > 2) return std::nullopt;
  std::string bytes(text.size() / 4 * 3, '\0');
  const int length =
      EVP_DecodeBlock(AsWritableOctets(bytes), AsOctets(text), static_cast<int>(text.size()));
  if (length != std::ssize(bytes)) return std::nullopt;
  bytes.resize(bytes.size() - padding);
  return bytes;
}

}  // namespace fluvial
