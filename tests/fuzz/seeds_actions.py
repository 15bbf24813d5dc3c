"""Short lives of a table: a document a line."""

import json

POINT = {"type": "struct", "fields": [{"name": "x", "type": "float"}]}
COLUMNS = [
    {"name": "id", "type": "int", "required": True, "doc": "key"},
    {"name": "s", "type": "string"},
    {"name": "t", "type": "timestamp"},
    {"name": "p", "type": {"type": "list", "element": POINT}},
    {"name": "m", "type": {"type": "map", "key": "string", "value": "decimal(5,2)"}},
]
ROWS = [{"id": 1, "s": "eu", "t": "1969-12-31T10:00"}, {"id": 2, "p": [{"x": 1}], "m": {"a": 1}}]


def action(kind, /, **keys):
    return {"action": kind, **{key.replace("_", "-"): value for key, value in keys.items()}}


START = [
    action(
        "create",
        columns=COLUMNS,
        primary_key=["id"],
        properties={"commit.manifest.min-count-to-merge": 3},
    ),
    action("append", rows=ROWS),
]
LIVES = [
    [
        action(
            "set-properties", properties={"format-version": 3, "write.update.mode": "merge-on-read"}
        ),
        action("add-column", name="v", type="variant"),
        action("add-column", name="d", type="int", default=7, required=True),
        action("set-sort-order", sort_by=["s desc nulls last", "day(t)"]),
        action("update", set={"s": "us", "v": {"a": [1]}}, where="s like e%"),
        action("alter-column", name="d", type="string", rewrite=True),
    ],
    [
        action("set-ref", name="b", type="branch"),
        {
            "branch": "b",
            "patch": True,
            "key": ["id"],
            "actions": [action("upsert", rows=[{"id": 1}])],
        },
        {"evolve": True, "null": "-", "actions": [action("append", rows=[{"id": 3, "new": [1]}])]},
        action("cherry-pick", **{"from": "b"}),
        {"op-column": "op", "actions": [action("upsert", rows=[{"id": 2, "op": "d"}])]},
    ],
    [
        action("upsert", rows=ROWS[:1]),
        action("delete", where="id = 2"),
        action("revert", snapshot=3),
    ],
    [action("append", rows=ROWS), action("compact", target_size="1M"), action("truncate"), "2"],
    [
        action("add-column", name="p.y", type=POINT, doc="d"),
        action("rename-column", name="s", to="r"),
        action("alter-column", name="id", type="long", required=True),
        action("drop-column", name="m"),
        action("rollback", timestamp="0s-ago"),
    ],
    [
        action("set-schema", columns=COLUMNS[:3], primary_key=[]),
        action("primary-key", columns=["id"]),
    ],
    [
        action(
            "set-spec", partition_by=["s", "day(t)", "bucket(4, id)", "truncate(1, s)", "void(t)"]
        ),
        action(
            "add-partition",
            partition={"s": None, "t_day": "2026-01-05", "id_bucket": 1, "s_trunc": "e"},
        ),
        action("append", rows=ROWS),
        action("drop-partition", partition={"t_day": "2026-01-05"}),
    ],
    [
        action("add-index", name="i", column="s", type="bloom", params={"k": 3}),
        action("drop-index", name="i"),
    ],
    [action("set-properties", properties={"a": "b"}), action("remove-properties", keys=["a"])],
    [
        action("set-ref", name="b", type="branch", snapshot=1, replace=False),
        {"branch": "b", "id": "job", "expect-snapshot": 1, "message": "m", "actions": START[1:]},
        action("fast-forward", name="main", to="b"),
        action("drop-ref", name="b"),
        action("append", rows=ROWS),
        action("expire-snapshots", older_than="0s", retain_last=1, dry_run=False),
        {"id": "job", "actions": [action("remove-orphans", older_than="3d")]},
    ],
    [
        action(
            "add-files",
            files=[{"path": "data/x", "format": "orc", "record-count": 1, "partition": {}}],
        ),
        action("remove-files", paths=["data/x"]),
    ],
]


def line(step):
    if isinstance(step, str):
        return step
    return json.dumps(step if "actions" in step else {"actions": [step]})


def seeds():
    yield line(START[1]).encode()
    for life in LIVES:
        yield "\n".join(line(step) for step in [{"actions": START}, *life]).encode()
        yield line({"actions": START + [step for step in life if "action" in step]}).encode()
