#pragma once

#include <string>
#include <utility>
#include <vector>

#include "capsules.h"

namespace fluvial::python {

/// The user's rows. They come from a Python iterator of parts, each a capsule of a stream or a pair
/// of capsules of a batch. The first part gives the columns.
class Input {
 public:
  using Columns = std::vector<std::pair<std::string, std::string>>;

  /// With the lock, like the destructor.
  explicit Input(nb::iterator parts) : parts_(std::move(parts)) {}

  /// Once, inside WithoutGil, within which the stream must also end.
  Stream Open();

 private:
  bool NextPart();
  void TakePart(PyObject* part);
  int GetSchema(ArrowSchema* out);
  int GetNext(ArrowArray* out);
  int Fail(std::string message);

  nb::iterator parts_;
  Owned<ArrowSchema> schema_;  // Of the part at hand.
  Owned<ArrowArray> batch_;
  Owned<ArrowArrayStream> stream_;
  bool is_stream_ended_ = false;
  Columns columns_;  // Of the first part.
  std::string error_;
};

}  // namespace fluvial::python
