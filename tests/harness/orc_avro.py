"""ORC files by PyArrow, and Avro files by fastavro."""

import io
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from harness.parquet_samples import sample_table

pa = pytest.importorskip("pyarrow")
orc = pytest.importorskip("pyarrow.orc")
fastavro = pytest.importorskip("fastavro")

ORC_OPTIONS = {
    **{name: {"compression": name} for name in ["uncompressed", "zlib", "snappy", "lz4", "zstd"]},
    "version 0.11": {"file_version": "0.11"},
    "dictionaries": {"dictionary_key_size_threshold": 1.0},
    "old dictionaries": {"dictionary_key_size_threshold": 1.0, "file_version": "0.11"},
    "narrow runs": {"compression_strategy": "compression", "compression": "zlib"},
    "small stripes": {"stripe_size": 1, "batch_size": 7, "row_index_stride": 3},
}
ORC_COLUMNS = (
    "boolean int8 int32 int64 float double decimal9 decimal18 decimal38 date timestamp_ms "
    "timestamp_us timestamp_ns string binary list struct map"
).split()


def orc_table(count):
    return sample_table(count).select(ORC_COLUMNS)


def to_orc(table, **options):
    out = io.BytesIO()
    orc.write_table(pa.table(table), out, **options)
    return out.getvalue()


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


def record(name, /, **fields):
    listed = [{"name": key, "type": kind} for key, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


MOMENT = datetime(1969, 7, 20, 20, 17, 40, 123000)
KEY = uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")
# An Avro type, a value, its Iceberg type, and how rows.jsonl shows the value.
AVRO_COLUMNS = {
    "boolean": ("boolean", True, "boolean", True),
    "int": ("int", -(2**31), "int", -(2**31)),
    "long": (["long", "null"], 2**63 - 1, "long", 2**63 - 1),
    "float": ("float", 0.5, "float", 0.5),
    "double": (["null", "double"], 1e300, "double", 1e300),
    "string": ("string", "é\0😀", "string", "é\0😀"),
    "bytes": ("bytes", b"\xff\0", "binary", "ff00"),
    "enum": ({"type": "enum", "name": "e", "symbols": ["a", "b"]}, "b", "string", "b"),
    "fixed": ({"type": "fixed", "name": "f", "size": 2}, b"ab", "fixed[2]", "6162"),
    "again": ("f", b"cd", "fixed[2]", "6364"),
    "uuid": (logical("string", "uuid"), KEY, "string", str(KEY)),
    "decimal": (
        logical("bytes", "decimal", precision=20, scale=2),
        Decimal("-1.50"),
        "decimal(20, 2)",
        "-1.50",
    ),
    "date": (logical("int", "date"), date(1, 1, 1), "date", "0001-01-01"),
    "time": (logical("int", "time-millis"), time(1, 2, 3, 4000), "time", "01:02:03.004000"),
    "instant": (
        logical("long", "timestamp-millis"),
        MOMENT.replace(tzinfo=UTC),
        "timestamptz",
        "1969-07-20T20:17:40.123000+00:00",
    ),
    "local": (
        logical("long", "local-timestamp-micros"),
        MOMENT,
        "timestamp",
        "1969-07-20T20:17:40.123000",
    ),
    "odd": (logical("long", "made-up"), 7, "long", 7),
    "list": ({"type": "array", "items": ["null", "int"]}, [1, None], "list", [1, None]),
    "map": (
        {"type": "map", "values": record("r", x="int")},
        {"k": {"x": 1}},
        "map",
        {"k": {"x": 1}},
    ),
}


def to_avro(fields, rows, **options):
    out = io.BytesIO()
    fastavro.writer(out, record("row", **fields), rows, **options)
    return out.getvalue()


def avro_sample(count, **options):
    row = {name: column[1] for name, column in AVRO_COLUMNS.items()}
    return to_avro({n: column[0] for n, column in AVRO_COLUMNS.items()}, [row] * count, **options)
