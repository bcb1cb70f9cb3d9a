"""The engine's metrics, which have Spark's names, in the shapes of `deltalake`."""

import json
from collections.abc import Mapping
from typing import Any

_TIMES = {"execution_time_ms": "executionTimeMs", "scan_time_ms": "scanTimeMs"}
_FILES = {"num_added_files": "numAddedFiles", "num_removed_files": "numRemovedFiles"}

UPDATE = {
    **_FILES,
    "num_updated_rows": "numUpdatedRows",
    "num_copied_rows": "numCopiedRows",
    **_TIMES,
}
DELETE = {
    **_FILES,
    "num_deleted_rows": "numDeletedRows",
    "num_copied_rows": "numCopiedRows",
    **_TIMES,
    "rewrite_time_ms": "rewriteTimeMs",
}
MERGE = {
    "num_source_rows": "numSourceRows",
    "num_target_rows_inserted": "numTargetRowsInserted",
    "num_target_rows_updated": "numTargetRowsUpdated",
    "num_target_rows_deleted": "numTargetRowsDeleted",
    "num_target_rows_copied": "numTargetRowsCopied",
    "num_output_rows": "numOutputRows",
    "num_target_files_scanned": "numTargetFilesAfterSkipping",
    "num_target_files_added": "numTargetFilesAdded",
    "num_target_files_removed": "numTargetFilesRemoved",
    **_TIMES,
    "rewrite_time_ms": "rewriteTimeMs",
}
RESTORE = {"numRemovedFile": "numRemovedFiles", "numRestoredFile": "numRestoredFiles"}


def renamed(metrics: Mapping[str, int], names: Mapping[str, str]) -> dict[str, Any]:
    """The engine leaves out what it did not do, which is all of it for a repeated transaction."""
    return {name: metrics.get(own, 0) for name, own in names.items()}


def of_delete(metrics: Mapping[str, int]) -> dict[str, Any]:
    result = renamed(metrics, DELETE)
    if metrics and "numDeletedRows" not in metrics:
        del result["num_deleted_rows"]  # Whole files without statistics went unread.
    return result


def of_merge(metrics: Mapping[str, int]) -> dict[str, Any]:
    result = renamed(metrics, MERGE)
    skipped = metrics.get("numTargetFilesBeforeSkipping", 0) - result["num_target_files_scanned"]
    return result | {"num_target_files_skipped_during_scan": skipped}


def _sizes(count: int, total: int, smallest: int, largest: int) -> str:
    average = total / count if count else 0.0
    sizes = {"avg": average, "max": largest, "min": smallest}
    return json.dumps(sizes | {"totalFiles": count, "totalSize": total}, separators=(",", ":"))


def of_optimize(metrics: Mapping[str, int], is_z_order: bool) -> dict[str, Any]:
    def values(*names: str) -> list[int]:
        return [metrics.get(name, 0) for name in names]

    added = values("numAddedFiles", "numAddedBytes", "minFileSize", "maxFileSize")
    removed = values(
        "numRemovedFiles", "numRemovedBytes", "minRemovedFileSize", "maxRemovedFileSize"
    )
    counts = {
        "partitionsOptimized": "partitionsOptimized",
        "numBatches": "numBatches",
        "totalConsideredFiles": "totalConsideredFiles",
        "totalFilesSkipped": "totalFilesSkipped",
        "maxBinSpanFiles": "maxFilesPerBatch",
    }
    return {
        "numFilesAdded": added[0],
        "numFilesRemoved": removed[0],
        "filesAdded": _sizes(*added),
        "filesRemoved": _sizes(*removed),
        **renamed(metrics, counts),
        "preserveInsertionOrder": not is_z_order,
        "preservedStableOrder": not is_z_order,
        "plannerStrategy": "zOrder" if is_z_order else "preserveLocality",
    }
