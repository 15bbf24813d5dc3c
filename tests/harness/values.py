"""Rows of peers in the form of rows.jsonl, and digests that ignore their order."""

import hashlib
import json
import math
import uuid
from datetime import date, timedelta

import pytest

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
DAYS_IN_400_YEARS = 146097


def date_text(days):
    cycles, days = divmod(days, DAYS_IN_400_YEARS)
    day = date(1970, 1, 1) + timedelta(days)
    return f"{day.year + 400 * cycles:04}-{day.month:02}-{day.day:02}"


def time_text(ticks, per_second, digits):
    seconds, fraction = divmod(ticks, per_second)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}.{fraction * 10**digits // per_second:0{digits}}"


def real_value(number, bits):
    if not math.isfinite(number):
        return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}[str(number)]
    return number if bits == 64 else float(str(pytest.importorskip("numpy").float32(number)))


def key_text(key):
    return key if isinstance(key, str) else json.dumps(key, separators=(",", ":"))


def arrow_value(scalar, nanoseconds=False):
    """A PyArrow scalar as rows.jsonl shows it."""
    import pyarrow as pa

    kind, is_a = scalar.type, pa.types
    if not scalar.is_valid:
        return None
    if is_a.is_dictionary(kind):
        return arrow_value(scalar.value, nanoseconds)
    if is_a.is_struct(kind):
        return {f.name: arrow_value(scalar[i], nanoseconds) for i, f in enumerate(kind)}
    if is_a.is_map(kind):
        pairs = ((arrow_value(p[0]), arrow_value(p[1], nanoseconds)) for p in scalar.values)
        return {key_text(key): value for key, value in pairs}
    if is_a.is_nested(kind):
        return [arrow_value(item, nanoseconds) for item in scalar.values]
    if is_a.is_date32(kind):
        return date_text(scalar.value)
    if is_a.is_time(kind):
        return time_text(scalar.value, TICKS_PER_SECOND[kind.unit], 6)
    if is_a.is_timestamp(kind):
        per_second = TICKS_PER_SECOND[kind.unit]
        days, ticks = divmod(scalar.value, 86400 * per_second)
        clock = time_text(ticks, per_second, 9 if nanoseconds and kind.unit == "ns" else 6)
        return f"{date_text(days)}T{clock}{'+00:00' if kind.tz else ''}"
    value = scalar.as_py()
    if is_a.is_floating(kind):
        return real_value(float(value), kind.bit_width)
    if is_a.is_decimal(kind):
        return f"{value:f}"
    if isinstance(value, uuid.UUID):
        return str(value)
    return value.hex() if isinstance(value, bytes) else value


def arrow_rows(table, nanoseconds=False):
    columns = [[arrow_value(v, nanoseconds) for v in column] for column in table.columns]
    return [dict(zip(table.column_names, row, strict=True)) for row in zip(*columns, strict=True)]


def pyiceberg_rows(table, **scan):
    return arrow_rows(table.scan(**scan).to_arrow())


def without_fractions(value):
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return int(value)
    if isinstance(value, dict):
        return {key: without_fractions(item) for key, item in value.items()}
    return [without_fractions(item) for item in value] if isinstance(value, list) else value


def canonical(rows):
    """The rows as sorted lines, to compare regardless of order."""
    style = {"sort_keys": True, "ensure_ascii": False, "separators": (",", ":")}
    return sorted(json.dumps(without_fractions(row), **style).encode() + b"\n" for row in rows)


def rows_sha256(rows):
    """The digest that the corpus states for a set of rows."""
    return hashlib.sha256(b"".join(canonical(rows))).hexdigest()
