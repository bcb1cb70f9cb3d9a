"""Columns that lead the writer to each of its encodings, and to the edges of each."""

import numpy
import pyarrow as pa

PAGE_ROWS = 20_000
ROWS = 4 * PAGE_ROWS + 1
# The writer chooses by the middle, so the first and the last page hold what is odd.
CONDITIONS = [
    "id = 20000",
    "id >= 79999",
    "long_extremes > 9000000000000000000",
    "int_extremes < -2000000000",
    "long_one_value_a_page IS NOT NULL",
    "int_late_start IS NULL AND id > 19990",
    "long_outgrown = 1000003",
    "double_zeros = 0",
    "word_few = ''",
    "word_outgrown > 'zz'",
    "word_common_start = 'https://example.com/7'",
]


def integers(chance, kind):
    bits, rows = numpy.iinfo(kind).bits, numpy.arange(ROWS)
    low, high = numpy.iinfo(kind).min, numpy.iinfo(kind).max
    noise = chance.integers(low, high, ROWS, kind, endpoint=True)
    rising = (rows * 3).astype(kind)
    is_odd = rows < PAGE_ROWS
    return {
        "falling": -rising,
        "constant": numpy.full(ROWS, low, kind),
        "noise": noise,
        "every_width": numpy.where(is_odd, noise >> (rows // 128 % bits).astype(kind), rising),
        "extremes": numpy.where(is_odd, chance.choice([low, high, 0, -1], ROWS), rising).astype(
            kind
        ),
        "few": chance.choice(noise[:5], ROWS),
        "runs": noise[rows // chance.integers(1, 60, ROWS // 999 + 1)[rows // 999]],
        "nulls": pa.array(rising, mask=chance.random(ROWS) < 0.3),
        "late_start": pa.array(rising, mask=is_odd),
        "few_late_start": pa.array(chance.choice(noise[:5], ROWS), mask=is_odd),
        "one_value_a_page": pa.array(rising, mask=is_odd & (rows != 5)),
        "all_null": pa.array(rising, mask=rows >= 0),
        # Its dictionary fills up after some pages.
        "outgrown": numpy.where(
            rows < 75_000, chance.integers(0, 11, ROWS) * 91, rows + 925_000
        ).astype(kind),
    }


def shaped_columns():
    chance = numpy.random.default_rng(1)
    rows = numpy.arange(ROWS)
    columns = {"id": rows}
    for name, kind in (("long", numpy.int64), ("int", numpy.int32)):
        columns |= {f"{name}_{shape}": values for shape, values in integers(chance, kind).items()}
    words = [chance.bytes(40).hex() for _ in rows]
    columns |= {
        "byte": chance.integers(-128, 128, ROWS, numpy.int8),
        "short": (rows - 40_000).astype(numpy.int16),
        "day": pa.array((rows - 40_000).astype(numpy.int32), pa.date32()),
        "time": pa.array((rows - 40_000) * 10**9 + 7, pa.timestamp("us", "UTC")),
        "small_decimal": pa.array(rows - 40_000).cast(pa.string()).cast(pa.decimal128(9, 2)),
        "decimal": pa.array(rows * -(10**9)).cast(pa.string()).cast(pa.decimal128(18, 3)),
        "float": pa.array(chance.random(ROWS, numpy.float32), mask=rows % 7 == 0),
        "double_zeros": numpy.array([-0.0, 0.0, 1.5, -numpy.inf, 2.5])[rows // PAGE_ROWS],
        "word_few": pa.array(chance.choice(["", "a", "a\0", "12345678", "123456789", "é"], ROWS)),
        "word_noise": pa.array(words, mask=rows % 5 == 0),
        "word_outgrown": [words[row] if row > 50_000 else "zzz"[: row % 4] for row in rows],
        "word_common_start": [f"https://example.com/{row}" for row in rows],
        "word_late_start": [
            None if row < PAGE_ROWS else words[row][: (9 + row % 40) * (row < ROWS - 9)]
            for row in rows
        ],
        "word_long": ["x" * 5000 if row == 9 else None for row in rows],
        "bytes": [bytes([row % 256, 255]) for row in rows],
    }
    return pa.table(columns)
