#pragma once

#include <string>

#include "fluvial/error.h"

namespace fluvial {

/// A library that is loaded when it is first needed, and stays.
class SharedLibrary {
 public:
  /// `name` lacks the "lib". Failures throw `code`, with a message that starts with `need`.
  SharedLibrary(const std::string& name, ErrorCode code, const char* need);

  void* FindSymbol(const char* name) const;

  template <typename Function>
  Function* Find(const char* name) const {
    return reinterpret_cast<Function*>(FindSymbol(name));
  }

 private:
  void* RequireLoaded(void* found) const;

  ErrorCode code_;
  const char* need_;
  void* handle_;
  bool is_bundled_;
};

}  // namespace fluvial
