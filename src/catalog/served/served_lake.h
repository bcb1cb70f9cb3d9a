#pragma once

#include "catalog/served/served_directory.h"
#include "catalog/service.h"

namespace fluvial::catalog {

/// A catalog behind its server, which is also the way to its tables' files.
class ServedLake final : public Service, public std::enable_shared_from_this<ServedLake> {
 public:
  static std::shared_ptr<ServedLake> Connect(std::string_view url, const TableOptions& options);

  ServedLake(std::shared_ptr<ServedDirectory> server, const Resources& resources);

  ServedDirectory& directory() const override { return *server_; }
  bool is_served() const override { return true; }
  std::shared_ptr<Service> With(const TableOptions& options) const override;
  /// It is for the server to read.
  std::string LocationFrom(std::string_view text) const override { return std::string(text); }
  Target TargetOf(const Name& name, const std::optional<std::string>& location) override;
  TableContext OpenTable(const Name& name, const Target& target) override;
  /// It also takes one external table, and then returns 0.
  LakeVersion Commit(std::span<Participant> participants, const Control& control) override;
  void DropAll(const Drop& drop, const Control& control) override;
  bool Register(const Name& name, const std::string& location, const Control& control) override;
  RegisterResult RegisterAll(const std::string& folder, const RegisterOptions& options) override;
  void Refresh(const TableRecord& table, const Control& control) override;
  void Backup(const std::string& file) override;
  std::vector<std::string> Restore(const std::string& file) override;

 private:
  /// Absent if another commit came first.
  std::optional<LakeVersion> Offer(std::span<Participant> participants,
                                   const std::optional<std::string>& ticket);
  [[noreturn]] static void FailAsDatabasesOwn();

  std::shared_ptr<ServedDirectory> server_;
  Resources resources_;
};

}  // namespace fluvial::catalog
