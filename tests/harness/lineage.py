"""Format v3 and merge-on-read tables in brief, and the lineage of their rows."""

from harness.actions import live_files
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


def files_of(table, content, where="current"):
    return [file for file in live_files(table, where) if file["content"] == content]
