"""Format v3 and merge-on-read tables in brief, and the lineage of their rows."""

from collections import Counter

from harness.actions import document, live_files
from harness.mounts import json_lines

V3 = {"format-version": "3"}
MERGE_ON_READ = {f"write.{kind}.mode": "merge-on-read" for kind in ("delete", "update", "merge")}
FORMATS = {
    "v2-merge-on-read": MERGE_ON_READ,
    "v3-copy-on-write": V3,
    "v3-merge-on-read": V3 | MERGE_ON_READ,
}
ROW_ID, LAST_UPDATED = "_row_id", "_last_updated_sequence_number"


def by_key(rows, key):
    found = {row[key]: (row[ROW_ID], row[LAST_UPDATED]) for row in rows}
    ids = [row[ROW_ID] for row in rows if row[ROW_ID] is not None]
    assert len(set(ids)) == len(ids), f"row ids are not unique: {rows}"
    return found


def lineage(table, where="current", key="id"):
    """For each key, the row's id and the sequence number of its last change."""
    return by_key(
        json_lines(table / where / f"select/{key},{ROW_ID},{LAST_UPDATED}/rows.jsonl"), key
    )


def java_lineage(java, folder, key="id", **arguments):
    return by_key(java("rows", folder, lineage=True, **arguments), key)


def row_versions(rows):
    """Of rows of the model test: their key, serial number, row id and last change."""
    return Counter((row["id"], row["v"], row[ROW_ID], row[LAST_UPDATED]) for row in rows)


class LineageWatch:
    """Holds each new snapshot of the model test to the rules of row lineage."""

    def __init__(self):
        self.versions = {}  # by snapshot
        self.keys = {}  # by row id, of all that have ever been seen

    def check(self, table, model, snapshot, kinds):
        where, made = f"snapshots/{snapshot}", model.snapshots[snapshot]
        selected = table / where / f"select/id,v,{ROW_ID},{LAST_UPDATED}/rows.jsonl"
        after = self.versions[snapshot] = row_versions(json_lines(selected))
        assert len({row_id for _, _, row_id, _ in after} - {None}) == after.total()
        if made.parent in self.versions:
            before = self.versions[made.parent]
            number = document(table, "snapshot.json", where)["sequence-number"]
            changed = after - before
            assert {last for *_, last in changed} <= {number}, changed
            written = made.state.rows - model.snapshots[made.parent].state.rows
            serials = Counter(serial for _, serial, _, _ in changed)
            assert serials >= written if made.reverts else serials == written
            for key, _, row_id, _ in changed:
                replaced = {old_id for old_key, _, old_id, _ in before - after if old_key == key}
                if replaced and kinds <= {"upsert", "update"}:
                    assert row_id in replaced, (key, row_id, replaced)
                elif kinds <= {"upsert", "append", "truncate", "add-files"}:
                    assert row_id not in self.keys
        for key, _, row_id, _ in after:
            assert self.keys.setdefault(row_id, key) == key


def files_of(table, content, where="current"):
    return [file for file in live_files(table, where) if file["content"] == content]
