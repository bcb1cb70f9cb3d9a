#include "storage/http/transport.h"

#include <curl/curl.h>
#include <openssl/crypto.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>
#include <utility>
#include <vector>

#include "base/text.h"
#include "storage/process_lock.h"

namespace fluvial {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr std::size_t kMaxIdleHandles = 64;
constexpr long kConnectionsPerHandle = 3;
/// S3 closes a connection that has been idle for 20 seconds.
constexpr long kMaxIdleSeconds = 15;
constexpr long kTransferBufferBytes = 256 << 10;
constexpr std::size_t kMaxResponseBytes = std::size_t{256} << 20;

/// A handle of libcurl, with the connections that it keeps open, on loan from the process.
class BorrowedHandle {
 public:
  BorrowedHandle() {
    StartNetworkLibraries();
    if (const auto lock = LockProcessState(); !Idle().empty()) {
      handle_ = Idle().back();
      Idle().pop_back();
    }
    if (handle_ == nullptr) handle_ = curl_easy_init();
    if (handle_ == nullptr) throw std::bad_alloc();
  }
  BorrowedHandle(const BorrowedHandle&) = delete;
  BorrowedHandle& operator=(const BorrowedHandle&) = delete;
  ~BorrowedHandle() {
    curl_easy_reset(handle_);
    if (const auto lock = LockProcessState(); Idle().size() < kMaxIdleHandles) {
      Idle().push_back(handle_);
      return;
    }
    curl_easy_cleanup(handle_);
  }

  CURL* get() const { return handle_; }

 private:
  static std::vector<CURL*>& Idle() {
    static std::vector<CURL*>* idle = nullptr;
    static pid_t owner = 0;
    // A forked child would read its parent's replies, and even closing a connection writes to it.
    if (std::exchange(owner, getpid()) != getpid()) {
      idle = new std::vector<CURL*>;
      idle->reserve(kMaxIdleHandles);
    }
    return *idle;
  }

  CURL* handle_ = nullptr;
};

void RequireOneLine(std::string_view name, std::string_view value) {
  if (std::ranges::any_of(value, [](unsigned char c) { return c < ' ' || c == 0x7F; })) {
    Fail(ErrorCode::kInvalidArgument,
         "the {} of a request would hold a control character. Check the storage options and "
         "credentials for a stray line break.",
         name);
  }
}

class CurlExchange {
 public:
  CurlExchange(const HttpRequest& request, const TransportOptions& options)
      : request_(request), options_(options) {
    SetUpConnection();
    SetUpRequest();
    SetUpCallbacks();
  }

  HttpResponse Run() && {
    const CURLcode result = curl_easy_perform(handle_.get());
    if (thrown_) std::rethrow_exception(thrown_);
    if (result != CURLE_OK) throw Explain(result);
    // libcurl takes a connection that closes among the headers for an answer with no body.
    if (!has_whole_head_) throw Explain(CURLE_PARTIAL_FILE);
    // libcurl sends a request again by itself, if a connection that it had kept gives no reply.
    response_.is_repeat = times_sent_ > 1;
    return std::move(response_);
  }

 private:
  void Set(CURLoption option, auto value) {
    if (const CURLcode result = curl_easy_setopt(handle_.get(), option, value);
        result != CURLE_OK) {
      Fail(ErrorCode::kUnsupportedFeature,
           "libcurl refuses its option {}: {}. Use the build that environment.yml names.",
           curl_easy_option_by_id(option)->name, curl_easy_strerror(result));
    }
  }

  void SetUpConnection() {
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    Set(CURLOPT_TCP_KEEPALIVE, 1L);
    Set(CURLOPT_MAXCONNECTS, kConnectionsPerHandle);
    Set(CURLOPT_MAXAGE_CONN, kMaxIdleSeconds);
    Set(CURLOPT_BUFFERSIZE, kTransferBufferBytes);
    Set(CURLOPT_UPLOAD_BUFFERSIZE, kTransferBufferBytes);
    Set(CURLOPT_CONNECTTIMEOUT_MS, long{options_.connect_timeout.count()});
    Set(CURLOPT_TIMEOUT_MS, long{request_.nearby_timeout.value_or(options_.timeout).count()});
    Set(CURLOPT_SSL_VERIFYPEER, options_.verifies_certificates ? 1L : 0L);
    Set(CURLOPT_SSL_VERIFYHOST, options_.verifies_certificates ? 2L : 0L);
    SetUpCertificates();
    if (options_.proxy) Set(CURLOPT_PROXY, options_.proxy->c_str());
    if (options_.proxy_excludes) Set(CURLOPT_NOPROXY, options_.proxy_excludes->c_str());
    if (request_.nearby_timeout) Set(CURLOPT_PROXY, "");
    Set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  }

  void SetUpCertificates() {
    const auto or_null = [](const std::string& path) {
      return path.empty() ? nullptr : path.c_str();
    };
    const TrustedCertificates& trusted = options_.certificates;
    Set(CURLOPT_PROXY_CAINFO, or_null(trusted.bundle));
    Set(CURLOPT_PROXY_CAPATH, or_null(trusted.folder));
    X509_STORE* parsed = request_.url.starts_with("https:") ? ParsedOnce(trusted) : nullptr;
    if (parsed == nullptr) {
      Set(CURLOPT_CAINFO, or_null(trusted.bundle));
      Set(CURLOPT_CAPATH, or_null(trusted.folder));
      return;
    }
    Set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
    // Nothing is read there. By it libcurl tells which kept connections were verified by these.
    Set(CURLOPT_CAPATH, std::format("{}:{}", trusted.bundle, trusted.folder).c_str());
    Set(CURLOPT_SSL_CTX_DATA, parsed);
    Set(
        CURLOPT_SSL_CTX_FUNCTION, +[](CURL*, void* context, void* store) -> CURLcode {
          SSL_CTX_set1_cert_store(static_cast<SSL_CTX*>(context), static_cast<X509_STORE*>(store));
          return CURLE_OK;
        });
  }

  void SetUpRequest() {
    Set(CURLOPT_URL, request_.url.c_str());
    // libcurl signs only a path that it may tidy, and an object's key is tidy already.
    Set(CURLOPT_PATH_AS_IS, request_.aws ? 0L : 1L);
    // It resends only what fails on a connection that it had kept.
    Set(CURLOPT_FRESH_CONNECT, request_.must_not_repeat ? 1L : 0L);
    if (request_.method == "HEAD") {
      Set(CURLOPT_NOBODY, 1L);
    } else if (request_.method != "GET") {
      Set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    }
    if (request_.method == "PUT" || request_.method == "POST") {
      Set(CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t{std::ssize(request_.body)});
      Set(CURLOPT_POSTFIELDS, request_.body.empty() ? "" : request_.body.data());
    }
    for (const auto& [name, value] : request_.headers) AddHeader(name, value);
    // An empty value takes libcurl's own header away. Expect would cost a round trip.
    for (const char* name : {"content-type", "expect"}) {
      if (!request_.headers.contains(name)) AddHeader(name, "");
    }
    RequireOneLine("user agent", options_.user_agent);
    Set(CURLOPT_USERAGENT, options_.user_agent.c_str());
    if (const auto& aws = request_.aws) {
      RequireOneLine("signature", aws->key_id + aws->region);
      Set(CURLOPT_AWS_SIGV4, std::format("aws:amz:{}:{}", aws->region, aws->service).c_str());
      Set(CURLOPT_USERNAME, aws->key_id.c_str());
      Set(CURLOPT_PASSWORD, aws->secret.c_str());
      if (!aws->session_token.empty()) AddHeader("x-amz-security-token", aws->session_token);
    } else if (request_.negotiates) {
      Set(CURLOPT_HTTPAUTH, CURLAUTH_NEGOTIATE);
      Set(CURLOPT_USERPWD, ":");
    }
    Set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void AddHeader(std::string_view name, std::string_view value) {
    RequireOneLine(name, value);
    const std::string line = std::format("{}:{}{}", name, value.empty() ? "" : " ", value);
    curl_slist* list = curl_slist_append(headers_.get(), line.c_str());
    if (list == nullptr) throw std::bad_alloc();
    if (!headers_) headers_.reset(list);
  }

  /// No exception may pass through libcurl.
  template <void (CurlExchange::*Take)(std::string_view)>
  static std::size_t Receive(char* bytes, std::size_t, std::size_t count, void* self) {
    auto& exchange = *static_cast<CurlExchange*>(self);
    try {
      (exchange.*Take)({bytes, count});
      return count;
    } catch (...) {
      exchange.thrown_ = std::current_exception();
      return CURL_WRITEFUNC_ERROR;
    }
  }

  void SetUpCallbacks() {
    Set(CURLOPT_ERRORBUFFER, detail_.data());
    Set(CURLOPT_HEADERFUNCTION, &Receive<&CurlExchange::TakeHeader>);
    Set(CURLOPT_WRITEFUNCTION, &Receive<&CurlExchange::TakeBody>);
    Set(
        CURLOPT_PREREQFUNCTION, +[](void* self, char*, char*, int, int) -> int {
          auto& exchange = *static_cast<CurlExchange*>(self);
          ++exchange.times_sent_;
          exchange.last_movement_ = steady_clock::now();
          return CURL_PREREQFUNC_OK;
        });
    Set(
        CURLOPT_XFERINFOFUNCTION,
        +[](void* self, curl_off_t, curl_off_t received, curl_off_t, curl_off_t sent) -> int {
          return static_cast<CurlExchange*>(self)->HasStalled(received + sent) ? 1 : 0;
        });
    Set(CURLOPT_NOPROGRESS, 0L);
    for (const CURLoption option :
         {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_PREREQDATA, CURLOPT_XFERINFODATA})
      Set(option, this);
  }

  void TakeHeader(std::string_view line) {
    if (Trim(line).empty()) {
      has_whole_head_ = true;
    } else if (line.starts_with("HTTP/")) {
      has_whole_head_ = false;
      response_ = {.status = ParseNumber<int>(line.substr(line.find(' ') + 1, 3)).value_or(0)};
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      std::string& value = response_.headers[FoldCase(line.substr(0, colon))];
      value.append(value.empty() ? "" : ", ").append(Trim(line.substr(colon + 1)));
    }
  }

  void TakeBody(std::string_view bytes) {
    if (response_.ok() && !request_.sink.empty()) {
      const std::span room = request_.sink.subspan(response_.sunk_bytes);
      response_.sunk_bytes += static_cast<std::int64_t>(bytes.copy(room.data(), room.size()));
      return;
    }
    if (response_.body.empty()) {
      const auto length = ParseNumber<std::size_t>(response_.Header("content-length"));
      response_.body.reserve(std::min(length.value_or(0), kMaxResponseBytes));
    }
    if (response_.body.size() + bytes.size() > kMaxResponseBytes) {
      Fail(ErrorCode::kLimitExceeded, "{} answers with over {} MiB. Check that it is the store.",
           OriginOf(request_.url), kMaxResponseBytes >> 20);
    }
    response_.body += bytes;
  }

  bool HasStalled(curl_off_t moved_bytes) {
    const auto now = steady_clock::now();
    if (std::exchange(moved_bytes_, moved_bytes) != moved_bytes) last_movement_ = now;
    return times_sent_ > 0 && options_.stall_timeout > milliseconds(0) &&
           now - last_movement_ > options_.stall_timeout;
  }

  /// libcurl's own detail can quote a URL or a proxy's password, so only that of TLS is shown.
  TransportError Explain(CURLcode result) const {
    const std::string origin = OriginOf(request_.url);
    const bool was_sent = times_sent_ > 0;
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE) {
      return {ErrorCode::kStoreUnreachable,
              std::format("the certificate of {} is not trusted ({}). Name its authority's "
                          "certificate in the storage option ca_bundle or in SSL_CERT_FILE.",
                          origin, detail_.data()),
              was_sent, false};
    }
    std::string reason = curl_easy_strerror(result);
    if (result == CURLE_BAD_FUNCTION_ARGUMENT || result == CURLE_URL_MALFORMAT) {
      return {ErrorCode::kInvalidArgument,
              std::format("no request can be made to {} ({}). Check the endpoint.", origin, reason),
              times_sent_ > 1, false};
    }
    if (long error = 0; result == CURLE_COULDNT_CONNECT &&
                        curl_easy_getinfo(handle_.get(), CURLINFO_OS_ERRNO, &error) == CURLE_OK &&
                        error != 0)
      reason = std::generic_category().message(static_cast<int>(error));
    if (result == CURLE_SSL_CONNECT_ERROR) reason = detail_.data();
    if (result == CURLE_ABORTED_BY_CALLBACK)
      reason = std::format("nothing came for {}", options_.stall_timeout);
    if (long used = 0;
        curl_easy_getinfo(handle_.get(), CURLINFO_USED_PROXY, &used) == CURLE_OK && used != 0)
      reason += ", by way of a proxy";
    if (!was_sent) {
      return {
          ErrorCode::kStoreUnreachable,
          std::format("cannot connect to {} ({}). Check the endpoint, the network and any proxy.",
                      origin, reason),
          false, true};
    }
    return {ErrorCode::kStorageFailure,
            std::format("no whole answer came from {} ({}). Check the network and try again.",
                        origin, reason),
            true, true};
  }

  const HttpRequest& request_;
  const TransportOptions& options_;
  HttpResponse response_;
  std::exception_ptr thrown_;
  int times_sent_ = 0;
  bool has_whole_head_ = false;
  curl_off_t moved_bytes_ = 0;
  steady_clock::time_point last_movement_;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  BorrowedHandle handle_;  // Last, so that it lets go of the rest first.
};

TrustedCertificates CertificatesOf(const StorageSettings& settings) {
  TrustedCertificates chosen{settings.Get(Setting::kCaBundle).value_or(""),
                             settings.Get(Setting::kCaFolder).value_or("")};
  if (settings.Given(Setting::kCaBundle) && access(chosen.bundle.c_str(), R_OK) != 0) {
    Fail(ErrorCode::kInvalidArgument,
         "the storage option {} names no file that can be read. Give a file of PEM certificates.",
         settings.NameOf(Setting::kCaBundle));
  }
  return chosen.bundle.empty() && chosen.folder.empty() ? SystemCertificates() : chosen;
}

}  // namespace

TransportOptions::TransportOptions(const StorageSettings& settings)
    : connect_timeout(settings.Duration(Setting::kConnectTimeout).value_or(milliseconds(5000))),
      stall_timeout(settings.Duration(Setting::kStallTimeout).value_or(milliseconds(30'000))),
      timeout(settings.Duration(Setting::kTimeout).value_or(milliseconds(0))),
      allows_http(settings.Flag(Setting::kAllowHttp).value_or(true)),
      verifies_certificates(!settings.Flag(Setting::kAllowInvalidCertificates).value_or(false)),
      certificates(CertificatesOf(settings)),
      proxy(settings.Get(Setting::kProxyUrl)),
      proxy_excludes(settings.Get(Setting::kProxyExcludes)),
      user_agent(settings.Get(Setting::kUserAgent).value_or("Fluvial")) {}

void StartNetworkLibraries() {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
    curl_global_init(CURL_GLOBAL_DEFAULT);
  });
}

HttpResponse Exchange(const HttpRequest& request, const TransportOptions& options) {
  if (!options.allows_http && !request.nearby_timeout && request.url.starts_with("http:")) {
    Fail(ErrorCode::kInvalidArgument,
         "{} is not encrypted, and allow_http is false. Use https, or set allow_http to true.",
         OriginOf(request.url));
  }
  return CurlExchange(request, options).Run();
}

}  // namespace fluvial
