#include "input.h"

#include <algorithm>
#include <cerrno>
#include <format>
#include <span>

namespace fluvial::python {
namespace {

constexpr const char* kNotATable =
    "it is one column, not a table. Put the column into a table or a data frame.";

bool IsTable(const ArrowSchema& schema) { return std::string_view(schema.format) == "+s"; }

/// Equal for two schemas if the arrays of one can be read as the other's.
std::string LayoutOf(const ArrowSchema& schema) {
  std::string layout = schema.format;
  for (const ArrowSchema* child : std::span(schema.children, schema.n_children)) {
    // Libraries name the parts of lists and maps as they like.
    const bool is_named = IsTable(schema) && child->name != nullptr;
    layout += std::format("({:?} {})", is_named ? child->name : "", LayoutOf(*child));
  }
  if (schema.dictionary != nullptr) layout += std::format("[{}]", LayoutOf(*schema.dictionary));
  return layout;
}

/// The name and the layout of each column.
Input::Columns ColumnsOf(const ArrowSchema& schema) {
  Input::Columns columns;
  for (const ArrowSchema* child : std::span(schema.children, schema.n_children))
    columns.emplace_back(child->name != nullptr ? child->name : "", LayoutOf(*child));
  return columns;
}

/// Arrow takes a struct array for a batch only if it is not a slice.
void PushSliceIntoColumns(ArrowArray& batch) {
  if (batch.null_count != 0) return;
  for (ArrowArray* column : std::span(batch.children, batch.n_children)) {
    if (batch.offset == 0 && column->length == batch.length) continue;
    column->offset += batch.offset;
    column->length = batch.length;
    if (column->null_count != 0) column->null_count = -1;
  }
  batch.offset = 0;
}

template <typename Struct>
bool TakeCapsule(PyObject* capsule, Struct& into) {
  Struct* const contents = TryOpenCapsule<Struct>(capsule);
  if (contents == nullptr) return false;
  into = *contents;
  contents->release = nullptr;
  return true;
}

std::string LastError(ArrowArrayStream& stream) {
  const char* const message = stream.get_last_error(&stream);
  return message != nullptr ? message : "it gave no reason";
}

}  // namespace

Stream Input::Open() {
  ArrowArrayStream stream{.get_schema =
                              [](ArrowArrayStream* self, ArrowSchema* out) {
                                return static_cast<Input*>(self->private_data)->GetSchema(out);
                              },
                          .get_next =
                              [](ArrowArrayStream* self, ArrowArray* out) {
                                return static_cast<Input*>(self->private_data)->GetNext(out);
                              },
                          .get_last_error =
                              [](ArrowArrayStream* self) {
                                return static_cast<Input*>(self->private_data)->error_.c_str();
                              },
                          .release = [](ArrowArrayStream* self) { self->release = nullptr; },
                          .private_data = this};
  return Stream(&stream);
}

void Input::TakePart(PyObject* part) {
  if (PyTuple_Check(part) == 0) {
    TakeCapsule<ArrowArrayStream>(part, stream_);
  } else if (PyTuple_Size(part) != 2) {
    PyErr_SetString(PyExc_TypeError, "__arrow_c_array__ must return two capsules.");
  } else if (TakeCapsule<ArrowSchema>(PyTuple_GetItem(part, 0), schema_)) {
    TakeCapsule<ArrowArray>(PyTuple_GetItem(part, 1), batch_);
  }
}

/// Leaves `schema_` released if there is none. Returns false, with `error_`, if it fails.
bool Input::NextPart() {
  const bool is_taken = CallPython([this] {
    Release<ArrowArrayStream>(stream_);
    Release<ArrowSchema>(schema_);
    PyObject* const part = PyIter_Next(parts_.ptr());
    if (part == nullptr) return;
    TakePart(part);
    Py_DECREF(part);
  });
  error_ = "Python raised an exception";
  is_stream_ended_ = false;
  if (!is_taken || stream_.release == nullptr) return is_taken;
  int status = 0;
  CallForeign([&] { status = stream_.get_schema(&stream_, &schema_); });
  if (status != 0) error_ = LastError(stream_);
  return status == 0;
}

int Input::GetSchema(ArrowSchema* out) {
  if (!NextPart()) return EIO;
  if (schema_.release == nullptr)
    return Fail("it is empty, so its columns are unknown. Give at least an empty batch.");
  if (!IsTable(schema_)) return Fail(kNotATable);
  columns_ = ColumnsOf(schema_);
  *out = schema_;
  schema_.release = nullptr;
  return 0;
}

int Input::GetNext(ArrowArray* out) {
  out->release = nullptr;
  if (IsLockDue() && !CallPython([] { PyErr_CheckSignals(); }))
    return Fail("Python raised an exception");
  while (batch_.release == nullptr) {
    if (stream_.release != nullptr && !is_stream_ended_) {
      int status = 0;
      CallForeign([&] { status = stream_.get_next(&stream_, &batch_); });
      if (status != 0) return Fail(LastError(stream_));
      is_stream_ended_ = batch_.release == nullptr;
      continue;
    }
    if (!NextPart()) return EIO;
    if (schema_.release == nullptr) return 0;
    if (!IsTable(schema_)) return Fail(kNotATable);
    if (const Columns columns = ColumnsOf(schema_); columns != columns_) {
      const auto [first, later] = std::ranges::mismatch(columns_, columns);
      return Fail(std::format(
          "a later batch differs from the first in the name or type of column '{}'. Give them all "
          "one schema.",
          first != columns_.end() ? first->first : later->first));
    }
  }
  *out = batch_;
  batch_.release = nullptr;
  PushSliceIntoColumns(*out);
  DeferRelease(*out);
  return 0;
}

int Input::Fail(std::string message) {
  error_ = std::move(message);
  return EIO;
}

}  // namespace fluvial::python
