#include "server/http/listener.h"

#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
// How soon an idle connection learns of a stop.
#define CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND 200000
#include <httplib.h>

#include <future>

#include "base/error.h"
#include "base/text.h"
#include "storage/http/transport.h"

namespace fluvial::server {
namespace {

constexpr std::size_t kMaxConnections = 2048;
/// Longer than our clients keep a connection, so that they are the ones to close it.
constexpr int kIdleSeconds = 20;
constexpr int kStallSeconds = 30;
constexpr std::size_t kRequestsPerConnection = 100'000;

/// The library's pool can leave a new connection waiting for an idle one to end.
class ConnectionThreads final : public httplib::TaskQueue {
 public:
  /// False closes the connection.
  bool enqueue(std::function<void()> serve) override {
    std::erase_if(running_, [](const std::future<void>& each) {
      return each.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    if (running_.size() == kMaxConnections) return false;
    try {
      running_.push_back(std::async(std::launch::async, std::move(serve)));
      return true;
    } catch (const std::system_error&) {
      return false;
    }
  }

  void shutdown() override { running_.clear(); }

 private:
  std::vector<std::future<void>> running_;
};

void Answer(const Listener::Handler& handle, const httplib::Request& from, httplib::Response& to,
            const httplib::ContentReader* content) {
  Request request{from.method, from.target, from.remote_addr,
                  from.get_header_value("Authorization"),
                  ParseNumber<std::int64_t>(from.get_header_value("Content-Length"))};
  request.read_body = [&](const std::function<bool(std::string_view)>& take) {
    return content == nullptr ||
           (!from.is_multipart_form_data() &&
            (*content)([&](const char* bytes, std::size_t size) { return take({bytes, size}); }));
  };
  Response response = handle(request);
  to.status = response.status;
  for (const auto& [name, value] : response.headers) to.set_header(name, value);
  to.set_content(std::move(response.body), response.content_type);
}

std::unique_ptr<httplib::Server> MakeHttpServer(const std::optional<TlsFiles>& tls) {
  if (!tls) return std::make_unique<httplib::Server>();
  StartNetworkLibraries();
  // With a password, even a wrong one, OpenSSL does not ask for it on the terminal.
  auto server = std::make_unique<httplib::SSLServer>(tls->certificate.c_str(), tls->key.c_str(),
                                                     nullptr, nullptr, "none");
  if (server->is_valid()) return server;
  Fail(ErrorCode::kInvalidArgument,
       "cannot serve TLS with {} and {}. Give PEM files of a certificate and of its key, without a "
       "password.",
       Quoted(tls->certificate), Quoted(tls->key));
}

}  // namespace

struct Listener::Impl {
  std::unique_ptr<httplib::Server> server;
  int port;
};

Listener::Listener(const std::string& host, int port, const std::optional<TlsFiles>& tls)
    : impl_(std::make_unique<Impl>(MakeHttpServer(tls), port)) {
  httplib::Server& server = *impl_->server;
  server.new_task_queue = [] { return new ConnectionThreads; };
  // The library's default would let two servers share a port.
  server.set_socket_options([](socket_t socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  server.set_tcp_nodelay(true)
      .set_keep_alive_timeout(kIdleSeconds)
      .set_keep_alive_max_count(kRequestsPerConnection)
      .set_read_timeout(kStallSeconds)
      .set_write_timeout(kStallSeconds)
      .set_payload_max_length(SIZE_MAX);
  if (port == 0) impl_->port = server.bind_to_any_port(host);
  if (port == 0 ? impl_->port > 0 : server.bind_to_port(host, port)) return;
  Fail(ErrorCode::kInvalidArgument,
       "cannot listen on port {} of {}: it is in use or needs root, or that is no address of this "
       "machine. Choose another with --port or --host.",
       port, Quoted(host));
}

Listener::~Listener() = default;

int Listener::port() const { return impl_->port; }

void Listener::Run(const Handler& handle, const std::stop_token& stop) {
  httplib::Server& server = *impl_->server;
  // Only a routed request's body can be read in pieces.
  server.set_pre_routing_handler([&](const httplib::Request& from, httplib::Response& to) {
    if (from.method == "POST" || from.method == "PUT" || from.method == "PATCH") {
      if (from.get_header_value_u64("Content-Length") > 0 || from.has_header("Transfer-Encoding"))
        return httplib::Server::HandlerResponse::Unhandled;
    }
    Answer(handle, from, to, nullptr);
    return httplib::Server::HandlerResponse::Handled;
  });
  const httplib::Server::HandlerWithContentReader with_body =
      [&](const httplib::Request& from, httplib::Response& to,
          const httplib::ContentReader& content) { Answer(handle, from, to, &content); };
  const std::string any_path = R"([\s\S]*)";
  server.Post(any_path, with_body).Put(any_path, with_body).Patch(any_path, with_body);
  bool has_ended_well = false;
  std::jthread accepting([&] { has_ended_well = server.listen_after_bind(); });
  // A stop before that would be lost.
  server.wait_until_ready();
  const std::stop_callback on_stop(stop, [&] { server.stop(); });
  accepting.join();
  if (!has_ended_well)
    Fail(ErrorCode::kStorageFailure,
         "the system stopped giving connections. Start the server again.");
}

bool IsLoopback(const std::string& host) {
  in_addr four{};
  in6_addr six{};
  if (inet_pton(AF_INET, host.c_str(), &four) == 1) return ntohl(four.s_addr) >> 24 == 127;
  if (inet_pton(AF_INET6, host.c_str(), &six) == 1) return IN6_IS_ADDR_LOOPBACK(&six);
  return EqualsIgnoringCase(host, "localhost");
}

}  // namespace fluvial::server
