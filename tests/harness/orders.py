"""A small table for tests of committing."""

import io

import pytest

from harness.mounts import act, results, rows

COLUMNS = [{"name": "id", "type": "long", "required": True}, {"name": "region", "type": "string"}]


def make_orders(lake, *options, name="t"):
    """A new mount's table with row 0 in snapshot 1. Its primary key is `id`."""
    table = lake.new_table(name, *options)
    create_orders(table)
    return table


def create_orders(table):
    create = {"action": "create", "columns": COLUMNS, "primary-key": ["id"]}
    act(table, create, {"action": "append", "rows": [{"id": 0, "region": "eu"}]})


def ids(table):
    return sorted(row["id"] for row in rows(table))


def last_result(table):
    return results(table)[-1]


def kept(table):
    """The inputs in failed/, oldest first."""
    return sorted(p for p in (table / "commit/failed").iterdir() if p.suffix != ".error")


def reason(entry):
    return entry.with_name(entry.name + ".error").read_text()


def parquet_bytes(keys, **columns):
    """A Parquet file of orders with these ids."""
    arrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    keys = list(keys)
    out = io.BytesIO()
    parquet.write_table(arrow.table({"id": keys, "region": ["us"] * len(keys), **columns}), out)
    return out.getvalue()
