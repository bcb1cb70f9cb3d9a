#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>

#include "fluvial/sql.h"
#include "support/scratch_folder.h"

namespace fluvial {

using Lines = std::vector<std::string>;

/// The names of the columns, then each row, with " | " between the values.
Lines LinesOf(Stream rows);

/// A session that works in a folder of its own.
class SqlTest : public testing::Test {
 protected:
  SqlTest() { std::filesystem::current_path(folder_.path()); }
  ~SqlTest() override {
    std::error_code ignored;
    std::filesystem::current_path(first_folder_, ignored);
  }

  /// Runs a script, and returns the rows of its last statement, without the names.
  Lines Sql(std::string_view script);

  std::filesystem::path first_folder_ = std::filesystem::current_path();
  ScratchFolder folder_;
  SqlSession session_{{.resources = {.threads = 3}}};
};

}  // namespace fluvial
