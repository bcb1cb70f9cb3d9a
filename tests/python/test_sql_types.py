"""Random nested values pass through a query unchanged."""

import datetime
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 5000  # Several of the query engine's chunks.
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
LEAVES = {
    pa.null(): lambda rng: None,
    pa.bool_(): lambda rng: rng.random() < 0.5,
    pa.int8(): lambda rng: rng.randrange(-128, 128),
    pa.int32(): lambda rng: rng.randrange(-(2**31), 2**31),
    pa.float64(): lambda rng: rng.random(),
    pa.decimal128(4, 1): lambda rng: Decimal(rng.randrange(-9999, 9999)) / 10,
    pa.decimal128(25, 0): lambda rng: Decimal(rng.randrange(-(10**24), 10**24)),
    pa.string(): lambda rng: "é" * rng.randrange(20),
    pa.binary(): lambda rng: rng.randbytes(rng.randrange(20)),
    pa.date32(): lambda rng: EPOCH.date() + datetime.timedelta(rng.randrange(-9999, 9999)),
    pa.timestamp("us", "UTC"): lambda rng: EPOCH + datetime.timedelta(rng.uniform(-999, 999)),
}
STORED_LEAVES = [leaf for leaf in LEAVES if leaf != pa.null()]


def random_type(rng, depth, in_list=False):
    """Delta has void only beside other fields, and not in arrays or maps."""
    kind = rng.choice(["struct", "list", "map", "leaf"]) if depth > 0 else "leaf"
    if kind == "struct":
        fields = [(f"f {i}", random_type(rng, depth - 1, in_list)) for i in range(2)]
        return pa.struct(fields if in_list or rng.random() < 0.5 else [*fields, ("v", pa.null())])
    if kind == "list":
        return pa.list_(random_type(rng, depth - 1, True))
    if kind == "map":
        return pa.map_(pa.int32(), random_type(rng, depth - 1, True))
    return rng.choice(STORED_LEAVES)


def random_value(rng, kind):
    if rng.random() < 0.2:
        return None
    if pa.types.is_struct(kind):
        return {field.name: random_value(rng, field.type) for field in kind}
    if pa.types.is_map(kind):
        return [(key, random_value(rng, kind.item_type)) for key in range(rng.randrange(3))]
    if pa.types.is_list(kind):
        return [random_value(rng, kind.value_type) for _ in range(rng.randrange(4))]
    return LEAVES[kind](rng)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rest", ["", "WHERE id % 3 > 0 ORDER BY id"])
def test_random_columns_cross_both_ways(fluvial, tmp_path, seed, rest):
    rng = random.Random(seed)
    columns = {"id": pa.array(range(ROWS))}
    for number in range(8):
        kind = random_type(rng, 3)
        columns[f"c{number}"] = pa.array([random_value(rng, kind) for _ in range(ROWS)], kind)
    rows = pa.table(columns)
    pq.write_table(rows, tmp_path / "in.parquet")

    fluvial("import", "t", "in.parquet", cwd=tmp_path)
    fluvial("sql", "-c", f"CREATE TABLE delta.`copy` AS FROM delta.`t` {rest}", cwd=tmp_path)
    fluvial("export", "copy", "out.arrow", cwd=tmp_path)

    copied = pa.ipc.open_file(tmp_path / "out.arrow").read_all()
    assert copied.schema.types == rows.schema.types
    assert copied.to_pylist() == [row for row in rows.to_pylist() if not rest or row["id"] % 3]
