-- A folder of Parquet files becomes a table, which is cloned, ordered and cleaned.
CREATE TABLE plain USING parquet PARTITIONED BY (part) LOCATION '${dir}/events'
AS SELECT id, string(id) AS name, int(id % 2) AS part FROM range(6);
INSERT INTO plain VALUES (6, 'six', 0);
CONVERT TO DELTA parquet.`${dir}/events` PARTITIONED BY (part INT);
-- compare: source_num_of_files | num_copied_files
CREATE TABLE copy SHALLOW CLONE delta.`${dir}/events` TBLPROPERTIES (delta.appendOnly = true);
-- refused: append
DELETE FROM copy WHERE id = 1;
-- refused: partition
OPTIMIZE delta.`${dir}/events` WHERE id = 1;
-- refused: retention
VACUUM delta.`${dir}/events` RETAIN 0 HOURS;
-- swap
-- compare: metrics.numFilesAdded | metrics.numFilesRemoved
OPTIMIZE delta.`${dir}/events` WHERE part = 0 ZORDER BY (name);
-- compare: metrics.numFilesAdded | metrics.numFilesRemoved
OPTIMIZE delta.`${dir}/copy`;
-- refused: change
SELECT * FROM table_changes_by_path('${dir}/events', 0);
SET spark.databricks.delta.retentionDurationCheck.enabled = false;
-- compare: endswith(path, '/events')
VACUUM delta.`${dir}/events` RETAIN 0 HOURS;
