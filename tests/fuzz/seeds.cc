#include "base/environment.h"
#include "ops/define/new_columns.h"
#include "protocol/deletion_vector.h"
#include "protocol/json.h"
#include "protocol/schema_json.h"
#include "targets.h"

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long seeds take several lines.
namespace fluvial::fuzz {

std::vector<std::string> SqlSeeds() {
  return {
      "CREATE OR REPLACE TABLE delta.`/t` (id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 1 "
      "INCREMENT BY 2), "
      "s STRING NOT NULL COMMENT 'c', d DATE GENERATED ALWAYS AS (CAST(s AS DATE)), m MAP<STRING, "
      "ARRAY<INT>>) "
      "USING delta PARTITIONED BY (d) TBLPROPERTIES ('a' = 'b');",
      "CREATE TABLE IF NOT EXISTS delta.`/c` SHALLOW CLONE delta.`/t` VERSION AS OF 3",
      "CREATE TABLE delta.`/t` CLUSTER BY (a) AS SELECT * FROM 'rows.csv'; -- a comment\n/* "
      "another */",
      "INSERT INTO delta.`/t` (a, b) VALUES (1, 'x;'), (DEFAULT, NULL); TRUNCATE TABLE delta.`/t`",
      "INSERT INTO delta.`/t` REPLACE WHERE a > 1 SELECT \"a\", $$b$$, E'\\n' FROM v",
      "INSERT OVERWRITE delta.`/t` BY NAME WITH c AS (SELECT 1 AS a) SELECT * FROM c",
      "DELETE FROM delta.`/t` AS t WHERE t.a IN (SELECT a FROM delta.`/u` TIMESTAMP AS OF "
      "'2024-01-01')",
      "UPDATE delta.`/t` SET a = a + 1, r.x = DEFAULT WHERE b IS NOT NULL",
      "MERGE WITH SCHEMA EVOLUTION INTO delta.`/t` t USING (SELECT 1 AS a) s ON t.a = s.a WHEN "
      "MATCHED AND s.a > 0 "
      "THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT (a) VALUES (s.a) WHEN NOT MATCHED BY SOURCE "
      "THEN DELETE",
      "ALTER TABLE delta.`/t` ADD COLUMNS (r.y INT AFTER x); ALTER TABLE delta.`/t` RENAME COLUMN "
      "a TO b",
      "ALTER TABLE delta.`/t` ALTER COLUMN a TYPE BIGINT; ALTER TABLE delta.`/t` ADD CONSTRAINT c "
      "CHECK (a > 0)",
      "ALTER TABLE delta.`/t` DROP FEATURE deletionVectors; ALTER TABLE delta.`/t` UNSET "
      "TBLPROPERTIES IF EXISTS ('a')",
      "OPTIMIZE delta.`/t` WHERE p = 1 ZORDER BY (a, b); VACUUM delta.`/t` RETAIN 200 HOURS DRY "
      "RUN",
      "CREATE SCHEMA IF NOT EXISTS s COMMENT 'c' LOCATION '/s'; USE s; SHOW TABLES IN s LIKE 'a*'",
      "CREATE TABLE s.c (a INT PRIMARY KEY, b INT, FOREIGN KEY (b) REFERENCES p (id) ON DELETE "
      "RESTRICT)",
      "CREATE USER IF NOT EXISTS a; ALTER GROUP g ADD USER a, 'b'; SHOW GRANTS a ON SCHEMA s",
      "GRANT USE SCHEMA, SELECT ON CATALOG TO a; CREATE TOKEN FOR a EXPIRES IN 2 DAYS",
      "BEGIN VERSION AS OF 2; SELECT s.t.a, extract(year FROM d) FROM s.t, `s`.u v; COMMIT; "
      "ROLLBACK",
      "CREATE VIEW s.v (a) AS FROM t; ALTER VIEW v RENAME TO w; DROP TABLE IF EXISTS s.t PURGE",
      "RESTORE TABLE delta.`/t` TO VERSION AS OF 1; REORG TABLE delta.`/t` APPLY (PURGE)",
      "CONVERT TO DELTA parquet.`/p` PARTITIONED BY (y INT); DESCRIBE HISTORY delta.`/t` LIMIT 2",
      "CREATE TEMP VIEW v AS SELECT * FROM table_changes('/t', 1, 2); DROP VIEW v; SHOW "
      "TBLPROPERTIES delta.`/t`",
  };
}

std::vector<std::string> ExpressionSeeds() {
  return {
      "i + l * 2 - d / 3 % 4 > -m AND NOT b OR i DIV 2 <=> (l & 3 | ~y ^ 1)",
      "s LIKE 'h_%' ESCAPE '!' OR s ILIKE '%O%' OR s RLIKE r'^(?i)[a-z]+\\d{1,3}$'",
      "i IN (1, 2, NULL) AND l NOT BETWEEN 1 AND 1e3 AND `s` IS DISTINCT FROM 'it''s\\u00e9'",
      "CASE WHEN i > 0 THEN m * w WHEN b THEN 1.5BD ELSE coalesce(nullif(y, 0), 7L) END",
      "try_cast(s AS DECIMAL(5,2)) + CAST('1e2' AS DOUBLE) + CAST(t AS BIGINT)",
      "CAST(r AS STRUCT<x: BIGINT, z: STRING>).x + size(a) + h['k'] + try_element_at(a, -1)",
      "day + INTERVAL '1-2' YEAR TO MONTH < TIMESTAMP '2024-02-29 01:02:03.456+05:30' - INTERVAL 3 "
      "DAYS",
      "date_format(t, 'yyyy-MM-dd HH:mm:ss.SSS') || CAST(date_trunc('WEEK', t) AS STRING)",
      "datediff(add_months(day, 13), to_date('2020-01-31', 'yyyy-MM-dd')) + extract(YEAR FROM n)",
      "concat_ws('-', upper(s), substring(s, -3, 2), trim(BOTH 'h' FROM s), lpad(s, 5, 'é'), "
      "hex(raw))",
      "regexp_replace(s, '(l+)(o)', '$2$1') || regexp_extract(s, '(\\\\w+)', 1) || md5(raw) || "
      "base64(X'0aFF')",
      "round(d, 1) + floor(m) + abs(f) + pow(2, i) + greatest(i, l) + pmod(l, 7) + shiftleft(i, 3)",
      "named_struct('k', array(1, i), 'v', map('a', s)).k[0] = if(b, 1, 2)",
  };
}

std::vector<std::string> SchemaSeeds() {
  return {
      SchemaToJson(PlainField({"row", kSampleColumns}).type),
      R"json({"type":"struct","fields":[{"name":"i","type":"long","nullable":false,"metadata":{)json"
      R"json("delta.columnMapping.id":1,"delta.columnMapping.physicalName":"col-1","comment":"c",)json"
      R"json("delta.typeChanges":[{"fromType":"integer","toType":"long"}]}},{"name":"s","type":"variant",)json"
      R"json("nullable":true,"metadata":{"delta.columnMapping.id":2,"delta.columnMapping.physicalName":"col-2"}}]})json"};
}

std::vector<std::string> LogSeeds() {
  const Json statistics = Json::parse(
      R"({"numRecords":2,"minValues":{"i":1,"d":-1.5e3,"m":0.01,"s":"a","day":"2024-01-01",
      "t":"2024-01-01T00:00:00.000Z","r":{"x":1}},"maxValues":{"i":9,"w":1E+5},"nullCount":{"i":0},"tightBounds":true})");
  std::vector<std::string> seeds;
  for (const std::string& schema : SchemaSeeds()) {
    Json lines = Json::parse(R"([
        {"commitInfo":{"inCommitTimestamp":5,"operation":"WRITE","isBlindAppend":true}},
        {"protocol":{"minReaderVersion":3,"minWriterVersion":7,
                     "readerFeatures":["deletionVectors","columnMapping","timestampNtz","variantType","typeWidening"],
                     "writerFeatures":["deletionVectors","columnMapping","timestampNtz","variantType","typeWidening","domainMetadata"]}},
        {"metaData":{"id":"x","format":{"provider":"parquet","options":{}},"partitionColumns":["i"],"configuration":{}}},
        {"add":{"path":"i=1/a%20b.parquet","partitionValues":{"i":"1"},"size":9,"modificationTime":1,"dataChange":true,
                "tags":{"k":null},"baseRowId":0,"deletionVector":{"storageType":"u","pathOrInlineDv":"ab^-aqEH.-t@S}K{vb[*k^",
                "offset":1,"sizeInBytes":36,"cardinality":2}}},
        {"remove":{"path":"s3://b/c.parquet","deletionTimestamp":1,"dataChange":false}},
        {"txn":{"appId":"a","version":3,"lastUpdated":1}},
        {"domainMetadata":{"domain":"d","configuration":"{}","removed":false}}])");
    lines[2]["metaData"]["schemaString"] = schema;
    if (!seeds.empty()) lines[2]["metaData"]["configuration"]["delta.columnMapping.mode"] = "name";
    lines[3]["add"]["stats"] = ToText(statistics);
    std::string& text = seeds.emplace_back();
    for (const Json& line : lines) text += ToText(line) + "\n";
  }
  return seeds;
}

std::vector<std::string> PartitionValueSeeds() {
  // In the order of kSampleColumns.
  std::vector<std::string> seeds = {"-2147483648",
                                    "9223372036854775807",
                                    "-1.5E-300",
                                    "1234567.89",
                                    "a/../b=%20é",
                                    "true",
                                    "0001-01-01",
                                    "2024-02-29T23:59:59.999999Z",
                                    "2024-01-01 00:00:00",
                                    "\x01\x7F",
                                    "NaN",
                                    "1E+20",
                                    "-128"};
  for (char type = 0; std::string& seed : seeds) seed.insert(0, 1, type++);
  return seeds;
}

std::vector<std::string> DeletionVectorSeeds() {
  std::vector<std::string> seeds = {"u\1ab^-aqEH.-t@S}K{vb[*k^", "p\1file:///table/vector.bin"};
  // Arrays, runs, a bitset, and several high words.
  for (const auto& [count, step] :
       {std::pair<int, std::int64_t>{3, 5}, {100, 1}, {5000, 2}, {4, std::int64_t{1} << 31}}) {
    RowSet rows;
    for (int i = 0; i < count; ++i) rows.Add(i * step);
    seeds.push_back(rows.Serialize());
    VectorFile file(*SystemEnvironment());
    file.Append(rows);
    if (count <= INT8_MAX)
      seeds.push_back(std::format("f{}{}", static_cast<char>(count), file.bytes().substr(1)));
  }
  return seeds;
}

std::vector<std::string> CsvSeeds() {
  using std::string_literals::operator""s;
  return {
      "id,name,when,ok\n1,\"a,\"\"b\"\"\nc\",2024-01-31T12:00:00+01:00,true\n2,,2024-02-01 "
      "00:00:00Z,FALSE\n",
      "\xEF\xBB\xBFsep=;\r\nprice;day\r\n1.234,50;31.01.2024\r\n-0,5;01.02.2024\r\n",
      "Sales in 2024\n\nregion\tamount\tshare\nnorth\t$1,200.00\t12%\nsouth\t(3.50)\tN/A\n",
      "a|b|\n007|1e400|\n 12 |café|\n", "\xFF\xFEx\0,\0y\0\n\0001\0,\0z\0\n\0"s};
}

std::vector<std::string> UriSeeds() {
  return {"relative/a b/../c",       "/absolute/100%/é/",
          "file:///tmp/a%20b",       "file://localhost/t",
          "s3a://bucket/p=%2F/t",    "abfss://container@account.dfs.core.windows.net/t",
          "hdfs://name-node:8020/t", "az://container/t"};
}

}  // namespace fluvial::fuzz
// NOLINTEND(bugprone-suspicious-missing-comma)
