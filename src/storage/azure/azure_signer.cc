#include "storage/azure/azure_signer.h"

#include "base/text.h"
#include "base/uri.h"
#include "storage/http/digest.h"

namespace fluvial {

AzureSigner::AzureSigner(AzureAccount account, const StorageSettings& settings,
                         std::shared_ptr<Environment> environment)
    : account_(std::move(account)), environment_(std::move(environment)) {
  if (account_.access == AzureAccount::Access::kEntra)
    entra_ = MakeEntraTokenSource(settings, environment_);
}

HttpRequest AzureSigner::Sign(const ObjectRequest& request) const {
  using enum AzureAccount::Access;
  const std::string url =
      std::format("{}/{}{}{}", account_.endpoint, EscapeUrlPart(account_.container),
                  request.key.empty() ? "" : "/", EscapeUrlPath(request.key));
  std::string query = QueryString(request.query);
  if (account_.access == kSas) query += (query.empty() ? "" : "&") + account_.secret;
  HttpRequest sent{.method = request.method,
                   .url = query.empty() ? url : url + "?" + query,
                   .headers = request.headers,
                   .body = request.body,
                   .sink = request.sink};
  const std::chrono::sys_seconds now(std::chrono::seconds(environment_->NowMillis() / 1000));
  sent.headers["x-ms-date"] = std::format("{:%a, %d %b %Y %T} GMT", now);
  if (account_.access == kKey) {
    sent.headers["authorization"] = SharedKeyOf(sent, SplitUri(url).path, request.query);
  } else if (account_.access == kToken || account_.access == kEntra) {
    sent.headers["authorization"] = "Bearer " + (entra_ ? entra_->Current() : account_.secret);
  }
  return sent;
}

std::string AzureSigner::SharedKeyOf(const HttpRequest& request, std::string_view path,
                                     const std::map<std::string, std::string>& query) const {
  HttpHeaders headers = request.headers;
  if (!request.body.empty()) headers["content-length"] = std::to_string(request.body.size());
  std::string text = request.method + "\n";
  for (const char* name :
       {"content-encoding", "content-language", "content-length", "content-md5", "content-type",
        "date", "if-modified-since", "if-match", "if-none-match", "if-unmodified-since", "range"})
    text += headers[name] + "\n";
  for (const auto& [name, value] : headers) {
    if (name.starts_with("x-ms-")) text += std::format("{}:{}\n", name, value);
  }
  text += std::format("/{}/{}", account_.name, path);
  std::map<std::string, std::string_view> in_lower_case;
  for (const auto& [name, value] : query) in_lower_case[FoldCase(name)] = value;
  for (const auto& [name, value] : in_lower_case) text += std::format("\n{}:{}", name, value);
  return std::format("SharedKey {}:{}", account_.name, ToBase64(HmacSha256(account_.secret, text)));
}

}  // namespace fluvial
