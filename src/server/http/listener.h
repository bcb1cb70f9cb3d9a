#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fluvial::server {

struct Request {
  std::string method;
  /// The path and the query, as they came.
  std::string target;
  std::string peer;
  std::string authorization;
  /// Absent if the body comes in chunks.
  std::optional<std::int64_t> length;
  /// Passes the body on in pieces, while `take` returns true. Returns whether all of it came.
  std::function<bool(const std::function<bool(std::string_view)>& take)> read_body;
};

struct Response {
  int status = 200;
  std::string content_type = "application/json";
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
};

struct TlsFiles {
  std::string certificate;
  std::string key;
};

/// HTTP/1.1, with a thread for each connection.
class Listener {
 public:
  /// It must throw nothing.
  using Handler = std::function<Response(const Request&)>;

  /// Binds the port, which the system chooses if it is 0.
  Listener(const std::string& host, int port, const std::optional<TlsFiles>& tls);
  ~Listener();

  int port() const;

  /// Once stopped, it takes no new request, and returns when those under way are answered.
  void Run(const Handler& handle, const std::stop_token& stop);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Whether only this machine could connect to it.
bool IsLoopback(const std::string& host);

}  // namespace fluvial::server
