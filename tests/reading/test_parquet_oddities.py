"""Parquet as old and unusual writers make it: layouts, statistics and faults."""

import errno
import struct

import pytest

from harness import parquet_bytes as made
from harness.mounts import act, commit, json_lines, rows
from harness.parquet_bytes import Long, arrays, column, numbers, parquet


def test_odd_columns_read_as_the_specification_says(lake):
    folder = lake.mount().folder
    for name, (odd, values) in made.ODD_COLUMNS.items():
        (folder / name).mkdir()
        commit(folder / name, parquet(len(values), odd))
        assert [row["a"] for row in rows(folder / name)] == values, name


def bounds(low, high, legacy=False):
    return {3: Long(0), 2 if legacy else 6: low, 1 if legacy else 5: high}


def with_bounds(physical, code, low, high, converted=None, legacy=False):
    statistics = bounds(numbers(code, low), numbers(code, high), legacy)
    return column(physical, numbers(code, low, high), converted, statistics=statistics)


def text_with_bounds(low, high, legacy=False):
    values = arrays(b"a", "ä".encode())
    return column(made.BYTES, values, made.UTF8, statistics=bounds(low, high, legacy))


DECIMALS = column(
    made.FIXED,
    b"\1\x80\1\1",
    made.DECIMAL,
    element={2: 2, 7: 0, 8: 4},
    statistics=bounds(b"\1\1", b"\1\x80"),
)

# The table's type, the file, and the lower and upper bound that may be taken from its footer.
FOOTERS = [
    ("int", parquet(2, with_bounds(made.INT32, "i", -1, 2, legacy=True)), (-1, 2)),
    ("long", parquet(2, with_bounds(made.INT32, "i", -1, 2), ordered=False), (-1, 2)),
    ("int", parquet(2, with_bounds(made.INT32, "i", 2, -1)), None),
    ("long", parquet(2, with_bounds(made.INT32, "I", 1, 2**31, made.UINT_32)), (1, 2**31)),
    ("long", parquet(2, with_bounds(made.INT32, "I", 1, 2, made.UINT_32, legacy=True)), None),
    ("double", parquet(2, with_bounds(made.DOUBLE, "d", 1.5, 2.5)), (1.5, 2.5)),
    ("double", parquet(2, with_bounds(made.DOUBLE, "d", 1.5, float("nan"))), None),
    ("double", parquet(2, with_bounds(made.DOUBLE, "d", 0.0, -0.0)), (-0.0, 0.0)),
    ("string", parquet(2, text_with_bounds(b"a", "ä".encode())), ("a", "ä")),
    ("string", parquet(2, text_with_bounds(b"a", b"a", legacy=True)), None),
    ("string", parquet(2, text_with_bounds(b"a", "ä".encode()), ordered=False), None),
    ("string", parquet(2, text_with_bounds(b"a", b"b\xc4")), ("a", "c")),
    ("decimal(4, 0)", parquet(2, DECIMALS), ("257", "384")),
    ("decimal(4, 0)", parquet(2, DECIMALS, created_by=b"parquet-cpp version 1.5.1"), None),
    (
        "timestamptz",
        parquet(2, with_bounds(made.INT64, "q", 0, 1, made.TIMESTAMP_MILLIS)),
        ("1970-01-01T00:00:00.000000+00:00", "1970-01-01T00:00:00.001000+00:00"),
    ),
]


def test_only_trustworthy_bounds_are_taken_from_a_footer(lake):
    folder = lake.mount().folder
    for number, (kind, content, expected) in enumerate(FOOTERS):
        table, path = folder / f"t{number}", lake.path / f"t{number}.parquet"
        table.mkdir()
        path.write_bytes(content)
        act(
            table,
            {"action": "create", "columns": [{"name": "a", "type": kind}]},
            {"action": "add-files", "files": [{"path": str(path)}]},
        )
        (file,) = json_lines(table / "current/files.jsonl")
        found = tuple(file[f"{side}-bounds"].get("a") for side in ("lower", "upper"))
        assert repr(found) == repr(expected or (None, None)), number


ONE = numbers("i", 1)
MALFORMED_VARIANT = made.group(
    made.REQUIRED,
    "a",
    made.leaf(made.REQUIRED, "metadata", made.BYTES, arrays(b"\1\0\0")),
    made.leaf(made.REQUIRED, "other", made.BYTES, arrays(b"\0")),
    logical={16: {}},
)
DISAGREEING = made.group(
    made.OPTIONAL,
    "a",
    made.leaf(made.REQUIRED, "x", made.INT32, b"", definitions=[0]),
    made.leaf(made.REQUIRED, "y", made.INT32, ONE, definitions=[1]),
)
ONE_NANOSECOND = struct.pack("<qi", 1, 2440588)
WIDE_DECIMAL = column(made.BYTES, arrays(b"\1"), made.DECIMAL, element={7: 0, 8: 50})

REFUSALS = [
    (parquet(1, MALFORMED_VARIANT), errno.ENOTSUP, "variant"),
    (parquet(1, WIDE_DECIMAL), errno.ENOTSUP, "decimal(50, 0)"),
    (parquet(1, column(made.INT32, ONE))[:-4] + b"PARE", errno.ENOTSUP, "encrypted"),
    (parquet(1, column(made.INT32, ONE, codec=made.LZO)), errno.ENOTSUP, "LZO"),
    (parquet(1, column(made.INT32, ONE, encoding=77)), errno.ENOTSUP, "encoding 77"),
    (parquet(1, column(made.INT64, b"\xff" * 8, made.UINT_64)), errno.ENOTSUP, str(2**64 - 1)),
    (parquet(1, column(made.INT96, ONE_NANOSECOND)), errno.EINVAL, "microsecond"),
    (parquet(1, column(made.BYTES, arrays(b"\xe4"), made.UTF8)), errno.EINVAL, "UTF-8"),
    (parquet(2, column(made.INT32, ONE)), errno.EINVAL, "fewer values"),
    (parquet(1, column(made.INT32, ONE * 2, count=2)), errno.EINVAL, "more rows"),
    (parquet(1, DISAGREEING), errno.EINVAL, "contradict"),
]


def test_what_cannot_be_read_exactly_is_refused(lake):
    table = lake.new_table()
    for content, code, words in REFUSALS:
        with pytest.raises(OSError) as refusal:
            commit(table, content)
        assert (refusal.value.errno, words in refusal.value.strerror) == (code, True), refusal.value
    assert not (table / "current").exists()
