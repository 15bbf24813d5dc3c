"""Random tables go in by each format and come out the same for every reader."""

import io
import random
import uuid
from datetime import date

import pytest

from harness.machine import scale
from harness.mounts import act, commit, rows, shell
from harness.random_rows import PRIMITIVES, csv_text, each_value, random_fields, random_table
from harness.values import arrow_rows, canonical, pyiceberg_rows

duckdb = pytest.importorskip("duckdb")
pq = pytest.importorskip("pyarrow.parquet")
expressions = pytest.importorskip("pyiceberg.expressions")

# The columns are named after their types.
PARTITIONS = [
    "bucket(4, long)",
    "truncate(2, string)",
    "year(timestamp)",
    "month(date)",
    "day(timestamptz)",
    "hour(timestamp)",
    "boolean",
    "truncate(1000, decimal18)",
    "bucket(3, binary)",
    "int",
]
ORDERED = ["int", "long", "date", "timestamp", "timestamptz", "string", "decimal9", "decimal18"]


def flat_fields():
    names = (kind.split(",")[0].translate(str.maketrans("", "", "([]")) for kind in PRIMITIVES)
    return [
        {"name": n, "type": k, "required": False} for n, k in zip(names, PRIMITIVES, strict=True)
    ]


def load(table, data, expected):
    """Appends a third of the rows in each format."""
    third = len(expected) // 3
    commit(table, expected[:third])
    commit(table, csv_text(expected[third : 2 * third]))
    parquet = io.BytesIO()
    pq.write_table(data.slice(2 * third), parquet)
    commit(table, parquet.getvalue())


def dash_uuid(value, kind):
    return str(uuid.UUID(value)) if value and kind == "uuid" else value


def empty_null_collection(value, kind):
    """PyIceberg 0.11 turns a null list or map of structs into an empty one, whoever wrote it."""
    item = isinstance(kind, dict) and kind.get("element", kind.get("value"))
    if isinstance(item, dict) and item["type"] == "struct":
        return [] if kind["type"] == "list" else {}
    return value


def shown(found, fields, change=dash_uuid):
    return [each_value(change, row, {"type": "struct", "fields": fields}) for row in found]


@pytest.mark.parametrize("seed", range(scale(4, 100)))
def test_nested_rows_come_out_as_they_went_in(lake, seed):
    rng = random.Random(seed)
    fields = random_fields(rng, 1 if seed % 4 == 3 else 12)
    data = random_table(rng, fields, 60)
    expected = shown(arrow_rows(data), fields)
    table = lake.new_table()
    act(table, {"action": "create", "columns": fields})
    load(table, data, expected)

    assert canonical(rows(table)) == canonical(expected)
    by_pyiceberg = shown(pyiceberg_rows(lake.pyiceberg()), fields)
    assert canonical(by_pyiceberg) == canonical(shown(expected, fields, empty_null_collection))
    by_duckdb = duckdb.sql(f"from '{table}/current/data/*.parquet'").arrow().read_all()
    assert canonical(shown(arrow_rows(by_duckdb), fields)) == canonical(expected)
    for view in ["rows.csv", "rows.jsonl"]:
        shell(f"cat current/{view} > commit/overwrite", table)
        assert canonical(rows(table)) == canonical(expected)


@pytest.mark.parametrize("seed", range(scale(2, 30)))
def test_filtered_scans_find_every_row(lake, seed):
    rng = random.Random(seed)
    fields = flat_fields()
    data = random_table(rng, fields, 18)
    expected = shown(arrow_rows(data), fields)
    table = lake.new_table()
    partition_by = PARTITIONS[5:] if seed % 2 else PARTITIONS[:5]
    act(table, {"action": "create", "columns": fields, "partition-by": partition_by})
    load(table, data, expected)
    assert canonical(rows(table)) == canonical(expected)

    peer = lake.pyiceberg()
    for name in [*ORDERED, "binary", "boolean"]:
        values = data[name].to_pylist()
        pivot = rng.choice([value for value in values if value is not None])
        literal = pivot.isoformat() if isinstance(pivot, date) else pivot
        tests = [(expressions.EqualTo(name, literal), [v == pivot for v in values])]
        if name in ORDERED:
            above = [v is not None and v >= pivot for v in values]
            tests.append((expressions.GreaterThanOrEqual(name, literal), above))
        tests.append((expressions.IsNull(name), [v is None for v in values]))
        for condition, matches in tests:
            found = pyiceberg_rows(peer, row_filter=condition, selected_fields=(name,))
            wanted = [{name: r[name]} for r, hit in zip(expected, matches, strict=True) if hit]
            assert canonical(found) == canonical(wanted), condition
