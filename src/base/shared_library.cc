#include "base/shared_library.h"

#include <dlfcn.h>

#include "base/error.h"

namespace fluvial {

// A wheel or jar has a copy of its own, whose file and symbols are renamed to meet no other.
SharedLibrary::SharedLibrary(const std::string& name, ErrorCode code, const char* need)
    : code_(code),
      need_(need),
      handle_(dlopen(("libfluvial-" + name).c_str(), RTLD_LAZY | RTLD_LOCAL)),
      is_bundled_(handle_ != nullptr) {
  if (!is_bundled_) handle_ = RequireLoaded(dlopen(("lib" + name).c_str(), RTLD_LAZY | RTLD_LOCAL));
}

void* SharedLibrary::FindSymbol(const char* name) const {
  return RequireLoaded(dlsym(handle_, (name + std::string(is_bundled_ ? ".fluvial" : "")).c_str()));
}

void* SharedLibrary::RequireLoaded(void* found) const {
  if (found != nullptr) return found;
  const char* reason = dlerror();
  Fail(code_, "{}: {}. Install it, or put its folder in LD_LIBRARY_PATH.", std::string_view(need_),
       std::string_view(reason != nullptr ? reason : "it cannot be loaded"));
}

}  // namespace fluvial
