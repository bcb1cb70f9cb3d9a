-- A clustered table is replaced, purged and emptied.
CREATE TABLE points (x INT) USING delta;
REPLACE TABLE points (x INT, y DOUBLE, tag STRING) USING delta CLUSTER BY (x, y)
TBLPROPERTIES (delta.enableDeletionVectors = true);
INSERT INTO points VALUES (1, double('NaN'), 'a'), (2, double('-0.0'), 'b'), (3, 1, 'c'), (4, NULL, 'd');
MERGE INTO points t USING (VALUES (double('NaN')), (0.0D), (NULL) AS v (y)) s ON t.y = s.y
WHEN MATCHED THEN UPDATE SET tag = upper(tag);
-- refused: cluster
OPTIMIZE points ZORDER BY (x);
-- swap
-- compare: metrics.numFilesAdded | metrics.numFilesRemoved
REORG TABLE delta.`${dir}/points` APPLY (PURGE);
-- compare: clusteringColumns | numFiles | tableFeatures
DESCRIBE DETAIL delta.`${dir}/points`;
SELECT tag FROM delta.`${dir}/points` WHERE y > 5;
TRUNCATE TABLE delta.`${dir}/points`;
