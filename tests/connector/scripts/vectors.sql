-- DELETE, UPDATE and MERGE by deletion vectors, with the change feed and row tracking.
CREATE TABLE stock USING delta TBLPROPERTIES (
  delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true,
  delta.enableRowTracking = true, delta.checkpointInterval = 3)
AS SELECT id, id * 10 AS qty FROM range(10);
DELETE FROM stock WHERE id IN (0, 5);
UPDATE stock SET qty = NULL WHERE id BETWEEN 4 AND 6;
MERGE INTO stock t USING (VALUES (1, 0), (2, 7), (4, 8), (5, 9) AS v (id, qty)) s ON t.id = s.id
WHEN MATCHED AND s.qty = 0 THEN DELETE
WHEN MATCHED THEN UPDATE SET *
WHEN NOT MATCHED THEN INSERT *
WHEN NOT MATCHED BY SOURCE AND t.id = 9 THEN DELETE;
-- swap
UPDATE delta.`${dir}/stock` SET qty = -id WHERE id IN (2, 3);
-- compare: metrics.numFilesAdded
OPTIMIZE delta.`${dir}/stock`;
-- The protocol leaves the number of an inserted row open.
SELECT id, if(id = 5, _metadata.row_id > 9, _metadata.row_id = id) AS kept, _metadata.row_commit_version
FROM delta.`${dir}/stock`;
