#include "storage/s3/s3_upload.h"

#include "storage/http/xml.h"

namespace fluvial {
namespace {

class S3Upload final : public PartUpload {
 public:
  S3Upload(Bucket& bucket, std::string key) : bucket_(bucket), key_(std::move(key)) {
    const HttpResponse response = bucket_.Call(
        {"write", key_},
        {.method = "POST", .key = key_, .query = {{"uploads", ""}}, .answers_xml = true});
    id_ = ParseXml(response.body).document_element().child_value("UploadId");
    if (id_.empty()) FailBecause("the store starts no upload in parts");
  }

  std::string SendPart(int number, std::string_view bytes) override {
    const HttpResponse response = bucket_.Call(
        {"write", key_}, {.method = "PUT",
                          .key = key_,
                          .query = {{"partNumber", std::to_string(number)}, {"uploadId", id_}},
                          .body = bytes});
    return std::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", number,
                       EscapeXml(response.Header("etag")));
  }

  void Complete(std::span<const std::string> parts, std::int64_t size) override {
    std::string body = "<CompleteMultipartUpload>";
    for (const std::string& part : parts) body += part;
    body += "</CompleteMultipartUpload>";
    const HttpResponse response = bucket_.Call({"write", key_},
                                               {.method = "POST",
                                                .key = key_,
                                                .query = {{"uploadId", id_}},
                                                .headers = {{"content-type", "application/xml"}},
                                                .body = body,
                                                .answers_xml = true},
                                               {404});
    if (ParseXml(response.body).child("CompleteMultipartUploadResult")) return;
    // A try whose answer was lost has ended the upload, if it made the object.
    const auto made = response.is_repeat ? bucket_.Head(key_) : std::nullopt;
    if (!made || made->size != size) FailBecause("the store has forgotten the upload");
  }

  void Abort() override {
    bucket_.Call({"discard", key_}, {.method = "DELETE", .key = key_, .query = {{"uploadId", id_}}},
                 {404});
  }

 private:
  [[noreturn]] void FailBecause(std::string_view reason) const {
    Fail(ErrorCode::kStorageFailure, "cannot write {}: {}. Check the endpoint and try again.",
         bucket_.LocationOfKey(key_), reason);
  }

  Bucket& bucket_;
  std::string key_;
  std::string id_;
};

}  // namespace

std::unique_ptr<PartUpload> StartS3Upload(Bucket& bucket, std::string key) {
  return std::make_unique<S3Upload>(bucket, std::move(key));
}

}  // namespace fluvial
