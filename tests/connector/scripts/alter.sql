-- Columns change under rows that stay.
CREATE TABLE people USING delta PARTITIONED BY (`home town`)
TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'delta.enableTypeWidening' = 'true')
AS SELECT * FROM VALUES (1, 'Ann', named_struct('x', 1.5F, 'y', 2), 'Oslo'), (2, 'Bo', NULL, 'Rome')
AS (id, `a.b`, place, `home town`);
ALTER TABLE people RENAME COLUMN `home town` TO town;
ALTER TABLE people DROP COLUMNS (`a.b`, place.y);
ALTER TABLE people ADD COLUMNS (`a.b` STRING COMMENT 'again' AFTER id, place.y STRING FIRST);
ALTER TABLE people ALTER COLUMN id TYPE DECIMAL(12, 2);
-- refused: place|float
ALTER TABLE people ALTER COLUMN place.x TYPE INT;
-- refused: partition
ALTER TABLE people DROP COLUMN town;
-- refused: already exists
ALTER TABLE people ADD COLUMN ID INT;
DESCRIBE TABLE people;
-- swap
ALTER TABLE delta.`${dir}/people` ALTER COLUMN place.x TYPE DOUBLE;
MERGE WITH SCHEMA EVOLUTION INTO delta.`${dir}/people` t
USING (SELECT id, 'Cy' AS `a.b`, named_struct('z', true, 'x', 0.1D, 'y', 'up') AS place, 'Oslo' AS town,
       array(id) AS tags FROM VALUES (2), (3) AS (id)) s
ON t.id = s.id
WHEN MATCHED THEN UPDATE SET *
WHEN NOT MATCHED THEN INSERT *;
SET spark.databricks.delta.schema.autoMerge.enabled = true;
INSERT INTO delta.`${dir}/people` PARTITION (town = 'Bern')
SELECT 12345678901234.567, 'Di', struct('down', '2.5', false), NULL, DATE '2025-01-31' AS since;
