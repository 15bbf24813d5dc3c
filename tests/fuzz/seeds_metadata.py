"""Table metadata of formats v1 to v3, plain and gzipped."""

import gzip
import json

FIELDS = [
    {"id": 1, "name": "id", "required": True, "type": "long", "initial-default": 7},
    {"id": 2, "name": "price", "required": False, "type": "decimal(9, 2)", "doc": "é\n"},
    {
        "id": 3,
        "name": "tags",
        "required": False,
        "type": {"type": "list", "element-id": 4, "element-required": False, "element": "string"},
    },
]
SPEC = [{"source-id": 1, "field-id": 1000, "name": "id_bucket", "transform": "bucket[16]"}]
COMMON = {"location": "s3://b/t", "last-updated-ms": 1800000000000, "last-column-id": 4}
IDS = [1, 3055729675574597004, 9876543210123456789]


def snapshot(index):
    summary = {"operation": "append", "bergfs.indexes-id": "1", "bergfs.replaced": "1"}
    return {
        "snapshot-id": IDS[index],
        "parent-snapshot-id": IDS[index - 1] if index else None,
        "sequence-number": index + 1,
        "timestamp-ms": 1000 + index,
        "manifest-list": f"s3://b/t/metadata/snap-{index}.avro",
        "schema-id": index % 2,
        "summary": {**summary, "bergfs.partitions": "[]"} if index < 2 else {},
    }


def first_format():
    return {
        **COMMON,
        "format-version": 1,
        "schema": {"type": "struct", "fields": FIELDS},
        "partition-spec": SPEC,
        "current-snapshot-id": 5,
        "snapshots": [{"snapshot-id": 5, "timestamp-ms": 1, "manifests": ["m.avro"]}],
    }


def later_format(version):
    return {
        **COMMON,
        "format-version": version,
        "table-uuid": "9c12d441-03fe-4693-9a96-a0705ddf69c1",
        "last-sequence-number": 3,
        "current-schema-id": 1,
        "schemas": [{"type": "struct", "schema-id": n, "fields": FIELDS[: n + 2]} for n in (0, 1)],
        "default-spec-id": 1,
        "partition-specs": [{"spec-id": n, "fields": SPEC[:n]} for n in (0, 1)],
        "last-partition-id": 1000,
        "sort-orders": [{"order-id": 0, "fields": []}],
        "properties": {"bergfs.indexes.1": "[]", "write.metadata.previous-versions-max": "1"},
        "current-snapshot-id": IDS[2],
        "refs": {
            "main": {"snapshot-id": IDS[2], "type": "branch", "min-snapshots-to-keep": 2},
            "v1": {"snapshot-id": IDS[1], "type": "tag", "max-ref-age-ms": 5, "x": [None]},
        },
        "snapshots": [snapshot(index) for index in range(3)],
        "statistics": [{"snapshot-id": 1, "statistics-path": "s.puffin"}],
        "snapshot-log": [{"snapshot-id": id, "timestamp-ms": 1000 + n} for n, id in enumerate(IDS)],
        "metadata-log": [{"metadata-file": "v0.metadata.json", "timestamp-ms": 1}],
    }


def seeds():
    for document in (first_format(), later_format(2), later_format(3)):
        yield json.dumps(document, separators=(",", ":")).encode()
    yield gzip.compress(json.dumps(first_format(), indent=1).encode(), mtime=0)
