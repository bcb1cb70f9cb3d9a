#include "catalog/database/database.h"

#include <pthread.h>

#include <mutex>
#include <set>

#include "base/text.h"
#include "base/uri.h"
#include "storage/store.h"

namespace fluvial::catalog {
namespace {

/// One connection, used in turns. None is open at a fork: a child would share a server's socket, or
/// take SQLite's file locks for its own although it has none, and could then lose commits.
class OneConnection final : public Database {
 public:
  explicit OneConnection(std::function<std::unique_ptr<Connection>(bool)> connect)
      : connect_(std::move(connect)) {
    static const int registered = pthread_atfork(CloseAll, ReleaseAll, ReleaseAll);
    std::ignore = registered;
    const std::scoped_lock lock(Everyone().mutex);
    Everyone().databases.insert(this);
  }
  OneConnection(const OneConnection&) = delete;
  OneConnection& operator=(const OneConnection&) = delete;
  ~OneConnection() override {
    const std::scoped_lock lock(Everyone().mutex);
    connection_.reset();
    Everyone().databases.erase(this);
  }

  void Transact(Access access, const std::function<void(Connection&)>& work) override {
    const std::scoped_lock lock(mutex_);
    if (access == Access::kOneQuery) {
      OnLiveConnection(work);
      return;
    }
    OnLiveConnection([&](Connection& connection) { connection.Begin(access); });
    try {
      work(*connection_);
    } catch (...) {
      RollBack();
      throw;
    }
    try {
      connection_->Run("COMMIT");
    } catch (const Error& error) {
      RollBack();
      // SQLite finds the disk full before it writes the page that commits.
      if (access == Access::kRead || error.code() == ErrorCode::kStorageFull) throw;
      throw UncertainWrite(error.what());
    }
  }

 private:
  struct All {
    std::mutex mutex;
    std::set<OneConnection*> databases;
  };

  /// Never destroyed, since databases in global variables may outlive it.
  static All& Everyone() {
    static All& all = *new All;
    return all;
  }

  static void CloseAll() {
    Everyone().mutex.lock();
    for (OneConnection* database : Everyone().databases) {
      database->mutex_.lock();
      database->connection_.reset();
    }
  }

  static void ReleaseAll() {
    for (OneConnection* database : Everyone().databases) database->mutex_.unlock();
    Everyone().mutex.unlock();
  }

  /// For a step that may be repeated: the server may have closed a connection that stood idle.
  void OnLiveConnection(const std::function<void(Connection&)>& step) {
    for (bool is_fresh = false;;) {
      if (!connection_) {
        connection_ = connect_(!has_connected_);
        is_fresh = has_connected_ = true;
      }
      try {
        step(*connection_);
        return;
      } catch (const Error& error) {
        connection_.reset();
        if (is_fresh || error.code() != ErrorCode::kStoreUnreachable) throw;
      }
    }
  }

  void RollBack() {
    try {
      connection_->Run("ROLLBACK");
    } catch (const Error&) {
      connection_.reset();
    }
  }

  std::function<std::unique_ptr<Connection>(bool)> connect_;
  std::mutex mutex_;
  std::unique_ptr<Connection> connection_;
  bool has_connected_ = false;
};

}  // namespace

DatabaseAddress::DatabaseAddress(std::string_view uri) {
  const std::string scheme = FoldCase(SchemeOf(uri));
  if (scheme == "postgresql" || scheme == "postgres") {
    postgres_uri = scheme + std::string(uri.substr(scheme.size()));
    // A password may hold any character, and may also stand in the query.
    std::string_view rest = uri.substr(std::min(scheme.size() + 3, uri.size()));
    if (const auto query = rest.find("password="); query != std::string_view::npos)
      rest = rest.substr(0, query);
    if (rest.contains('@')) rest.remove_prefix(rest.rfind('@') + 1);
    shown = std::format("{}://{}", scheme, rest.substr(0, rest.find('?')));
    return;
  }
  if (uri.empty() || uri == ":memory:" || uri.contains("password=") ||
      (!scheme.empty() && scheme != "file")) {
    Fail(ErrorCode::kInvalidArgument,
         "a catalog is a local file, such as lake.db, a database, such as "
         "postgresql://HOST/DATABASE, or a server, such as https://HOST:PORT. Give one of these.");
  }
  shown = sqlite_path = RealLocation(LocationOf(uri));
}

std::shared_ptr<Database> OpenDatabase(const DatabaseAddress& address) {
  return MakeDatabase([address](bool is_first) {
    if (address.sqlite_path.empty()) return ConnectToPostgres(address.postgres_uri, address.shown);
    return ConnectToSqlite(address.sqlite_path,
                           is_first ? SqliteUse::kCreateCatalog : SqliteUse::kCatalog);
  });
}

std::shared_ptr<Database> MakeDatabase(std::function<std::unique_ptr<Connection>(bool)> connect) {
  return std::make_shared<OneConnection>(std::move(connect));
}

}  // namespace fluvial::catalog
