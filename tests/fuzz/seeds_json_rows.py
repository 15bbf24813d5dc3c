"""Seeds for fuzz_json_rows: a byte that picks the schema, then the text."""

import json

INFERRED = 3
ROWS = [
    [{"a": 1, "b": "é\0😀", "c": "10:00:00.5"}, {"B": 1.5, "a": "2"}],
    [{"a": [[1.5, float("nan")], [], None], "b": {"a": "00ff", "b": "2026-01-05 10:00"}}, {}],
    [{"a": {"0.1": "x", "NaN": None}, "b": {'["k"]': True, "[]": False}}],
]


def seeds():
    for schema, rows in enumerate(ROWS):
        for text in (json.dumps(rows, indent=1), "\n".join(map(json.dumps, rows))):
            yield bytes([schema]) + text.encode()
            yield bytes([INFERRED]) + text.encode()
