"""One transaction of each kind, for tests that break it at every point."""

import json
import os

from harness.lineage import MERGE_ON_READ, V3, lineage
from harness.mounts import act, commit, rows, send
from harness.values import canonical


def make_start(table, kind=None):
    """Three snapshots of a partitioned table with a primary key, or more for some kinds."""
    table.mkdir()
    if kind == "clone" and not table.with_name("source").exists():
        make_start(table.with_name("source"))
    if kind in ("create", "clone"):
        return
    columns = [{"name": "id", "type": "long", "required": True}, {"name": "g", "type": "string"}]
    create = {"action": "create", "columns": columns, "primary-key": ["id"], "partition-by": ["g"]}
    act(table, create, {"action": "append", "rows": [{"id": 1, "g": "a"}, {"id": 2, "g": "a"}]})
    commit(table, "3,a\n4,b\n")
    commit(table, "5,b\n")
    if kind == "cherry-pick":
        act(table, {"action": "set-ref", "name": "side", "type": "branch"})
        send(table, "branch=side", "upsert", "3,c\n")
        commit(table, "6,a\n")
    if kind in PROPERTIES:
        act(table, {"action": "set-properties", "properties": PROPERTIES[kind]})
        commit(table, "6,a\n7,a\n8,a\n")
        act(table, {"action": "delete", "where": "id = 8"})


def document(*actions):
    return lambda table: act(table, *actions)


def option(options, name, content):
    return lambda table: commit(table, content, f"../commit,{options}/{name}")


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
    "backfill": option("where=g=a", "overwrite", "9,a\n"),
    "partitions": option("partitions", "overwrite", "9,b\n"),
    "delete-keys": option("key=g", "delete", "g\nb\n"),
    "patch": option("patch", "upsert", "id,g\n2,c\n"),
    "feed": option("op-column=op", "upsert", "id,g,op\n1,,d\n9,c,c\n"),
    "stream": option("every=3600", "append", "6,a\n"),
    "evolve": option("evolve", "append", "id,extra\n6,x\n"),
    "bad-rows": option("bad-rows=1", "append", "6,a\nx,a\n"),
    "update": document({"action": "update", "set": {"g": "c"}, "where": "id = 2"}),
    "cherry-pick": document({"action": "cherry-pick", "from": "side"}),
    "rewrite": document(
        {"action": "alter-column", "name": "id", "type": "string", "rewrite": True}
    ),
    "sort": document({"action": "set-sort-order", "sort-by": ["id desc"]}, {"action": "compact"}),
    "clone": document({"action": "clone", "from": "source"}),
    "drop": lambda table: act(table, {"action": "drop-table", "name": table.name, "purge": True}),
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
