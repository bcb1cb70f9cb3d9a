-- Every type, as data and as a partition value, in a session that is not in UTC.
SET TIME ZONE 'America/Los_Angeles';
CREATE TABLE every (
  id INT, b BOOLEAN, y TINYINT, h SMALLINT, l BIGINT, f FLOAT, d DOUBLE, n DECIMAL(5, 2),
  w DECIMAL(38, 10), s STRING, c CHAR(3), v VARCHAR(4), x BINARY, day DATE, ts TIMESTAMP,
  ntz TIMESTAMP_NTZ, a ARRAY<STRUCT<k: INT>>, m MAP<STRING, ARRAY<INT>>,
  r STRUCT<p: STRING, q: STRUCT<z: DATE>>, j VARIANT
) USING delta;
INSERT INTO every VALUES
  (1, true, -128, 32767, -9223372036854775808, float('NaN'), double('-0.0'), -999.99,
   1234567890123456789012345678.0123456789, "it's \"é\"\t😀", 'a', 'abcd', X'00FF', DATE '1582-10-10',
   TIMESTAMP '2024-11-03 01:30:00.123456', TIMESTAMP_NTZ '2024-03-10 02:30:00.000001',
   array(struct(1), NULL), map('k', array(1, NULL)), struct('p', struct(DATE '9999-12-31')),
   parse_json('{"a": [1, 2.5, null]}')),
  (2, false, 0, 0, 0, float('-inf'), 1e308, 0, 0, '', '', '', X'', DATE '0001-01-01',
   TIMESTAMP '1800-01-01 00:00:00', TIMESTAMP_NTZ '1969-12-31 23:59:59.999999',
   array(), map(), struct(NULL, NULL), parse_json('null')),
  (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
   NULL, NULL, NULL, NULL);
INSERT INTO every (id, b, n, day, ts, a, r)
VALUES ('4', 'yes', '1.005', '2025-01-31', '2025-01-31 10:00', array(named_struct('other', '7')), struct(8, struct('2025-02-01')));
-- refused: length
INSERT INTO every (id, v) VALUES (4, 'abcde');
-- refused: overflow
INSERT INTO every (id, y) VALUES (4, 128);
SELECT id, c = 'a', length(c), r.q.z, m['k'][0], j:a[1]::DOUBLE FROM every
WHERE f > 0 OR ts < '1900-01-01';

CREATE TABLE delta.`${dir}/parts` USING delta PARTITIONED BY (b, y, f, n, s, day, ts, ntz)
AS SELECT id, b, y, f, n, concat('a/b=%:', s) AS s, day, ts, ntz FROM every;
SELECT id FROM delta.`${dir}/parts` WHERE ts = '2024-11-03 01:30:00.123456' OR day IS NULL;
CREATE TABLE floats USING delta AS SELECT map(1, 1) AS m, named_struct('i', 1, 'f', float(f)) AS s
FROM VALUES ('1'), ('NaN') AS (f);
-- swap
SELECT s FROM delta.`${dir}/floats` WHERE s.f > 5;
SET TIME ZONE 'Asia/Kolkata';
UPDATE delta.`${dir}/every` SET r.p = "new", ts = '2025-01-01 00:00:00'
WHERE ts >= '2024-11-03 14:00:00.123456';
DELETE FROM delta.`${dir}/parts` WHERE ts = '2024-11-03 14:00:00.123456';
