#pragma once

#include "calls.h"
#include "cluster/scan_plan.h"

namespace fluvial::jni {

/// The reply from which Java makes a ScanPlan. The request has Java's Packing as "packing".
Json KeepScanPlan(cluster::ScanFiles files, const Json& request);

}  // namespace fluvial::jni
