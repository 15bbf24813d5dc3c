"""Seeded random schemas of every format v2 type, and rows for them."""

import math
import re
import struct
from datetime import date
from decimal import Decimal

import pytest

from harness.values import key_text

PRIMITIVES = [
    *"boolean int long float double date time timestamp timestamptz string uuid binary".split(),
    *["fixed[3]", "decimal(9, 2)", "decimal(18, 0)", "decimal(38, 10)"],
]
TEXTS = ["", " ", "NULL", "007", "a,b", 'say "hi"', "a\r\nb", "\r", "\0", "\ufeffx", " é😀 ", "=1"]
REALS = [0.0, 1.0, 0.1, -2.5, 1e16, 1e-7, math.inf, -math.inf, math.nan]
EPOCH = date(1970, 1, 1).toordinal()
# A day short of what Python holds, as PyIceberg steps past a literal.
FIRST_DAY, LAST_DAY = date.min.toordinal() - EPOCH + 1, date.max.toordinal() - EPOCH - 1
DAY_MICROS = 86400 * 10**6


def random_fields(rng, count, depth=2):
    return [
        {"name": f"f{i}", "type": random_type(rng, depth), "required": rng.random() < 0.2}
        for i in range(count)
    ]


def random_type(rng, depth):
    kind = rng.choice(["struct", "list", "map", None] if depth else [None])
    if kind == "struct":
        return {"type": kind, "fields": random_fields(rng, rng.randint(1, 3), depth - 1)}
    if kind == "list":
        return {"type": kind, "element": random_type(rng, depth - 1)}
    if kind == "map":
        return {"type": kind, "key": rng.choice(PRIMITIVES), "value": random_type(rng, depth - 1)}
    return rng.choice(PRIMITIVES)


def decimal_shape(name):
    return map(int, re.findall(r"\d+", name))


def arrow_type(kind):
    pa = pytest.importorskip("pyarrow")
    if isinstance(kind, dict):
        if kind["type"] == "struct":
            return pa.struct([(f["name"], arrow_type(f["type"])) for f in kind["fields"]])
        if kind["type"] == "list":
            return pa.list_(arrow_type(kind["element"]))
        return pa.map_(arrow_type(kind["key"]), arrow_type(kind["value"]))
    if kind.startswith("decimal"):
        return pa.decimal128(*decimal_shape(kind))
    special = {"timestamptz": pa.timestamp("us", "UTC"), "uuid": pa.binary(16)}
    special["fixed[3]"] = pa.binary(3)
    aliases = {"int": "int32", "long": "int64", "date": "date32", "time": "time64[us]"}
    aliases["timestamp"] = "timestamp[us]"
    return special.get(kind) or pa.type_for_alias(aliases.get(kind, kind))


def random_integer(rng, lowest, highest):
    return rng.choice([lowest, highest, 0, rng.randint(lowest, highest), rng.randint(0, 99)])


def random_primitive(rng, kind):
    """A value as PyArrow takes it."""
    ranges = {
        "int": (-(2**31), 2**31 - 1),
        "long": (-(2**63), 2**63 - 1),
        "date": (FIRST_DAY, LAST_DAY),
        "time": (0, DAY_MICROS - 1),
        "timestamp": (FIRST_DAY * DAY_MICROS, LAST_DAY * DAY_MICROS),
        "timestamptz": (FIRST_DAY * DAY_MICROS, LAST_DAY * DAY_MICROS),
    }
    if kind in ranges:
        return random_integer(rng, *ranges[kind])
    if kind in ("float", "double"):
        layout = struct.Struct("<" + kind[0])
        return rng.choice([rng.choice(REALS), layout.unpack(rng.randbytes(layout.size))[0]])
    if kind.startswith("decimal"):
        precision, scale = decimal_shape(kind)
        return Decimal(f"{random_integer(rng, 1 - 10**precision, 10**precision - 1)}e-{scale}")
    if kind == "string":
        return "".join(rng.choices(TEXTS, k=rng.choice([1, 1, 9])))
    if kind == "boolean":
        return rng.random() < 0.5
    return rng.randbytes({"uuid": 16, "fixed[3]": 3}.get(kind, rng.choice([0, 1, 20])))


def random_value(rng, kind, required=False):
    if not required and rng.random() < 0.15:
        return None
    if not isinstance(kind, dict):
        return random_primitive(rng, kind)
    if kind["type"] == "struct":
        return {f["name"]: random_value(rng, f["type"], f["required"]) for f in kind["fields"]}
    if kind["type"] == "list":
        return [random_value(rng, kind["element"]) for _ in range(rng.randint(0, 3))]
    keys = [random_primitive(rng, kind["key"]) for _ in range(rng.randint(0, 3))]
    return [(key, random_value(rng, kind["value"])) for key in {str(k): k for k in keys}.values()]


def random_table(rng, fields, count):
    """A PyArrow table, in which UUIDs are plain bytes."""
    pa = pytest.importorskip("pyarrow")
    root = {"type": "struct", "fields": fields}
    values = [random_value(rng, root, required=True) for _ in range(count)]
    return pa.Table.from_pylist(values, pa.schema(arrow_type(root)))


def each_value(change, value, kind):
    """Applies `change(value, kind)` at every depth of a value in the form of rows.jsonl."""
    if value is None or not isinstance(kind, dict):
        return change(value, kind)
    if kind["type"] == "struct":
        return {f["name"]: each_value(change, value[f["name"]], f["type"]) for f in kind["fields"]}
    if kind["type"] == "list":
        return [each_value(change, item, kind["element"]) for item in value]
    return {change(k, kind["key"]): each_value(change, v, kind["value"]) for k, v in value.items()}


def csv_text(rows):
    """Rows in the form of rows.jsonl as a CSV with CRLF, and quotes around all but nulls."""

    def field(value):
        return "" if value is None else '"' + key_text(value).replace('"', '""') + '"'

    lines = [rows[0].keys(), *(row.values() for row in rows)]
    return "".join(",".join(map(field, line)) + "\r\n" for line in lines)
