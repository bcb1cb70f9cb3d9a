#pragma once

#include <memory>

#include "fluvial/error.h"

// Arrow's C data interface. Any Arrow library defines these, as does <arrow/c/abi.h>.
extern "C" {
struct ArrowArray;
struct ArrowArrayStream;
struct ArrowSchema;
}

namespace fluvial {

class BatchSource;

/// Rows, as a sequence of Arrow record batches that is read once. Owns all that it needs, so it
/// may outlive what made it. For Arrow's C++ types, see "fluvial/arrow.h".
///
/// Thread safety: one thread at a time.
class FLUVIAL_API Stream {
 public:
  /// Takes over `source`, and marks it released.
  explicit Stream(ArrowArrayStream* source);
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  ~Stream();

  /// Fills `out`, which the caller releases.
  void GetSchema(ArrowSchema* out) const;

  /// Fills `out`, which the caller releases, with the next batch. Returns false at the end.
  /// Throws Error, and the same one on every later call.
  bool Next(ArrowArray* out);

  /// Hands the remaining rows to `out`, which the caller releases. Errors then keep their
  /// message but not their code.
  void ExportTo(ArrowArrayStream* out) &&;

 private:
  friend struct Internals;
  explicit Stream(std::unique_ptr<BatchSource> source);

  std::unique_ptr<BatchSource> source_;
};

}  // namespace fluvial
