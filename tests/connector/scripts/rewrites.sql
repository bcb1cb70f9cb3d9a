-- DELETE, UPDATE and MERGE that rewrite files, with the change feed.
CREATE TABLE stock USING delta PARTITIONED BY (shelf) TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS SELECT nullif(int(id), 0) AS id, nullif(int(id) * 10, 30) AS qty,
  named_struct('w', id, 'tag', 'old') AS box, int(id % 3) AS shelf FROM range(12);
DELETE FROM stock WHERE qty NOT BETWEEN 0 AND 100;
CREATE TEMPORARY VIEW everything AS SELECT * FROM stock;
UPDATE everything SET box.tag = "moved", shelf = qty, qty = shelf WHERE id IN (1, 3);
CREATE TEMPORARY VIEW news AS
SELECT * FROM VALUES (NULL, 1), (2, 0), (4, 7), (5, NULL), (20, 2), (21, -1), (21, -1) AS (id, qty);
MERGE INTO stock t USING news s ON t.id = s.id
WHEN MATCHED AND s.qty = 0 THEN DELETE
WHEN MATCHED AND s.qty > 0 THEN UPDATE SET qty = t.qty + s.qty, box.w = NULL
WHEN NOT MATCHED AND s.qty > 1 THEN INSERT (id, qty, shelf) VALUES (s.id, s.qty, 0)
WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)
WHEN NOT MATCHED BY SOURCE AND t.id > 9 THEN DELETE
WHEN NOT MATCHED BY SOURCE AND t.id > 7 THEN UPDATE SET box = NULL;
-- refused: multiple source rows|more than one|several
MERGE INTO stock t USING news s ON t.id = s.id WHEN MATCHED THEN UPDATE SET qty = s.qty;
-- refused: qty
UPDATE stock SET qty = 1, qty = 2;
SELECT id, qty, _change_type, _commit_version FROM table_changes('stock', 1, 2);
-- swap
MERGE INTO delta.`${dir}/stock` t USING (VALUES (NULL), (6), (6) AS v (id)) s ON t.id <=> s.id
WHEN MATCHED THEN DELETE;
DELETE FROM delta.`${dir}/stock` WHERE shelf IS NULL;
