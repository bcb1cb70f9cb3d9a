#pragma once

#include <stop_token>

#include "arguments.h"
#include "fluvial/sql.h"
#include "session.h"

namespace fluvial::cli {

/// Runs statements and prints what comes of them.
class SqlRunner {
 public:
  SqlRunner(Session& session, const TableArguments& tables, FileFormat format, bool inert_formulas);

  /// Throws Error: kCancelled also if the reader of the output has left.
  void Run(const SqlStatement& statement, const std::stop_token& stop);

  bool in_transaction() const { return sql_.in_transaction(); }
  /// At the end of the input. Throws Error if that loses changes.
  void RequireAllCommitted();

 private:
  bool IsForPeople() const {
    return output_.format == FileFormat::kTable || output_.format == FileFormat::kVertical;
  }

  Session& session_;
  SqlSession sql_;
  WriteFileOptions output_;
};

}  // namespace fluvial::cli
