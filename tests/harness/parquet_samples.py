"""An Arrow table of every type that Parquet has, and the ways in which PyArrow can write it."""

import io
import random
from decimal import Decimal

import pytest

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

INTEGERS = ["int8", "uint16", "int32", "uint32", "int64", "date", "time_ms", "timestamp_ms"]
ARRAYS = ["string", "binary"]


def encoded_as(encoding, names, **options):
    return {"use_dictionary": False, "column_encoding": dict.fromkeys(names, encoding), **options}


WRITE_OPTIONS = {
    **{
        codec: {"compression": codec}
        for codec in ["none", "snappy", "gzip", "zstd", "lz4", "brotli"]
    },
    "plain": {"use_dictionary": False, "write_page_checksum": True},
    "v2": {"data_page_version": "2.0", "write_page_checksum": True},
    "v2 plain": {"data_page_version": "2.0", "use_dictionary": False, "compression": "none"},
    "small pages": {"data_page_size": 1, "write_batch_size": 7, "row_group_size": 150},
    "dictionary fallback": {"dictionary_pagesize_limit": 100, "write_batch_size": 16},
    "delta": encoded_as("DELTA_BINARY_PACKED", [*INTEGERS, "list.list.element"]),
    "delta lengths": encoded_as("DELTA_LENGTH_BYTE_ARRAY", ARRAYS, data_page_version="2.0"),
    "delta arrays": encoded_as("DELTA_BYTE_ARRAY", [*ARRAYS, "fixed", "decimal38"]),
    "split": encoded_as("BYTE_STREAM_SPLIT", [*INTEGERS, "float", "double", "half", "fixed"]),
    "integer decimals": {"store_decimal_as_integer": True, "write_page_index": True},
    "old lists": {"use_compliant_nested_type": False, "write_statistics": False},
}


def sample_table(count, seed=1):
    generator = random.Random(seed)
    between = generator.randint

    def maybe(make):
        return None if generator.random() < 0.15 else make()

    def some(make):
        return [make() for _ in range(between(0, 4))]

    def text():
        return "".join(generator.choices('aab ä€😀"\n', k=between(0, 24)))

    def long():
        return generator.choice([-(2**63), 2**63 - 1, between(-9, 9), between(-(2**60), 2**60)])

    def real():
        return generator.choice([float("nan"), float("-inf"), -0.0, between(-999, 999) / 8])

    def decimal(digits, scale):
        limit = 10**digits - 1
        return pa.decimal128(digits, scale), lambda: Decimal(f"{between(-limit, limit)}e-{scale}")

    def point():
        return {"x": maybe(long), "tags": maybe(lambda: some(lambda: maybe(text)))}

    point_type = pa.struct({"x": pa.int64(), "tags": pa.list_(pa.string())})
    columns = {
        "boolean": (pa.bool_(), lambda: between(0, 1) == 1),
        "int8": (pa.int8(), lambda: between(-128, 127)),
        "uint16": (pa.uint16(), lambda: between(0, 2**16 - 1)),
        "int32": (pa.int32(), lambda: between(-(2**31), 2**31 - 1)),
        "uint32": (pa.uint32(), lambda: between(0, 2**32 - 1)),
        "int64": (pa.int64(), long),
        "uint64": (pa.uint64(), lambda: between(0, 2**63 - 1)),
        "half": (pa.float16(), lambda: between(-99, 99) / 4),
        "float": (pa.float32(), real),
        "double": (pa.float64(), real),
        "decimal9": decimal(9, 2),
        "decimal18": decimal(18, 0),
        "decimal38": decimal(38, 10),
        "date": (pa.date32(), lambda: between(-100000, 100000)),
        "time_ms": (pa.time32("ms"), lambda: between(0, 86399999)),
        "time_ns": (pa.time64("ns"), lambda: between(0, 86399999999) * 1000),
        "timestamp_ms": (pa.timestamp("ms", "UTC"), lambda: between(-(2**42), 2**42)),
        "timestamp_us": (pa.timestamp("us"), lambda: between(-(2**52), 2**52)),
        "timestamp_ns": (pa.timestamp("ns", "UTC"), lambda: between(-(2**52), 2**52) * 1000),
        "string": (pa.string(), text),
        "category": (pa.dictionary(pa.int8(), pa.string()), lambda: generator.choice("abc")),
        "binary": (pa.binary(), lambda: generator.randbytes(between(0, 20))),
        "fixed": (pa.binary(5), lambda: generator.randbytes(5)),
        "nothing": (pa.null(), lambda: None),
        "list": (pa.list_(pa.int64()), lambda: some(lambda: maybe(long))),
        "struct": (point_type, point),
        "map": (
            pa.map_(pa.string(), pa.list_(point_type)),
            lambda: {key: maybe(lambda: some(lambda: maybe(point))) for key in some(text)},
        ),
    }
    return pa.table(
        {
            name: pa.array([maybe(make) for _ in range(count)], kind)
            for name, (kind, make) in columns.items()
        }
    )


def to_parquet(table, **options):
    out = io.BytesIO()
    pq.write_table(table, out, **{"data_page_version": "1.0"} | options)
    return out.getvalue()
