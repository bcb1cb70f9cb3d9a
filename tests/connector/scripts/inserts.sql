-- Each way to put rows into a table, and to go back.
CREATE TABLE sales (id INT, item STRING COMMENT 'what', region STRING) USING delta
PARTITIONED BY (region) COMMENT 'All sales' TBLPROPERTIES ('team' = 'shop');
INSERT INTO sales VALUES (1, 'tea', 'north'), (2L, 'ham', 'south'), (3.9, NULL, NULL), (4, '', '');
INSERT INTO sales BY NAME SELECT 'east' AS region, 'jam' AS ITEM, '5' AS id;
INSERT OVERWRITE sales PARTITION (region = 'north') (item, id) VALUES (1.5, '6');
INSERT INTO sales REPLACE WHERE region = "south" AND id < 10 VALUES ('7', 'rye', 'south');
-- refused: region
INSERT INTO sales REPLACE WHERE region = 'south' VALUES (8, 'rye', 'west');
-- refused: not enough data columns
INSERT INTO sales VALUES (8, 'rye');
-- refused: CAST_INVALID_INPUT
INSERT INTO sales VALUES ('eight', 'rye', 'west');
-- refused: already exists
CREATE TABLE sales (id INT) USING delta;
SET spark.sql.sources.partitionOverwriteMode = dynamic;
INSERT OVERWRITE sales VALUES (9, 'fig', 'east'), (10, 'nut', 'west');
RESET spark.sql.sources.partitionOverwriteMode;
DESCRIBE TABLE sales;
SHOW PARTITIONS sales;
SHOW PARTITIONS sales PARTITION (region = 'east');
-- refused: partition
SHOW PARTITIONS sales PARTITION (id = 1);
-- compare: format | description | partitionColumns | numFiles | properties | minReaderVersion | minWriterVersion | tableFeatures
DESCRIBE DETAIL sales;
SELECT * FROM sales VERSION AS OF 2 EXCEPT ALL SELECT * FROM sales;
-- refused: version
SELECT * FROM sales VERSION AS OF 99;
-- refused: 2001
SELECT * FROM sales TIMESTAMP AS OF '2001-01-01';
CREATE OR REPLACE TABLE sales USING delta AS SELECT region, count(*) AS n FROM sales GROUP BY ALL;
-- compare: version | operation | readVersion | isBlindAppend | operationParameters.mode | operationMetrics.numOutputRows
DESCRIBE HISTORY sales;
-- swap
-- compare: num_of_files_after_restore | num_removed_files | num_restored_files
RESTORE TABLE delta.`${dir}/sales` TO VERSION AS OF 3;
SET spark.databricks.delta.schema.autoMerge.enabled = true;
INSERT OVERWRITE delta.`${dir}/sales` SELECT id + 100, item, region, id / 2 AS half FROM delta.`${dir}/sales`;
