#pragma once

#include <memory>

#include "interpreter.h"

namespace fluvial::python {

class SharedRows;

/// A Stream, for Python and for the libraries that Python hands it to.
class Rows {
 public:
  explicit Rows(Stream stream);

  /// A capsule.
  nb::object Schema() const;

  /// A pair of capsules, or None at the end.
  nb::object Next() const;

  /// A capsule of a stream of the rows that are left. Releasing it unread leaves them here, since
  /// DuckDB asks once for the schema and again for the rows.
  nb::object Export() const;

  void Close() const;

 private:
  std::shared_ptr<SharedRows> shared_;
};

/// Stops the threads of every stream that is still open.
void CloseAllRows();

/// Once, when the module is loaded.
void BindRows(nb::module_& module);

}  // namespace fluvial::python
