"""What must hold between the files of any snapshot."""

import csv
import io
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness.mounts import json_lines
from harness.values import arrow_rows, canonical

# An option: this process is then told the overestimates that others get only for large tables.
NEVER_WAITING = f"sizes={Path(sys.executable).resolve().name}:stream"


def data_rows(snapshot):
    """The rows that PyArrow finds under data/, where every file must have the same columns."""
    parquet = pytest.importorskip("pyarrow.parquet")
    tables = [parquet.read_table(path) for path in sorted((snapshot / "data").iterdir())]
    assert len({tuple(table.column_names) for table in tables}) == 1
    return [row for table in tables for row in arrow_rows(table, nanoseconds=True)]


def csv_rows(path):
    """The header, and the other lines as a multiset."""
    header, *lines = csv.reader(io.StringIO(path.read_bytes().decode(), newline=""))
    return header, Counter(map(tuple, lines))


def assert_rows(snapshot, expected):
    assert canonical(json_lines(snapshot / "rows.jsonl")) == canonical(expected)
    assert canonical(data_rows(snapshot)) == canonical(expected)


def assert_changes_add_up(before, after):
    """For snapshots with the same columns; `before` is None for a table's first."""
    header, now = csv_rows(after / "rows.csv")
    earlier = csv_rows(before / "rows.csv")[1] if before else Counter()
    assert csv_rows(after / "added.csv") == (header, now - earlier)
    assert csv_rows(after / "removed.csv") == (header, earlier - now)
