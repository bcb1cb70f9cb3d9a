#pragma once

#include "ops/define/alter_columns.h"

namespace fluvial {

void Apply(const alter::MergeSchema& request, AlterWork& work);

}  // namespace fluvial
