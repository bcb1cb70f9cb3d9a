#pragma once

#include "catalog/registry/records.h"

namespace fluvial::catalog {

/// The rows of information_schema's tables, as objects.
enum class Report { kSchemas, kTables, kDefinitions, kHistory, kPrincipals, kTokens, kGrants };

/// A catalog's names, users and grants, in its database or behind its server. Calls that change
/// something throw kCommitStateUnknown if they cannot tell whether they did; those with a bool
/// return whether there was anything to do. Threads may share it.
class Directory {
 public:
  virtual ~Directory() = default;

  /// For messages.
  virtual const std::string& shown() const = 0;

  virtual LakeVersion Newest() = 0;
  /// Throws kVersionNotFound.
  virtual LakeVersion VersionAt(std::int64_t millis) = 0;

  /// Without a lake version, at the newest.
  virtual std::optional<Entry> Find(const Name& name, std::optional<LakeVersion> at) = 0;
  /// Throws kSchemaNotFound.
  virtual SchemaRecord RequireSchema(const std::string& name) = 0;
  virtual std::vector<Json> Read(Report report, std::optional<LakeVersion> at) = 0;

  virtual bool CreateSchema(const SchemaRecord& schema) = 0;
  /// Without a schema, of the catalog.
  virtual void SetLocation(const std::optional<std::string>& schema,
                           const std::string& location) = 0;
  virtual void CreateView(const Name& name, const ViewRecord& view, bool replaces) = 0;
  virtual bool DropView(const Name& name) = 0;
  virtual void Rename(const Name& from, const Name& to) = 0;

  virtual bool CreatePrincipal(const Principal& principal) = 0;
  /// With its tokens and grants.
  virtual bool DropPrincipal(const Principal& principal) = 0;
  virtual void SetMember(const std::string& group, const std::string& user, bool is_member) = 0;
  virtual NewToken CreateToken(const TokenRequest& request) = 0;
  virtual void DropToken(const std::string& id) = 0;
  virtual void ChangeGrants(const GrantChange& change) = 0;
  virtual void SetOwner(const Subject& subject, const std::string& principal) = 0;
};

}  // namespace fluvial::catalog
