#pragma once

#include "catalog/registry/directory.h"
#include "storage/served/server_client.h"

namespace fluvial::catalog {

class ServedDirectory final : public Directory {
 public:
  /// Asks the server whose token it is.
  explicit ServedDirectory(std::shared_ptr<ServerClient> client);

  const std::shared_ptr<ServerClient>& client() const { return client_; }
  const std::string& user() const { return user_; }

  Json Get(std::string route, std::map<std::string, std::string> query = {}) const;
  /// Sends it once.
  Json Change(const char* method, std::string route, const Json& body = Json::object()) const;
  /// For long work, which may be done twice.
  Json Work(std::string route, const Json& body = Json::object()) const;

  const std::string& shown() const override { return client_->url(); }
  LakeVersion Newest() override;
  LakeVersion VersionAt(std::int64_t millis) override;
  std::optional<Entry> Find(const Name& name, std::optional<LakeVersion> at) override;
  SchemaRecord RequireSchema(const std::string& name) override;
  std::vector<Json> Read(Report report, std::optional<LakeVersion> at) override;
  bool CreateSchema(const SchemaRecord& schema) override;
  void SetLocation(const std::optional<std::string>& schema, const std::string& location) override;
  void CreateView(const Name& name, const ViewRecord& view, bool replaces) override;
  bool DropView(const Name& name) override;
  void Rename(const Name& from, const Name& to) override;
  bool CreatePrincipal(const Principal& principal) override;
  bool DropPrincipal(const Principal& principal) override;
  void SetMember(const std::string& group, const std::string& user, bool is_member) override;
  NewToken CreateToken(const TokenRequest& request) override;
  void DropToken(const std::string& id) override;
  void ChangeGrants(const GrantChange& change) override;
  void SetOwner(const Subject& subject, const std::string& principal) override;

 private:
  std::shared_ptr<ServerClient> client_;
  std::string user_;
};

}  // namespace fluvial::catalog
