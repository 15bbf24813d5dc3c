"""One transaction of each kind, for tests that break it at every point."""

import json
import os

from harness.lineage import MERGE_ON_READ, V3, lineage
from harness.mounts import act, commit, rows
from harness.values import canonical


def make_start(table, kind=None):
    """Three snapshots of a partitioned table with a primary key, or more for some kinds."""
    table.mkdir()
    columns = [{"name": "id", "type": "long", "required": True}, {"name": "g", "type": "string"}]
    create = {"action": "create", "columns": columns, "primary-key": ["id"], "partition-by": ["g"]}
    act(table, create, {"action": "append", "rows": [{"id": 1, "g": "a"}, {"id": 2, "g": "a"}]})
    commit(table, "3,a\n4,b\n")
    commit(table, "5,b\n")
    if kind in PROPERTIES:
        act(table, {"action": "set-properties", "properties": PROPERTIES[kind]})
        commit(table, "6,a\n7,a\n8,a\n")
        act(table, {"action": "delete", "where": "id = 8"})


def document(*actions):
    return lambda table: act(table, *actions)


def staged(table):
    folder = table / "commit" / f".{os.urandom(4).hex()}"
    folder.mkdir()
    add_column = {"action": "add-column", "name": "extra", "type": "int"}
    (folder / "1.json").write_text(json.dumps({"actions": [add_column]}))
    (folder / "2.csv").write_text("id,extra\n8,1\n")
    folder.rename(table / "commit/batch")


TRANSACTIONS = {
    "create": lambda table: commit(table, "id,g\n1,a\n"),
    "append": lambda table: commit(table, "6,a\n7,c\n"),
    "once": lambda table: commit(table, "6,a\n", "once/a.csv"),
    "overwrite": lambda table: commit(table, "9,c\n", "overwrite"),
    "upsert": lambda table: commit(table, "2,b\n9,c\n", "upsert"),
    "rollback": lambda table: commit(table, "1\n", "rollback"),
    "staged": staged,
    "delete": document({"action": "delete", "where": "id = 2"}),
    "revert": document({"action": "revert", "snapshot": 2}),
    "schema": document({"action": "rename-column", "name": "id", "to": "key"}),
    "tag": document({"action": "set-ref", "name": "v1", "type": "tag", "snapshot": 2}),
    "compact": document({"action": "compact"}),
    "expire": document(
        {"action": "drop-partition", "partition": {"g": "b"}},
        {"action": "expire-snapshots", "older-than": "0s-ago", "retain-last": 1},
    ),
    "position-deletes": document({"action": "delete", "where": "id in (2, 7)"}),
    "upgrade": document(
        {"action": "set-properties", "properties": V3}, {"action": "delete", "where": "id = 7"}
    ),
    "vectors": lambda table: commit(table, "2,b\n7,a\n9,c\n", "upsert"),
    "compact-vectors": document({"action": "compact"}),
}
# These kinds start from a table with such properties, in which a row has been deleted.
PROPERTIES = {
    "position-deletes": MERGE_ON_READ,
    "upgrade": MERGE_ON_READ,
    "vectors": V3 | MERGE_ON_READ,
    "compact-vectors": V3 | MERGE_ON_READ,
}


def state_of(table):
    """Everything that a reader can tell; reading it fails if a retained snapshot lacks a file."""
    if not (table / "snapshots").exists():
        return None
    snapshots = {
        s: canonical(rows(table, f"snapshots/{s}")) for s in os.listdir(table / "snapshots")
    }
    refs = {name: os.readlink(table / "refs" / name) for name in os.listdir(table / "refs")}
    has_lineage = json.loads((table / "metadata.json").read_text())["format-version"] > 2
    return snapshots, refs, has_lineage and lineage(table)
