"""Edge values of every type survive both engines' files, statistics and partition folders."""

import pytest
from engines import agreed_rows

# Each column's type, and its lowest and highest value as text.
EDGES = {
    "flag": ("BOOLEAN", "false", "true"),
    "tiny": ("TINYINT", "-128", "127"),
    "big": ("BIGINT", "-9223372036854775808", "9223372036854775807"),
    "single": ("FLOAT", "-0.1", "NaN"),
    "wide": ("DOUBLE", "-Infinity", "1.0E-300"),
    "money": ("DECIMAL(38,10)", "-0.0000000001", "9999999999999999999999999999.9999999999"),
    "text": ("STRING", " a=b/c:100% +", "🌊" * 33),
    "bytes": ("BINARY", "a b", "é"),
    "day": ("DATE", "0001-01-01", "9999-12-31"),
    "time": ("TIMESTAMP", "1500-01-01 00:00:00.000001", "2262-04-12 23:59:59.999999"),
    "local": ("TIMESTAMP_NTZ", "1969-12-31 23:59:59.999999", "9999-12-31 23:59:59.999999"),
}
# The long text does not fit a folder's name.
FOR_PARTITIONS = {"text": ("STRING", " a=b/c:100% +", "🌊")}


def values_of(edges, index):
    return {name: f"CAST('{texts[index]}' AS {kind})" for name, (kind, *texts) in edges.items()}


@pytest.mark.parametrize("partitioned", [False, True], ids=["statistics", "partitions"])
def test_both_find_each_edge_value(spark, fluvial, maker, table, partitioned):
    edges = EDGES | (FOR_PARTITIONS if partitioned else {})
    columns = ", ".join(f"{name} {kind}" for name, (kind, *_) in edges.items())
    layout = f"PARTITIONED BY ({', '.join(edges)})" if partitioned else ""
    maker.run(table, f"CREATE TABLE {{t}} (id INT, {columns}) USING delta {layout}")
    for index in (0, 1):
        values = ", ".join(f"{name} = {value}" for name, value in values_of(edges, index).items())
        fluvial.run(table, f"INSERT INTO {{t}} (id) VALUES ({index})")
        maker.run(table, f"UPDATE {{t}} SET {values} WHERE id = {index}")
    fluvial.run(table, "INSERT INTO {t} (id) VALUES (2)")

    rows = agreed_rows(spark, fluvial, table)
    conditions = [
        *(" AND ".join(map(" = ".join, values_of(edges, index).items())) for index in (0, 1)),
        " AND ".join(f"{name} IS NULL" for name in edges),
    ]
    for row, condition in zip(rows, conditions, strict=True):
        assert spark.query(table, f"SELECT * FROM {{t}} WHERE {condition}") == [row]
        assert fluvial.printed_rows("show", table, "--where", condition) == [row]
