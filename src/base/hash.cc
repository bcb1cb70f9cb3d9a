#include "base/hash.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

namespace fluvial {

std::uint64_t HashBytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace fluvial
