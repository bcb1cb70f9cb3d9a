#pragma once

#include "fluvial/definition.h"
#include "log/transaction.h"

namespace fluvial {

void StageAlter(LogTransaction& transaction, const Alteration& alteration, const Control& control);

}  // namespace fluvial
