"""Generated input."""

import json

import duckdb

# Six mixed columns; the values depend only on the row number.
MIXED_ROWS = """
    select i as id,
           (hash(i) % 1000)::int as quantity,
           (hash(i + 1) % 10000000)::double / 100 as amount,
           ['eu', 'us', 'apac', 'latam', 'mea'][(hash(i + 2) % 5)::int + 1] as region,
           'order ' || hash(i + 3) % 100000000 as note,
           timestamp '2026-01-01' + to_microseconds((i * 1000003)::bigint) as placed
    from range({count}) rows(i)
"""
MIXED_TYPES = {
    "id": "long",
    "quantity": "int",
    "amount": "double",
    "region": "string",
    "note": "string",
    "placed": "timestamp",
}


def mixed_csv(bench, count):
    def generate(path):
        duckdb.sql(f"copy ({MIXED_ROWS.format(count=count)}) to '{path}' (format csv)")

    return bench.generated(f"mixed-{count}.csv", generate)


def create_mixed(**more):
    columns = [{"name": name, "type": kind} for name, kind in MIXED_TYPES.items()]
    return json.dumps({"actions": [{"action": "create", "columns": columns, **more}]}) + "\n"


def with_history(text, count):
    """
    Metadata of one snapshot, stretched to `count`. The earlier ones are its copies under other ids,
    since really committing 10,000 times would leave gigabytes of manifest lists behind.
    """
    metadata = json.loads(text)
    (last,) = metadata["snapshots"]
    ids = [7_000_000_000_000_000_000 + n for n in range(count - 1)] + [last["snapshot-id"]]
    metadata["snapshots"], metadata["snapshot-log"] = [], []
    for n, snapshot_id in enumerate(ids):
        time_ms = last["timestamp-ms"] - (count - 1 - n) * 1000
        identity = {"snapshot-id": snapshot_id, "timestamp-ms": time_ms}
        parent = {"parent-snapshot-id": ids[n - 1]} if n else {}
        metadata["snapshots"].append({**last, **identity, **parent, "sequence-number": n + 1})
        metadata["snapshot-log"].append(identity)
    metadata["last-sequence-number"] = count
    return json.dumps(metadata, separators=(",", ":"))
