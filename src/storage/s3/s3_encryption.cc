#include "storage/s3/s3_encryption.h"

#include "base/text.h"
#include "storage/http/digest.h"

namespace fluvial {

S3Encryption::S3Encryption(const StorageSettings& settings) {
  const std::string header = "x-amz-server-side-encryption";
  const std::string kind = FoldCase(settings.Get(Setting::kAwsEncryption).value_or(""));
  const auto customer_key = settings.Get(Setting::kAwsCustomerKey);
  const auto kms_key = settings.Get(Setting::kAwsKmsKeyId);
  const bool is_kms = kind == "aws:kms" || kind == "aws:kms:dsse";
  const bool is_known = is_kms || kind.empty() || kind == "aes256" || kind == "sse-c";
  if (!is_known || (kms_key && !is_kms) || customer_key.has_value() != (kind == "sse-c")) {
    Fail(
        ErrorCode::kInvalidArgument,
        "the options of S3's encryption do not go together. Set aws_server_side_encryption to "
        "AES256; to aws:kms or aws:kms:dsse, with or without aws_sse_kms_key_id; or to sse-c, with "
        "aws_sse_customer_key_base64.");
  }
  if (customer_key) {
    const auto key = FromBase64(*customer_key);
    if (!key || key->size() != 32) {
      Fail(ErrorCode::kInvalidArgument, "{} is no key. Give 32 bytes in base64.",
           settings.NameOf(Setting::kAwsCustomerKey));
    }
    on_access = {{header + "-customer-algorithm", "AES256"},
                 {header + "-customer-key", *customer_key},
                 {header + "-customer-key-md5", ToBase64(Md5(*key))}};
  } else if (!kind.empty()) {
    on_creation[header] = is_kms ? kind : "AES256";
  }
  if (kms_key) on_creation[header + "-aws-kms-key-id"] = *kms_key;
  if (const auto uses_bucket_key = settings.Flag(Setting::kAwsBucketKey))
    on_creation[header + "-bucket-key-enabled"] = *uses_bucket_key ? "true" : "false";
}

}  // namespace fluvial
