#include "fluvial/table.h"

namespace fluvial {

std::string_view LibraryVersion() { return FLUVIAL_VERSION; }

}  // namespace fluvial
