"""CSV is printed some rows at a time, and read in pieces. Neither seam may show."""

import csv
import io
import json
import random

import pytest

from harness.mounts import commit

TEXTS = ["a", "x" * 31, "y" * 32, "z" * 33, "é" * 40]
MAKERS = [
    ("long", lambda r: str(r.randint(-(10 ** r.randrange(19)), 10 ** r.randrange(19)))),
    ("string", lambda r: r.choice(TEXTS)),
    ("double", lambda r: repr(r.choice([1, -1]) * r.randint(1, 10 ** r.randrange(15)) / 100)),
    ("decimal(38, 2)", lambda r: f"{r.randrange(10 ** r.randrange(37))}.{r.randrange(100):02}"),
    ("string", lambda r: r.choice([*TEXTS, "a,b", 'say "so"', "two\nlines"])),
    (
        "timestamptz",
        lambda r: f"20{r.randrange(100):02}-02-28T23:59:0{r.randrange(10)}.000001+00:00",
    ),
    ("boolean", lambda r: r.choice(["true", "false"])),
]


@pytest.mark.parametrize("width, count", [(2, 9000), (4, 3000), (7, 3000), (300, 50)])
def test_rows_come_back_as_pythons_csv_wrote_them(lake, width, count):
    generator = random.Random(width)
    makers = [MAKERS[i % len(MAKERS)] for i in range(width)]
    columns = [{"name": f"c{i}", "type": kind} for i, (kind, _) in enumerate(makers)]
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(column["name"] for column in columns)
    for _ in range(count):
        writer.writerow(
            "" if i and generator.random() < 0.1 else make(generator)
            for i, (_, make) in enumerate(makers)
        )
    expected = text.getvalue().encode()

    (table := lake.mount().folder / "t").mkdir()
    commit(table, json.dumps({"actions": [{"action": "create", "columns": columns}]}), "first")
    with open(table / "commit/append", "wb", buffering=0) as file:
        rest = io.BytesIO(expected)
        while piece := rest.read(generator.randint(1, 12_000)):
            file.write(piece)
    assert (table / "current/rows.csv").read_bytes() == expected
