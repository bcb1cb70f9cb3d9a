"""The columns that Spark gets honour Arrow's offsets, which scans seldom have."""

import struct

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema
from test_read_types import samples


class JavaMemory:
    """Lays arrays out in the JVM as Arrow's C data interface does."""

    SIZE = 1 << 20

    def __init__(self, jvm):
        self.platform = jvm.org.apache.spark.unsafe.Platform
        self.base = self.platform.allocateMemory(self.SIZE)
        self.image = bytearray(8)

    def put(self, data):
        address = self.base + len(self.image)
        self.image += data + bytes(-len(data) % 8)
        return address

    def put_numbers(self, numbers):
        return self.put(struct.pack(f"{len(numbers)}q", *numbers))

    def put_array(self, array, children):
        own = array.buffers()[: array.type.num_buffers]
        buffers = [0 if buffer is None else self.put(buffer.to_pybytes()) for buffer in own]
        counts = [len(array), -1, array.offset, len(buffers), len(children)]
        return self.put_numbers([*counts, self.put_numbers(buffers), self.put_numbers(children)])

    def put_shifted(self, array):
        """An equal array in which every level starts a few rows into its buffers."""
        kind, shift = array.type, min(len(array), 3 + len(self.image) // 8 % 7)
        padded = pa.concat_arrays([array[len(array) - shift :], array])
        if pa.types.is_struct(kind):
            children = [padded.field(i) for i in range(kind.num_fields)]
        else:
            children = [padded.values] if pa.types.is_nested(kind) else []
        return self.put_array(padded[shift:], [self.put_shifted(child) for child in children])

    def flush(self):
        assert len(self.image) <= self.SIZE
        start = self.platform.BYTE_ARRAY_OFFSET
        self.platform.copyMemory(bytes(self.image), start, None, self.base, len(self.image))


def test_offsets_are_honoured_at_every_depth(spark):
    rows = samples(20)
    jvm = spark._jvm
    schema = from_arrow_schema(rows.schema, prefer_timestamp_ntz=True)
    java_schema = jvm.org.apache.spark.sql.types.DataType.fromJson(schema.json())
    memory = JavaMemory(jvm)
    try:
        address = memory.put_shifted(rows.to_struct_array().combine_chunks())
        memory.flush()
        copied = jvm.io.fluvial.internal.arrow.Rows.ofBatch(address, java_schema).rows()
    finally:
        memory.platform.freeMemory(memory.base)
    sql = jvm.org.apache.spark.sql
    relation = sql.catalyst.plans.logical.LocalRelation(
        sql.catalyst.types.DataTypeUtils.toAttributes(java_schema),
        jvm.io.fluvial.internal.table.Scala.seq(copied),
        False,
        jvm.scala.Option.empty(),
    )
    frame = type(spark.range(0))(sql.classic.Dataset.ofRows(spark._jsparkSession, relation), spark)
    assert frame.toArrow().to_pylist() == rows.to_pylist()
