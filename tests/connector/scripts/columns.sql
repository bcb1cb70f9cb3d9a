-- Columns that the table fills in or checks.
CREATE TABLE orders (
  id BIGINT NOT NULL, state STRING DEFAULT "it's new", at TIMESTAMP,
  day DATE GENERATED ALWAYS AS (CAST(at AS DATE)),
  label STRING GENERATED ALWAYS AS (concat("#", id))
) USING delta PARTITIONED BY (day)
TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported');
INSERT INTO orders (id, at) VALUES (1, '2025-03-01 23:59:59'), (2, NULL);
ALTER TABLE orders ADD CONSTRAINT known CHECK (state <> "lost" AND `id` > 0);
-- refused: known
INSERT INTO orders (id, state) VALUES (3, 'lost');
-- refused: known
UPDATE orders SET state = NULL WHERE id = 1;
-- refused: null
INSERT INTO orders (id) VALUES (NULL);
-- refused: label
INSERT INTO orders (id, label) VALUES (3, 'wrong');
-- refused: new CHECK constraint
ALTER TABLE orders ADD CONSTRAINT large CHECK (id > 1);

CREATE TABLE tickets (n BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY 5), who STRING)
USING delta;
INSERT INTO tickets (who) VALUES ('Ann'), ('Bo');
-- refused: identity
INSERT INTO tickets VALUES (1, 'Cy');
-- refused: identity
UPDATE tickets SET n = 1;
-- swap
-- refused: known
INSERT INTO delta.`${dir}/orders` (id, state) VALUES (3, 'lost');
MERGE INTO delta.`${dir}/orders` t
USING (VALUES (1, TIMESTAMP '2025-04-01 00:00:00'), (3, TIMESTAMP '2025-05-01 12:00:00') AS v (id, at)) s
ON t.id = s.id
WHEN MATCHED THEN UPDATE SET at = s.at
WHEN NOT MATCHED THEN INSERT (id, at) VALUES (s.id, s.at);
INSERT INTO delta.`${dir}/orders` (state, id) VALUES (DEFAULT, 4);
INSERT INTO delta.`${dir}/tickets` (who) VALUES ('Cy');
