#pragma once

#include <stop_token>

#include "fluvial/files.h"
#include "fluvial/sql.h"
#include "session.h"

namespace fluvial::cli {

/// Runs statements and prints what comes of them.
class SqlRunner {
 public:
  SqlRunner(Session& session, const TableOptions& tables, FileFormat format, bool inert_formulas);

  /// Throws Error: kCancelled also if the reader of the output has left.
  void Run(const SqlStatement& statement, const std::stop_token& stop);

 private:
  bool IsForPeople() const {
    return output_.format == FileFormat::kTable || output_.format == FileFormat::kVertical;
  }

  Session& session_;
  SqlSession sql_;
  WriteFileOptions output_;
};

}  // namespace fluvial::cli
