#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "storage/http/client.h"
#include "storage/store.h"

namespace fluvial {

struct ObjectRequest {
  std::string method = "GET";
  std::string key;  ///< Empty for the bucket itself.
  std::map<std::string, std::string> query;
  HttpHeaders headers;
  std::string_view body;
  std::span<char> sink;
  /// A successful answer is XML, and is asked for again if it is cut short or holds an error.
  bool answers_xml = false;
};

/// What is being done, for messages: "cannot {verb} {the location of key}: ...".
struct ObjectAction {
  std::string_view verb;
  std::string_view key;
};

struct ObjectQuery {
  std::string prefix;
  std::string start_after;  ///< A whole key. A store may list earlier ones all the same.
  bool is_deep = false;     ///< If not, a store may leave out the keys with a further slash.
  std::string page_token;
};

struct ObjectPage {
  std::vector<FileInfo> objects;  ///< Named by their whole keys.
  std::string next_token;         ///< Empty on the last page.
};

/// One object that is sent in parts. Threads may send different parts at once.
class PartUpload {
 public:
  virtual ~PartUpload() = default;

  /// Parts count from 1. Returns what Complete needs to know of this one.
  virtual std::string SendPart(int number, std::string_view bytes) = 0;
  virtual void Complete(std::span<const std::string> parts, std::int64_t size) = 0;
  virtual void Abort() = 0;
};

/// A bucket of S3 or a container of Azure. What they do alike is done here; a subclass signs
/// requests, reads refusals, and knows the calls that differ. Threads may share it.
class Bucket {
 public:
  /// `root` is its location: "s3://bucket".
  Bucket(std::string root, const StorageSettings& settings,
         std::shared_ptr<Environment> environment);
  virtual ~Bucket() = default;

  /// Sends it, with retries. Throws for a failure whose status is not among `tolerated`.
  HttpResponse Call(const ObjectAction& action, const ObjectRequest& request,
                    std::initializer_list<int> tolerated = {});

  std::optional<FileInfo> Head(const std::string& key);
  void Put(const std::string& key, std::string_view bytes);
  /// As Store::PutIfAbsent.
  std::optional<FileInfo> PutIfAbsent(const std::string& key, std::string_view bytes);
  void Delete(const std::string& key);

  virtual ObjectPage ListPage(const ObjectQuery& query) = 0;

  virtual std::size_t max_batch_deletes() const = 0;
  /// Deletes them in one request, in any order. Returns those that may still be there.
  virtual std::vector<std::string> DeleteBatch(std::span<const std::string> keys) = 0;

  virtual std::unique_ptr<PartUpload> StartUpload(const std::string& key) = 0;

  /// Throws if the settings say that writing would not be safe.
  virtual void RequireWritable() const {}

  /// The bucket's address, if its server is not known to honour If-None-Match. Else empty.
  virtual std::string UnprovenAddress() = 0;

  std::string LocationOfKey(std::string_view key) const;
  Environment& environment() const { return http_.environment(); }

 protected:
  struct Refusal {
    ErrorCode code;
    std::string reason_and_remedy;
  };

  /// Adds, once for all tries, what this kind of store wants in such a request.
  virtual void Prepare(ObjectRequest& request) const = 0;
  /// Signs and sends it. Throws TransportError.
  virtual HttpResponse Attempt(const ObjectRequest& request) = 0;
  /// Whether a failure that is not transient by its status may pass all the same.
  virtual bool MayPass(const HttpResponse& response) const = 0;
  /// Whether this is how the store says that If-None-Match: * did not hold.
  virtual bool SaysTaken(const HttpResponse& response) const = 0;
  virtual Refusal Explain(const HttpResponse& response) const = 0;

  /// For a status that the store's own error code does not explain. `said` is what the store said.
  static Refusal ExplainStatus(const HttpResponse& response, std::string_view said);

  [[noreturn]] void FailWith(const ObjectAction& action, const Refusal& refusal) const;
  /// The answer was a success, but not of the kind that such a store gives.
  [[noreturn]] void FailAsForeign(const ObjectAction& action) const;

  HttpClient& http() { return http_; }
  /// How many keys to ask for in a page, if the user has said.
  std::optional<int> page_size() const { return page_size_; }

 private:
  /// Returns any answer. Throws TransportError.
  HttpResponse Send(const ObjectAction& action, ObjectRequest request);
  std::string MessageOf(const ObjectAction& action, std::string_view reason_and_remedy) const;

  std::string root_;
  HttpClient http_;
  std::optional<int> page_size_;
};

/// An ETag as FileInfo::tag. Headers quote it, and some listings do not.
std::string TagOfEtag(std::string_view etag);

/// What S3 and Azure say in the body of a refusal.
struct ServiceError {
  explicit ServiceError(const HttpResponse& response);

  /// "HTTP 403 AccessDenied: 'Access Denied.'"
  std::string Describe() const;
  bool IsOneOf(std::initializer_list<std::string_view> codes) const;

  int status;
  std::string code;
  std::string message;
};

}  // namespace fluvial
