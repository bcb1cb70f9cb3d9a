#pragma once

#include <memory>

#include <arrow/c/abi.h>

#include "interpreter.h"

// Arrow's PyCapsule interface.

namespace fluvial::python {

template <typename Struct>
inline constexpr const char* kCapsuleName = nullptr;
template <>
inline constexpr const char* kCapsuleName<ArrowSchema> = "arrow_schema";
template <>
inline constexpr const char* kCapsuleName<ArrowArray> = "arrow_array";
template <>
inline constexpr const char* kCapsuleName<ArrowArrayStream> = "arrow_array_stream";

template <typename Struct>
void Release(Struct& owner) {
  if (owner.release != nullptr) owner.release(&owner);
}

/// One of Arrow's C structs, released with its scope unless someone has taken it over.
template <typename Struct>
struct Owned : Struct {
  Owned() : Struct{} {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { Release<Struct>(*this); }
};

/// `fill` gets an empty struct, which the capsule then owns.
template <typename Struct, typename Fill>
nb::capsule MakeCapsule(const Fill& fill) {
  auto* const contents = new Struct{};
  nb::capsule capsule(contents, kCapsuleName<Struct>, [](void* pointer) noexcept {
    Release(*std::unique_ptr<Struct>(static_cast<Struct*>(pointer)));
  });
  fill(contents);
  return capsule;
}

/// A null pointer, with Python's error set, unless it is a capsule with such a struct, unused.
template <typename Struct>
Struct* TryOpenCapsule(PyObject* capsule) {
  auto* const contents = static_cast<Struct*>(PyCapsule_GetPointer(capsule, kCapsuleName<Struct>));
  if (contents == nullptr || contents->release != nullptr) return contents;
  PyErr_SetString(PyExc_ValueError, "this Arrow data has already been read. Make it anew.");
  return nullptr;
}

template <typename Struct>
Struct& OpenCapsule(nb::handle capsule) {
  Struct* const contents = TryOpenCapsule<Struct>(capsule.ptr());
  if (contents == nullptr) throw nb::python_error();
  return *contents;
}

}  // namespace fluvial::python
